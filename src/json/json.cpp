#include "json/json.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <variant>

#include "base/credentials.hpp"
#include "base/list.hpp"

namespace gpuready {

struct Json::Value {
  /// A whole number is unsigned only if it is too large to be signed.
  std::variant<bool, std::int64_t, std::uint64_t, double, std::string, Message, std::vector<Json>,
               std::vector<std::int64_t>, Fields>
      held;

  static nlohmann::ordered_json worded(const Json& json, const Catalogue& catalogue, const JsonStyle& style);
};

template <typename T>
const T* Json::held() const {
  return value_ ? std::get_if<T>(&value_->held) : nullptr;
}

template <typename T>
Json Json::holding(T value) {
  Json json;
  json.value_ = std::make_shared<Value>(Value{std::move(value)});
  return json;
}

Json::Json(bool value) : Json(holding(value)) {}
Json::Json(std::int64_t value) : Json(holding(value)) {}
Json::Json(std::uint64_t value)
    : Json(std::in_range<std::int64_t>(value) ? holding(static_cast<std::int64_t>(value)) : holding(value)) {}
Json::Json(double value) : Json(holding(value)) {}
Json::Json(std::string value) : Json(holding(std::move(value))) {}
Json::Json(const Message& value) : Json(holding(value)) {}
Json::Json(const Strings& values) : Json(array({values.begin(), values.end()})) {}
Json::Json(const Messages& values) : Json(array({values.begin(), values.end()})) {}

Json Json::array(std::vector<Json> values) { return holding(std::move(values)); }
Json Json::integers(const std::vector<std::int64_t>& values) { return holding(values); }

Json Json::object(std::initializer_list<std::pair<const char*, Json>> fields) {
  return keyed(Fields(fields.begin(), fields.end()));
}

Json Json::keyed(Fields fields) {
  std::vector<std::string_view> keys;
  keys.reserve(fields.size());
  for (const auto& field : fields) keys.emplace_back(field.first);
  std::sort(keys.begin(), keys.end());
  if (std::adjacent_find(keys.begin(), keys.end()) == keys.end()) return holding(std::move(fields));
  std::map<std::string_view, Json> last;
  for (const auto& [key, value] : fields) last[key] = value;
  Fields unique;
  for (const auto& field : fields) {
    if (auto entry = last.extract(field.first)) unique.emplace_back(field.first, std::move(entry.mapped()));
  }
  return holding(std::move(unique));
}

Json::Kind Json::kind() const {
  constexpr std::array kinds{Kind::boolean, Kind::integer, Kind::integer, Kind::number, Kind::text,
                             Kind::text,    Kind::list,    Kind::list,    Kind::object};
  return value_ ? kinds.at(value_->held.index()) : Kind::null;
}

const Json* Json::find(std::string_view key) const {
  const auto* found = first_where(fields(), [&](const auto& field) { return field.first == key; });
  return found == nullptr ? nullptr : &found->second;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const Json* found = find(key);
  return found == nullptr ? null : *found;
}

const std::vector<Json>& Json::items() const {
  static const std::vector<Json> none;
  return held<std::vector<Json>>() != nullptr ? *held<std::vector<Json>>() : none;
}

const Json::Fields& Json::fields() const {
  static const Fields none;
  return held<Fields>() != nullptr ? *held<Fields>() : none;
}

std::string Json::text() const {
  if (const auto* message = held<Message>()) return message->english();
  return held<std::string>() != nullptr ? *held<std::string>() : "";
}

std::optional<bool> Json::boolean() const {
  return held<bool>() != nullptr ? std::optional(*held<bool>()) : std::nullopt;
}

std::optional<std::int64_t> Json::integer() const {
  return held<std::int64_t>() != nullptr ? std::optional(*held<std::int64_t>()) : std::nullopt;
}

std::optional<std::uint64_t> Json::unsigned_integer() const {
  if (const auto small = integer(); small && *small >= 0) return *small;
  return held<std::uint64_t>() != nullptr ? std::optional(*held<std::uint64_t>()) : std::nullopt;
}

std::optional<double> Json::number() const {
  if (const auto whole = integer()) return static_cast<double>(*whole);
  if (const auto whole = unsigned_integer()) return static_cast<double>(*whole);
  return held<double>() != nullptr ? std::optional(*held<double>()) : std::nullopt;
}

bool Json::operator==(const Json& other) const {
  return value_ == other.value_ || (value_ && other.value_ && value_->held == other.value_->held);
}

Json::Fields& Json::own_fields() {
  if (held<Fields>() == nullptr || value_.use_count() > 1) *this = holding(fields());
  return std::get<Fields>(value_->held);
}

void Json::set(const std::string& key, Json value) {
  Fields& own = own_fields();
  auto* found = first_where(own, [&](const auto& field) { return field.first == key; });
  (found != nullptr ? *found : own.emplace_back(key, Json())).second = std::move(value);
}

void Json::erase(std::string_view key) {
  std::erase_if(own_fields(), [&](const auto& field) { return field.first == key; });
}

Json Json::with(std::initializer_list<std::pair<const char*, Json>> fields) const {
  Json json = *this;
  for (const auto& [key, value] : fields) json.set(key, value);
  return json;
}

Json Json::with_leaves(const std::function<Json(const Json&)>& change) const {
  if (!items().empty()) return array(items(), [&](const Json& item) { return item.with_leaves(change); });
  if (fields().empty()) return change(*this);
  Fields changed = fields();
  for (auto& field : changed) field.second = field.second.with_leaves(change);
  return holding(std::move(changed));
}

Json Json::with_strings(const std::function<std::string(const std::string&)>& change) const {
  return with_leaves([&](const Json& leaf) -> Json {
    if (const auto* message = leaf.held<Message>()) return map_verbatim(*message, change);
    return leaf.held<std::string>() != nullptr ? change(leaf.text()) : leaf;
  });
}

Json Json::with_messages(const std::function<Json(const Message&)>& convert) const {
  return with_leaves(
      [&](const Json& leaf) { return leaf.held<Message>() != nullptr ? convert(*leaf.held<Message>()) : leaf; });
}

nlohmann::ordered_json Json::Value::worded(const Json& json, const Catalogue& catalogue, const JsonStyle& style) {
  using Worded = nlohmann::ordered_json;
  const auto convert = [&]<typename T>(const T& value) -> Worded {
    if constexpr (std::is_same_v<T, Message>) {
      return catalogue.word(value);
    } else if constexpr (std::is_same_v<T, std::vector<Json>>) {
      Worded::array_t list;
      list.reserve(value.size());
      for (const Json& item : value) list.push_back(worded(item, catalogue, style));
      return list;
    } else if constexpr (std::is_same_v<T, Fields>) {
      Fields ordered = value;
      if (style.sorted_keys)
        std::sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
      Worded::object_t members;
      members.reserve(ordered.size());
      for (auto& [key, member] : ordered) members.emplace_back(std::move(key), worded(member, catalogue, style));
      return members;
    } else {
      return value;
    }
  };
  return json.value_ ? std::visit(convert, json.value_->held) : Worded();
}

std::string Json::str(const Catalogue& catalogue, const JsonStyle& style) const {
  const auto worded = Value::worded(*this, catalogue, style);
  return worded.dump(style.indent, ' ', style.ascii, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

std::string Json::for_html(const Catalogue& catalogue) const {
  const std::string plain = str(catalogue, {.indent = -1});
  return replace_all(replace_all(replace_all(trim(plain), "<", "\\u003c"), ">", "\\u003e"), "&", "\\u0026");
}

}  // namespace gpuready
