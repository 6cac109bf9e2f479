#include "base/encoding.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

unsigned byte_at(std::string_view text, std::size_t index) { return static_cast<unsigned char>(text[index]); }

void append_utf8(std::string& out, unsigned point) {
  const auto put = [&](unsigned value) { out.push_back(static_cast<char>(value)); };
  if (point < 0x80) return put(point);
  const unsigned extra = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  put((0xFF80U >> extra) | (point >> (6 * extra)));
  for (unsigned i = extra; i-- > 0;) put(0x80U | ((point >> (6 * i)) & 0x3FU));
}

/// The length of the printable character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const unsigned lead = byte_at(text, 0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length == 0 || length > text.size()) return 0;
  unsigned point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0U) != 0x80) return 0;
    point = point << 6U | (byte_at(text, i) & 0x3FU);
  }
  const unsigned lowest = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  const bool reorders_text = (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return point < lowest || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000) || reorders_text ? 0 : length;
}

}  // namespace

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    return byte_at(bytes, at + (big_endian ? 1 : 0)) | byte_at(bytes, at + (big_endian ? 0 : 1)) << 8U;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned point = unit(at);
    if ((point & 0xFC00U) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(out, (point & 0x1FF800U) == 0xD800 ? 0xFFFD : point);
  }
  return out;
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const unsigned lead = byte_at(text, at++);
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    for (int left = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3; left > 0; --left) {
      if (at == text.size() || (byte_at(text, at++) & 0xC0U) != 0x80) return false;
    }
  }
  return true;
}

std::string decode_text(std::string_view bytes) {
  std::string wide;
  const bool looks_wide = bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) &&
                          (bytes[0] == 0) == (bytes[2] == 0) && (bytes[1] == 0) == (bytes[3] == 0);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") || looks_wide) {
    wide = from_utf16(bytes, bytes[0] == '\xFE' || bytes[0] == 0);
    bytes = wide;
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (!contains(bytes, "\r")) return std::string(bytes);
  return replace_all(replace_all(bytes, "\r\n", "\n"), "\r", "\n");
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    out += length == 0 ? strf("\\x{:02x}", byte_at(text, 0)) : std::string(text.substr(0, length));
    text.remove_prefix(length == 0 ? 1 : length);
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

std::string powershell_quote(std::string_view word, bool argument) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("_-+=./:\\", {&c, 1}); };
  // PowerShell splits an option at a dot or a colon.
  const bool splits = word.starts_with('-') && word.find_first_of(".:") != std::string_view::npos;
  if (argument && !word.empty() && all_of(word, plain) && !splits) return std::string(word);
  std::string quoted = printable(word);
  for (const std::string mark : {"'", "\u2018", "\u2019", "\u201A", "\u201B"})
    quoted = replace_all(quoted, mark, mark + mark);
  return "'" + quoted + "'";
}

}  // namespace gpuready
