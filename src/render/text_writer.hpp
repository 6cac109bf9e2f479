#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "host/system.hpp"
#include "messages/catalogue.hpp"

namespace gpuready {

enum class Tone { plain, strong, faint, good, warning, bad };
enum class Mark { good, warning, bad, absent, unknown };

/// Builds text for a terminal. Every line passes through printable(), so a file name cannot steer the terminal.
class TextWriter {
 public:
  /// A Message, or a string that is the same in every language.
  struct Span {
    MessageValue text;
    Tone tone = Tone::plain;
  };

  /// `catalogue` must outlive the writer.
  TextWriter(const Catalogue& catalogue, Terminal terminal, bool verbose = false)
      : catalogue_(&catalogue), terminal_(terminal), verbose_(verbose) {}

  /// Writes the spans that are not empty, with a blank between them.
  void line(std::initializer_list<Span> spans) { line("", spans); }
  void line(std::string_view indent, std::initializer_list<Span> spans);
  /// Writes an empty line, but never two in a row, nor one at the top.
  void gap();
  /// Writes a line after a gap().
  void paragraph(std::initializer_list<Span> spans);
  /// Removes an empty line from the end.
  void close_gap();
  /// Appends text that is already escaped for its format, such as CSV or a script.
  void append(std::string_view text) { text_ += text; }

  /// Returns a tick, a cross or the like. All have one width.
  [[nodiscard]] Span mark(Mark kind) const;
  [[nodiscard]] std::string word(const Message& message) const { return catalogue_->word(message); }
  /// Returns the text on one line, with nothing that Markdown or HTML would act on, and no mention that would notify
  /// anyone.
  [[nodiscard]] std::string markdown(const MessageValue& text) const;
  [[nodiscard]] std::size_t width_of(const MessageValue& text) const;
  /// Returns the width of the widest text that `text_of` gives for one of the items.
  template <typename Items, typename TextOf>
  [[nodiscard]] std::size_t widest(const Items& items, TextOf text_of) const {
    std::size_t width = 0;
    for (const auto& item : items) width = std::max(width, width_of(std::invoke(text_of, item)));
    return width;
  }
  /// Returns the text with blanks after it, up to `width` characters.
  [[nodiscard]] std::string padded(const MessageValue& text, std::size_t width) const;
  /// Returns how many of `count` items to list: all of them with -v, and otherwise at most `most`.
  [[nodiscard]] std::size_t limit(std::size_t count, std::size_t most) const {
    return verbose_ || count < most ? count : most;
  }

  [[nodiscard]] bool verbose() const { return verbose_; }
  [[nodiscard]] bool unicode() const { return terminal_.unicode; }
  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  const Catalogue* catalogue_;
  Terminal terminal_;
  bool verbose_;
  std::string text_;
};

}  // namespace gpuready
