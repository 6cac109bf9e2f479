#include "json/stored.hpp"

#include "base/error.hpp"
#include "msg/json.hpp"

namespace gpuready {
namespace {

/// Each level takes two of JSON's, and a snapshot has 64.
constexpr int deepest_message = 24;

Json stored_form_at(const Message& message, int depth) {
  if (message.id().empty() || depth == deepest_message) return message.english();
  Json::Fields arguments;
  for (const auto& [name, value] : message.arguments()) arguments.emplace_back(name, stored_form_at(value, depth + 1));
  return Json::object({{"id", message.id()}, {"text", message.pattern()}, {"arguments", Json::keyed(arguments)}});
}

struct SizedMessage {
  Message message;
  /// The bytes of its patterns, each counted once, and counted as often as it is used.
  std::uint64_t stored = 0;
  std::uint64_t expanded = 0;
};

SizedMessage read_message(const JsonReader& from, int depth) {
  constexpr std::size_t most_arguments = 32;
  constexpr std::uint64_t most_growth = 16;
  const bool plain = from.value.kind() != Json::Kind::object;
  const std::string pattern = plain ? from.text() : from.child(from.value["text"], "text").text();
  SizedMessage result{{}, pattern.size(), pattern.size()};
  const auto& given = from.value["arguments"].fields();
  const auto refuse = [&] { throw Error(msg::message_too_large(from.path())); };
  if (!plain && (depth == deepest_message || given.size() > most_arguments)) refuse();
  std::vector<Message::Argument> arguments;
  for (const auto& [name, value] : given) {
    const SizedMessage argument = read_message(from.child(value, name), depth + 1);
    const std::string placeholder = "{" + name + "}";
    result.stored += argument.stored;
    for (auto at = pattern.find(placeholder); at != std::string::npos; at = pattern.find(placeholder, at + 1))
      result.expanded += argument.expanded;
    arguments.push_back({name, argument.message});
  }
  if (result.expanded > most_growth * result.stored) refuse();
  result.message = {plain ? "" : from.child(from.value["id"], "id").text(), pattern, std::move(arguments)};
  return result;
}

void require_short(const JsonReader& from, std::size_t size) {
  if (size > from.limits.most_entries)
    throw Error(msg::too_many_entries({.limit = from.limits.most_entries, .path = from.path()}));
}

}  // namespace

std::string JsonReader::path() const {
  return (parent == nullptr ? "" : parent->path() + (name == "[]" ? "" : ".")) + std::string(name);
}

void JsonReader::refuse(Expected expected) const {
  constexpr std::array faults{msg::not_boolean,          msg::not_whole_number, msg::not_number,
                              msg::not_string,           msg::not_list,         msg::not_object,
                              msg::not_keyed_by_numbers, msg::unknown_word,     msg::not_version};
  throw Error(faults.at(static_cast<std::size_t>(expected))(path()));
}

std::int64_t JsonReader::integer(std::int64_t most) const {
  most /= limits.headroom;
  if (const auto whole = value.integer(); whole && *whole <= most && *whole >= -most - 1) return *whole;
  refuse(Expected::whole_number);
}

std::uint64_t JsonReader::unsigned_integer(std::uint64_t most) const {
  if (const auto whole = value.unsigned_integer(); whole && *whole <= most / limits.headroom) return *whole;
  refuse(Expected::whole_number);
}

std::string JsonReader::text() const {
  if (value.kind() != Json::Kind::text) refuse(Expected::text);
  return value.text();
}

Message JsonReader::message() const { return read_message(*this, 0).message; }

const std::vector<Json>& JsonReader::items() const {
  if (value.kind() != Json::Kind::list) refuse(Expected::list);
  require_short(*this, value.items().size());
  return value.items();
}

const Json::Fields& JsonReader::fields() const {
  if (value.kind() != Json::Kind::object) refuse(Expected::object);
  require_short(*this, value.fields().size());
  return value.fields();
}

Json stored_form(const Message& message) { return stored_form_at(message, 0); }

void add_message_keys(Json::Fields& fields, const std::string& key, const Json& messages, Json stored) {
  const auto english = [](const Json& one) { return Json(one.text()); };
  Json sentences = messages;
  if (messages.kind() == Json::Kind::text) sentences = english(messages);
  if (messages.kind() == Json::Kind::list) sentences = Json::array(messages.items(), english);
  fields.emplace_back(key, sentences);
  if (stored != sentences) fields.emplace_back(key + "_message", std::move(stored));
}

}  // namespace gpuready
