#pragma once

#include <type_traits>
#include <utility>

// A struct whose members can be listed, so that each is declared once: facts, options and a change's arguments.
//
//   struct Gpu {
//     FIELDS;
//     std::string FIELD(name, Word{});   // any tags follow the name, and are passed to the visitor
//     int FIELD_OR(count, 1);            // with a default
//   };
//
// The struct stays an aggregate. for_each_field(gpu, visit) calls visit("name", gpu.name, Word{}) and so on, in order.
namespace gpuready {

/// Converts to every lower number, so overload resolution finds the last field declared so far.
template <int N>
struct FieldNumber : FieldNumber<N - 1> {
  static constexpr int value = N;
};
template <>
struct FieldNumber<0> {
  static constexpr int value = 0;
};
using LastField = FieldNumber<48>;

template <typename T>
concept HasFields = requires {
  std::remove_const_t<T>::field_before(LastField());
};

template <HasFields T>
constexpr int field_count = decltype(T::field_before(LastField()))::value;

template <HasFields T, typename Visit>
void for_each_field(T& value, Visit&& visit) {
  if constexpr (field_count < T >> 0) {
    [&]<int... N>(std::integer_sequence<int, N...>) {
      (T::visit_field(std::integral_constant<int, N + 1>(), value, visit), ...);
    }
    (std::make_integer_sequence<int, field_count<T>>());
  }
}

}  // namespace gpuready

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FIELDS static ::gpuready::FieldNumber<0> field_before(::gpuready::FieldNumber<0>)
#define FIELD(name, ...) FIELD_OR(name, {} __VA_OPT__(, ) __VA_ARGS__)
#define FIELD_OR(name, initial, ...)                                                                      \
  name = initial;                                                                                         \
  static constexpr int name##_field = decltype(field_before(::gpuready::LastField()))::value + 1;         \
  static void visit_field(std::integral_constant<int, name##_field>, auto& fields_self, auto& on_field) { \
    on_field(#name, fields_self.name __VA_OPT__(, ) __VA_ARGS__);                                         \
  }                                                                                                       \
  static ::gpuready::FieldNumber<name##_field> field_before(::gpuready::FieldNumber<name##_field>)
// NOLINTEND(bugprone-macro-parentheses)
