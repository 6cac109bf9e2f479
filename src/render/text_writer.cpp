#include "render/text_writer.hpp"

#include <algorithm>
#include <array>

#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"

namespace gpuready {

void TextWriter::line(std::string_view indent, std::initializer_list<Span> spans) {
  constexpr std::array colour_of_tone{"", "1", "2", "32", "1;33", "1;31"};
  Strings parts;
  for (const auto& span : spans) {
    const std::string text = printable(without_credentials(word(span.text.message)));
    if (text.empty()) continue;
    const bool plain = !terminal_.colour || span.tone == Tone::plain;
    parts.push_back(plain ? text : strf("\x1b[{}m{}\x1b[0m", colour_of_tone.at(static_cast<int>(span.tone)), text));
  }
  text_.append(indent).append(join(parts, " ")).push_back('\n');
}

void TextWriter::gap() {
  if (text_.size() > 1 && !text_.ends_with("\n\n")) text_ += '\n';
}

void TextWriter::paragraph(std::initializer_list<Span> spans) {
  gap();
  line(spans);
}

void TextWriter::close_gap() {
  if (text_.ends_with("\n\n")) text_.pop_back();
}

TextWriter::Span TextWriter::mark(Mark kind) const {
  constexpr std::array symbols{"✓", "!", "✗", "·", "?"};
  constexpr std::array ascii{"[ok]", "[!] ", "[x] ", "[-] ", "[?] "};
  constexpr std::array tones{Tone::good, Tone::warning, Tone::bad, Tone::faint, Tone::faint};
  return {(unicode() ? symbols : ascii).at(static_cast<int>(kind)), tones.at(static_cast<int>(kind))};
}

std::string TextWriter::markdown(const MessageValue& text) const {
  std::string escaped;
  for (const char c : printable(word(text.message))) {
    if (contains("\\`*_[]<>|#&~$", {&c, 1})) escaped.push_back('\\');
    escaped.push_back(c);
    if (c == '@') escaped += "&#8203;";
  }
  return escaped;
}

std::size_t TextWriter::width_of(const MessageValue& text) const {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return std::ranges::count_if(word(text.message), starts_character);
}

std::string TextWriter::padded(const MessageValue& text, std::size_t width) const {
  return word(text.message) + std::string(width - std::min(width, width_of(text)), ' ');
}

}  // namespace gpuready
