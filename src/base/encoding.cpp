#include "base/encoding.hpp"

#include <bit>
#include <utility>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

unsigned byte_at(std::string_view text, std::size_t index) { return static_cast<unsigned char>(text[index]); }

/// Returns the length of the valid UTF-8 character that starts `text`, or 0.
inline std::size_t character_length(std::string_view text) {
  const unsigned lead = byte_at(text, 0);
  if (lead < 0x80) return 1;
  const std::size_t length = std::countl_one(static_cast<unsigned char>(lead));
  if (lead < 0xC2 || length > 4 || length > text.size()) return 0;
  unsigned point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0U) != 0x80) return 0;
    point = point << 6U | (byte_at(text, i) & 0x3FU);
  }
  const bool overlong = length > 2 && point < (length == 3 ? 0x800U : 0x10000U);
  return overlong || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000) ? 0 : length;
}

/// Whether one UTF-8 character is a control character, or reorders the text round it.
bool steers_terminal(std::string_view character) {
  const auto within = [&](std::string_view low, std::string_view high) {
    return character >= low && character <= high;
  };
  return character < " " || within("\x7F", "\xC2\x9F") ||
         within("\xE2\x80\xAA", "\xE2\x80\xAE") ||  // NOLINT(misc-misleading-bidirectional)
         within("\xE2\x81\xA6", "\xE2\x81\xA9");    // NOLINT(misc-misleading-bidirectional)
}

}  // namespace

bool has_utf16_mark(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

std::string TextDecoder::feed(std::string_view bytes) {
  pending_ += bytes;
  if (!started_ && pending_.size() < 3) return "";
  read_mark();
  if (encoding_ == encoding::utf8) return decode(pending_.size());
  // UTF-16 may be cut inside a unit, or between the two units of a pair.
  const std::size_t whole = pending_.size() / 2 * 2;
  const bool in_pair =
      whole > 0 && (byte_at(pending_, whole - (encoding_ == encoding::utf16le ? 1 : 2)) & 0xFCU) == 0xD8;
  return decode(in_pair ? whole - 2 : whole);
}

std::string TextDecoder::finish() {
  read_mark();
  return decode(pending_.size());
}

void TextDecoder::read_mark() {
  if (std::exchange(started_, true)) return;
  for (const auto& [mark, name] : {std::pair<std::string_view, const char*>("\xEF\xBB\xBF", encoding::utf8),
                                   {"\xFF\xFE", encoding::utf16le},
                                   {"\xFE\xFF", encoding::utf16be}}) {
    if (!pending_.starts_with(mark)) continue;
    encoding_ = name;
    return static_cast<void>(pending_.erase(0, mark.size()));
  }
}

std::string TextDecoder::decode(std::size_t count) {
  std::string bytes = std::exchange(pending_, pending_.substr(count));
  bytes.resize(count);
  return encoding_ == encoding::utf8 ? std::move(bytes) : convert_encoding(bytes, encoding_);
}

std::string decode_text(std::string_view bytes, const std::string& without_mark) {
  TextDecoder decoder(without_mark);
  std::string text = decoder.feed(bytes);
  text += decoder.finish();
  return contains(text, "\r") ? replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n") : std::move(text);
}

bool is_utf8(std::string_view text) {
  for (std::size_t length = 1; !text.empty(); text.remove_prefix(length)) {
    length = byte_at(text, 0) < 0x80 ? 1 : character_length(text);  // every byte of a log passes here
    if (length == 0) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto character = text.substr(0, character_length(text));
    const bool safe = !character.empty() && !steers_terminal(character);
    out += safe ? std::string(character) : strf("\\x{:02x}", byte_at(text, 0));
    text.remove_prefix(safe ? character.size() : 1);
  }
  return out;
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("_-+=./:,@%", {&c, 1}); };
  if (!word.empty() && all_of(word, plain)) return std::string(word);
  if (printable(word) == word) return "'" + replace_all(word, "'", "'\\''") + "'";
  return "$'" + printable(replace_all(replace_all(word, "\\", "\\\\"), "'", "\\'")) + "'";
}

bool is_ascii(std::string_view text) {
  return all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string powershell_quote(std::string_view word) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("_-+=./:\\", {&c, 1}); };
  // PowerShell splits an option at a dot or a colon.
  const bool splits = word.starts_with('-') && word.find_first_of(".:") != std::string_view::npos;
  return !word.empty() && all_of(word, plain) && !splits ? std::string(word) : powershell_string(word);
}

std::string powershell_string(std::string_view text) {
  std::string quoted = printable(text);
  for (const std::string mark : {"'", "\u2018", "\u2019", "\u201A", "\u201B"})
    quoted = replace_all(quoted, mark, mark + mark);
  return "'" + quoted + "'";
}

}  // namespace gpuready
