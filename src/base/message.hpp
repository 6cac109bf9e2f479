#pragma once

#include <concepts>
#include <functional>
#include <memory>

#include "base/text.hpp"

namespace gpuready {

/// Text for a person to read, not yet worded: an id and named arguments. The functions in `msg`, which the build
/// generates from messages/, make them. A copy is cheap.
class Message {
 public:
  struct Argument;
  /// Returns the pattern to word a message with.
  using Wording = std::function<std::string_view(const Message&)>;

  Message() = default;
  /// In `pattern`, which is English, {name} stands for the argument of that name. Any other brace is text.
  Message(std::string id, std::string pattern, std::vector<Argument> arguments);
  /// The same, for the generated functions.
  static Message from(const char* id, const char* pattern,
                      std::initializer_list<std::pair<const char*, const Message*>> arguments);
  // Not inline: thousands of places copy and destroy messages, and that would slow the build.
  Message(const Message& other);
  Message(Message&& other) noexcept;
  Message& operator=(const Message& other);
  Message& operator=(Message&& other) noexcept;
  ~Message();

  [[nodiscard]] bool empty() const { return content_ == nullptr; }
  /// "layer.name"; empty for verbatim() text.
  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] const std::string& pattern() const;
  [[nodiscard]] const std::vector<Argument>& arguments() const;

  [[nodiscard]] std::string worded(const Wording& wording) const;
  /// For stored files and for formats that programs read. Nothing may be decided on the result.
  [[nodiscard]] std::string english() const;

  /// Compares the ids and the arguments, and the text only where no id names it.
  bool operator==(const Message& other) const;

 private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

struct Message::Argument {
  std::string name;
  Message value;

  bool operator==(const Argument&) const = default;
};

using Messages = std::vector<Message>;

/// Text that is the same in every language: a path, a command, a version, or another program's output.
Message verbatim(std::string text);
Messages verbatim(const Strings& texts);
/// A sentence from a table in data/. Catalogues find it by its English text.
Message table_text(std::string text);

/// "a, b, c", without the items that are empty.
Message list_of(Messages items);
/// "a, b and c"
Message list_and(Messages items);
/// "a, b or c"
Message list_or(Messages items);
/// Whole sentences, one after another.
Message sentences(Messages items);

/// What may be passed as a message's argument. It has no default, so an argument that is left out does not compile.
struct MessageValue {
  // NOLINTBEGIN(google-explicit-constructor)
  MessageValue(Message value) : message(std::move(value)) {}
  MessageValue(const std::string& text);
  MessageValue(std::string_view text);
  MessageValue(const char* text);
  template <std::integral Number>
  MessageValue(Number number) : MessageValue(std::to_string(number)) {
    static_assert(sizeof(Number) > 1, "a bool or a char is no argument");
  }
  /// A Version, or the like.
  template <typename Named, typename = decltype(std::declval<const Named&>().str())>
  MessageValue(const Named& value) : MessageValue(value.str()) {}
  // NOLINTEND(google-explicit-constructor)

  Message message;
};

}  // namespace gpuready
