#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <utility>

#include "base/message.hpp"
#include "messages/catalogue.hpp"

namespace gpuready {

/// What Json::parse() accepts at most.
struct JsonBounds {
  std::size_t depth = 64;
  /// Parsed, a value takes some hundred bytes.
  std::size_t values = 500'000;
};

struct JsonStyle {
  /// -1 for one line with no blanks.
  int indent = 2;
  bool sorted_keys = false;
  /// Escapes all else, so that no byte can steer a terminal.
  bool ascii = true;
};

/// A JSON value. A copy is cheap. It holds a Message unworded, and words it as a string when it is written.
/// json/stored.hpp converts structs, and reads typed values.
class Json {
 public:
  enum class Kind { null, boolean, integer, number, text, list, object };
  using Fields = std::vector<std::pair<std::string, Json>>;

  // Implicit, so that a report reads like the document that it makes.
  // NOLINTBEGIN(google-explicit-constructor)
  Json() = default;
  Json(bool value);
  Json(int value) : Json(std::int64_t{value}) {}
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(double value);
  Json(const char* value) : Json(std::string(value)) {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(std::string value);
  Json(const Message& value);
  Json(const Strings& values);
  Json(const Messages& values);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)

  static Json object(std::initializer_list<std::pair<const char*, Json>> fields);
  /// An object whose keys are not known beforehand. Of two equal keys, the later one's value counts.
  static Json keyed(Fields fields);
  template <typename Value>
  static Json keyed(const std::map<std::string, Value>& values) {
    return keyed(Fields(values.begin(), values.end()));
  }
  static Json array(std::vector<Json> values);
  template <typename Range, typename Convert>
  static Json array(const Range& range, Convert convert) {
    std::vector<Json> values;
    values.reserve(range.size());
    for (const auto& element : range) values.push_back(convert(element));
    return array(std::move(values));
  }
  /// A long list, held compactly for writing: items() does not list it.
  static Json integers(const std::vector<std::int64_t>& values);
  /// Null for empty text.
  static Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }
  static Json unless_empty(const Message& text) { return text.empty() ? Json() : Json(text); }

  /// Throws Error if `text` is malformed or past the bounds. The error quotes nothing of `text`.
  static Json parse(std::string_view text, const JsonBounds& bounds = {});
  /// Like parse(), but returns nothing in place of an error.
  static std::optional<Json> try_parse(std::string_view text, const JsonBounds& bounds = {});

  [[nodiscard]] Kind kind() const;
  /// A member; null if there is none, or if this is no object.
  const Json& operator[](std::string_view key) const;
  /// A member, or a null pointer.
  [[nodiscard]] const Json* find(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// Each of these is empty for a value of another kind.
  [[nodiscard]] const std::vector<Json>& items() const;
  [[nodiscard]] const Fields& fields() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<std::uint64_t> unsigned_integer() const;
  [[nodiscard]] std::optional<double> number() const;
  /// The order of an object's keys counts.
  bool operator==(const Json& other) const;

  /// Replaces or appends a member. A value that is no object becomes one.
  void set(const std::string& key, Json value);
  void erase(std::string_view key);
  /// Returns this object with further fields.
  [[nodiscard]] Json with(std::initializer_list<std::pair<const char*, Json>> fields) const;
  /// Returns this value with `change` applied to each string, and to the values in each Message. Keys stay.
  [[nodiscard]] Json with_strings(const std::function<std::string(const std::string&)>& change) const;
  /// Returns this value with each Message replaced by what `convert` makes of it.
  [[nodiscard]] Json with_messages(const std::function<Json(const Message&)>& convert) const;

  /// The text, and a line end. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string str(const Catalogue& catalogue = {}, const JsonStyle& style = {}) const;
  /// One line of English with its line end, for another process or a journal.
  [[nodiscard]] std::string line() const { return str({}, {.indent = -1}); }
  /// With no blanks, and with nothing that HTML would act on.
  [[nodiscard]] std::string for_html(const Catalogue& catalogue = {}) const;

 private:
  struct Value;
  template <typename T>
  [[nodiscard]] const T* held() const;
  template <typename T>
  static Json holding(T value);
  /// Returns this value with `change` applied to each value in it that holds no other.
  [[nodiscard]] Json with_leaves(const std::function<Json(const Json&)>& change) const;
  /// Returns the fields for changing, after copying them if another Json shares them.
  Fields& own_fields();

  /// Null for JSON's null.
  std::shared_ptr<Value> value_;
};

}  // namespace gpuready
