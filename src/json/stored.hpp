#pragma once

#include <limits>
#include <map>

#include "base/field_tags.hpp"
#include "json/json.hpp"

// Values in stored files and between processes. to_json() and from_json() take bool, numbers, strings, Json, Message,
// enums with SPELLINGS, types with parse() and str() such as Version, structs with FIELDS, and optionals, vectors and
// maps of those.
//
// A verbatim Message is stored as a string, and any other as {"id", "text": its English pattern, "arguments"}. A
// struct's key holds the English sentence, and the stored form goes beside it under KEY_message.
namespace gpuready {

/// Further limits on what from_json() accepts.
struct ValueLimits {
  /// For lists and maps.
  std::size_t most_entries = std::numeric_limits<std::size_t>::max();
  /// Whole numbers must stay this many times inside their type's range.
  int headroom = 1;
};

/// A value that is being read, with the path that leads to it. Each function throws an Error that names the path if
/// the value is not what is asked for.
struct JsonReader {
  enum class Expected { boolean, whole_number, number, text, list, object, numeric_keys, known_word, version };

  const Json& value;
  std::string_view name;
  const ValueLimits& limits;
  const JsonReader* parent = nullptr;

  [[nodiscard]] JsonReader child(const Json& part, std::string_view key) const { return {part, key, limits, this}; }
  [[nodiscard]] std::string path() const;
  /// Returns what the value was read as, if that succeeded.
  template <typename T>
  [[nodiscard]] T expect(const std::optional<T>& read, Expected expected) const {
    if (!read) refuse(expected);
    return *read;
  }
  [[noreturn]] void refuse(Expected expected) const;
  [[nodiscard]] std::int64_t integer(std::int64_t most) const;
  [[nodiscard]] std::uint64_t unsigned_integer(std::uint64_t most) const;
  [[nodiscard]] std::string text() const;
  /// Bounds the depth of the stored form, and the size that it can expand to.
  [[nodiscard]] Message message() const;
  [[nodiscard]] const std::vector<Json>& items() const;
  [[nodiscard]] const Json::Fields& fields() const;
};

Json stored_form(const Message& message);

template <typename T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept IsVector = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept IsMap = std::same_as<T, std::map<typename T::key_type, typename T::mapped_type>>;
template <typename T>
concept HoldsMessages =
    std::same_as<T, Message> || std::same_as<T, Messages> || std::same_as<T, std::optional<Message>>;

/// Appends the two keys of a member that holds Messages.
void add_message_keys(Json::Fields& fields, const std::string& key, const Json& messages, Json stored);

template <typename T>
Json to_json(const T& value) {
  if constexpr (HasFields<T>) {
    Json::Fields fields;
    for_each_field(value, [&]<typename Member>(const char* name, const Member& member, const auto&... tags) {
      const char* key = find_tag(StoredAs{name}, tags...).key;
      if constexpr (HoldsMessages<Member>) {
        add_message_keys(fields, key, member, to_json(member));
      } else {
        fields.emplace_back(key, to_json(member));
      }
    });
    return Json::keyed(std::move(fields));
  } else if constexpr (IsOptional<T>) {
    return value ? to_json(*value) : Json();
  } else if constexpr (IsVector<T>) {
    return Json::array(value, to_json<typename T::value_type>);
  } else if constexpr (IsMap<T>) {
    Json::Fields fields;
    for (const auto& [key, element] : value) fields.emplace_back(MessageValue(key).message.pattern(), to_json(element));
    return Json::keyed(std::move(fields));
  } else if constexpr (std::same_as<T, Message>) {
    return stored_form(value);
  } else if constexpr (std::is_enum_v<T>) {
    return spelling_of(value);
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    return std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value};
  } else if constexpr (std::convertible_to<T, Json>) {
    return value;
  } else {
    return value.str();
  }
}

template <typename T>
void read_value(const JsonReader& from, T& out);

/// An absent member keeps its default and an unknown one is skipped, so that a format can gain members.
template <typename T>
void read_member(const JsonReader& from, std::string_view key, T& out) {
  if (const Json* member = from.value.find(key)) read_value(from.child(*member, key), out);
  if constexpr (HoldsMessages<T>) {
    // If the file was edited so that the two keys disagree, the sentence counts: that is what a person sees in it.
    T stored;
    const std::string other = std::string(key) + "_message";
    if (!from.value.contains(other)) return;
    read_value(from.child(from.value[other], other), stored);
    if (Json(stored).line() == Json(out).line()) out = std::move(stored);
  }
}

template <typename T>
void read_value(const JsonReader& from, T& out) {
  using Expected = JsonReader::Expected;
  if constexpr (HasFields<T>) {
    static_cast<void>(from.fields());
    for_each_field(out, [&](const char* name, auto& member, const auto&... tags) {
      read_member(from, find_tag(StoredAs{name}, tags...).key, member);
    });
  } else if constexpr (IsOptional<T>) {
    out.reset();
    if (from.value.kind() != Json::Kind::null) read_value(from, *(out = typename T::value_type()));
  } else if constexpr (IsVector<T>) {
    out.clear();
    for (const Json& item : from.items()) read_value(from.child(item, "[]"), out.emplace_back());
  } else if constexpr (IsMap<T>) {
    out.clear();
    for (const auto& [key, item] : from.fields()) {
      if constexpr (std::same_as<typename T::key_type, int>) {
        read_value(from.child(item, key), out[from.expect(leading_number(key), Expected::numeric_keys)]);
      } else {
        read_value(from.child(item, key), out[key]);
      }
    }
  } else if constexpr (std::same_as<T, Json>) {
    out = from.value;
  } else if constexpr (std::same_as<T, Message>) {
    out = from.message();
  } else if constexpr (std::same_as<T, std::string>) {
    out = from.text();
  } else if constexpr (std::same_as<T, bool>) {
    out = from.expect(from.value.boolean(), Expected::boolean);
  } else if constexpr (std::signed_integral<T>) {
    out = static_cast<T>(from.integer(std::numeric_limits<T>::max()));
  } else if constexpr (std::unsigned_integral<T>) {
    out = static_cast<T>(from.unsigned_integer(std::numeric_limits<T>::max()));
  } else if constexpr (std::floating_point<T>) {
    out = from.expect(from.value.number(), Expected::number);
  } else if constexpr (std::is_enum_v<T>) {
    out = from.expect(parse_spelling<T>(from.text()), Expected::known_word);
  } else {
    out = from.text().empty() ? T() : from.expect(T::parse(from.text()), Expected::version);
  }
}

/// Throws an Error that names the member at fault, by a path that starts with `name`.
template <typename T>
T from_json(const Json& json, std::string_view name, const ValueLimits& limits = {}) {
  T value{};
  read_value({json, name, limits}, value);
  return value;
}

/// Reads one member of `object`. Unless T is an optional, an absent member is an error.
template <typename T>
T member_of(const Json& object, std::string_view key) {
  return from_json<T>(object[key], key);
}

}  // namespace gpuready
