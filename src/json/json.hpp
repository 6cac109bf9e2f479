#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace gpuready {

/// A JSON value to be written. It keeps nlohmann-json's heavy header in one source file.
class Json {
 public:
  // Implicit, so that a report reads like the document that it makes.
  // NOLINTBEGIN(google-explicit-constructor)
  Json();
  Json(bool value);
  Json(int value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(double value);
  Json(const char* value);
  Json(std::string_view value);
  Json(const std::string& value);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  Json(const std::vector<std::string>& values);
  // NOLINTEND(google-explicit-constructor)

  static Json object(std::initializer_list<std::pair<const char*, Json>> fields);
  using Fields = std::vector<std::pair<std::string, Json>>;
  /// An object whose keys are not known beforehand.
  static Json keyed(const Fields& fields);
  static Json integers(const std::vector<std::int64_t>& values);
  static Json array(const std::vector<Json>& values);
  template <typename Range, typename Convert>
  static Json array(const Range& range, Convert convert) {
    std::vector<Json> values;
    values.reserve(range.size());
    for (const auto& element : range) values.push_back(convert(element));
    return array(values);
  }
  static Json texts(const std::map<std::string, std::string>& values);
  /// What str() has written.
  static Json parsed(const std::string& text);
  /// This object with further fields.
  [[nodiscard]] Json with(std::initializer_list<std::pair<const char*, Json>> fields) const;
  /// This value with each string in it exchanged for what `change` makes of it. Keys stay.
  [[nodiscard]] Json with_strings(const std::function<std::string(const std::string&)>& change) const;
  static Json numbers(const std::map<std::string, double>& values);
  /// Null for an empty string.
  static Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

  /// Indented ASCII, so that no byte can steer a terminal. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string str() const;
  /// The same with no blanks, and with nothing that HTML would act on.
  [[nodiscard]] std::string for_html() const;

 private:
  std::shared_ptr<nlohmann::ordered_json> value_;
};

}  // namespace gpuready
