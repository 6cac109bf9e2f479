#include "base/message.hpp"

#include <span>

#include "base/list.hpp"
#include "msg/base.hpp"

namespace gpuready {
namespace {

constexpr const char* table_text_id = "data";

/// Joins halves, so that a long list does not make a deep message.
Message joined(std::span<const Message> items, Message (*pair)(const Message&, const Message&)) {
  if (items.size() <= 1) return items.empty() ? Message() : items.front();
  const std::size_t half = items.size() / 2;
  return pair(joined(items.first(half), pair), joined(items.subspan(half), pair));
}

Message with_comma(const Message& first, const Message& second) {
  return msg::list_comma({.first = first, .second = second});
}

Message with_last(Messages items, Message (*pair)(const Message&, const Message&)) {
  std::erase(items, Message());
  if (items.size() <= 1) return joined(items, pair);
  return pair(joined(std::span(items).first(items.size() - 1), with_comma), items.back());
}

}  // namespace

struct Message::Content {
  std::string id;
  std::string pattern;
  std::vector<Argument> arguments;

  static const Content& of(const Message& message) {
    static const Content none;
    return message.empty() ? none : *message.content_;
  }
};

Message::Message(std::string id, std::string pattern, std::vector<Argument> arguments) {
  if (!pattern.empty())
    content_ = std::make_shared<const Content>(Content{std::move(id), std::move(pattern), std::move(arguments)});
}

Message Message::from(const char* id, const char* pattern,
                      std::initializer_list<std::pair<const char*, const Message*>> arguments) {
  std::vector<Argument> copied;
  copied.reserve(arguments.size());
  for (const auto& [name, value] : arguments) copied.push_back({name, *value});
  return {id, pattern, std::move(copied)};
}

Message::Message(const Message& other) = default;
Message::Message(Message&& other) noexcept = default;
Message& Message::operator=(const Message& other) = default;
Message& Message::operator=(Message&& other) noexcept = default;
Message::~Message() = default;

MessageValue::MessageValue(const std::string& text) : message(verbatim(text)) {}
MessageValue::MessageValue(std::string_view text) : message(verbatim(std::string(text))) {}
MessageValue::MessageValue(const char* text) : message(verbatim(text)) {}

const std::string& Message::id() const { return Content::of(*this).id; }
const std::string& Message::pattern() const { return Content::of(*this).pattern; }
const std::vector<Message::Argument>& Message::arguments() const { return Content::of(*this).arguments; }

std::string Message::worded(const Wording& wording) const {
  std::string_view rest = id().empty() ? pattern() : wording(*this);
  std::string text;
  for (std::size_t open = 0; (open = rest.find('{')) != std::string_view::npos;) {
    text += rest.substr(0, open);
    rest.remove_prefix(open + 1);
    const Argument* named = first_where(arguments(), [&](const Argument& one) {
      return rest.starts_with(one.name) && rest.substr(one.name.size()).starts_with('}');
    });
    text += named == nullptr ? "{" : named->value.worded(wording);
    if (named != nullptr) rest.remove_prefix(named->name.size() + 1);
  }
  return text.append(rest);
}

std::string Message::english() const {
  return worded([](const Message& message) -> std::string_view { return message.pattern(); });
}

bool Message::operator==(const Message& other) const {
  const bool named = !id().empty() && id() != table_text_id;
  return id() == other.id() && arguments() == other.arguments() && (named || pattern() == other.pattern());
}

Message verbatim(std::string text) { return {"", std::move(text), {}}; }

Messages verbatim(const Strings& texts) {
  Messages messages;
  for (const auto& text : texts) messages.push_back(verbatim(text));
  return messages;
}

Message table_text(std::string text) { return {table_text_id, std::move(text), {}}; }

Message list_of(Messages items) { return with_last(std::move(items), with_comma); }

Message list_and(Messages items) {
  return with_last(std::move(items), [](auto& first, auto& last) { return msg::list_and({first, last}); });
}

Message list_or(Messages items) {
  return with_last(std::move(items), [](auto& first, auto& last) { return msg::list_or({first, last}); });
}

Message sentences(Messages items) {
  std::erase(items, Message());
  return joined(items, [](auto& first, auto& second) { return msg::sentences({first, second}); });
}

}  // namespace gpuready
