#include "json/json.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpuready {

using Value = nlohmann::ordered_json;

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : value_(std::make_shared<Value>(value)) {}
Json::Json(int value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::int64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::uint64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(const char* value) : Json(std::string(value)) {}
Json::Json(std::string_view value) : Json(std::string(value)) {}
Json::Json(const std::string& value) : value_(std::make_shared<Value>(value)) {}
Json::Json(const std::vector<std::string>& values) : value_(std::make_shared<Value>(values)) {}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> fields) {
  Json result;
  *result.value_ = Value::object();
  for (const auto& [key, field] : fields) (*result.value_)[key] = *field.value_;
  return result;
}

Json Json::keyed(const Fields& fields) {
  Json result = object({});
  for (const auto& [key, field] : fields) (*result.value_)[key] = *field.value_;
  return result;
}

Json Json::integers(const std::vector<std::int64_t>& values) {
  Json result;
  *result.value_ = values;
  return result;
}

Json Json::array(const std::vector<Json>& values) {
  Json result;
  *result.value_ = Value::array();
  for (const auto& element : values) result.value_->push_back(*element.value_);
  return result;
}

std::string Json::str() const { return value_->dump(2, ' ', true, Value::error_handler_t::replace) + "\n"; }

std::string Json::for_html() const {
  const std::string text = value_->dump(-1, ' ', true, Value::error_handler_t::replace);
  return replace_all(replace_all(replace_all(text, "<", "\\u003c"), ">", "\\u003e"), "&", "\\u0026");
}

Json::Json(double value) : value_(std::make_shared<nlohmann::ordered_json>(value)) {}

Json Json::texts(const std::map<std::string, std::string>& values) {
  Json json = object({});
  for (const auto& [name, value] : values) (*json.value_)[name] = value;
  return json;
}

Json Json::parsed(const std::string& text) {
  Json json;
  *json.value_ = Value::parse(text);
  return json;
}

Json Json::with(std::initializer_list<std::pair<const char*, Json>> fields) const {
  Json json;
  *json.value_ = *value_;
  json.value_->update(*object(fields).value_);
  return json;
}

Json Json::with_strings(const std::function<std::string(const std::string&)>& change) const {
  Json json;
  *json.value_ = *value_;
  for (std::vector<Value*> open{json.value_.get()}; !open.empty();) {
    Value& value = *open.back();
    open.pop_back();
    if (value.is_string()) value = change(value.get<std::string>());
    if (!value.is_structured()) continue;
    for (auto& part : value) open.push_back(&part);
  }
  return json;
}

Json Json::numbers(const std::map<std::string, double>& values) {
  Json json = object({});
  for (const auto& [name, value] : values) (*json.value_)[name] = value;
  return json;
}

}  // namespace gpuready
