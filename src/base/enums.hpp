#pragma once

#include <array>
#include <optional>
#include <string_view>

/// Declares how an enum's values are spelled in stored files and in JSON, in the order of the values. It follows the
/// enum; inside a class, write `friend SPELLINGS(...)`.
#define SPELLINGS(Enum, ...) \
  constexpr auto spellings(Enum) { return std::to_array<const char*>({__VA_ARGS__}); }

namespace gpuready {

/// Whether the enum has a name for `Value`. GCC and clang print any other value as a cast.
template <auto Value>
constexpr bool is_enumerator() {
  return std::string_view(__PRETTY_FUNCTION__).find("Value = (") == std::string_view::npos;
}

template <typename Enum>
constexpr auto checked_spellings() {
  constexpr auto all = spellings(Enum());
  static_assert(is_enumerator<static_cast<Enum>(all.size() - 1)>() && !is_enumerator<static_cast<Enum>(all.size())>(),
                "SPELLINGS needs one spelling for each value of the enum");
  return all;
}

template <typename Enum>
constexpr const char* spelling_of(Enum value) {
  return checked_spellings<Enum>().at(static_cast<std::size_t>(value));
}

/// Returns the value that is spelled `text`, or nothing.
template <typename Enum>
constexpr std::optional<Enum> parse_spelling(std::string_view text) {
  constexpr auto all = checked_spellings<Enum>();
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all[index] == text) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace gpuready
