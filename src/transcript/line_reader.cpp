#include "transcript/line_reader.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace gpuready {

void LineReader::feed(std::string_view bytes) {
  pending_.append(bytes);
  drain(longest_piece);
}

void LineReader::finish() { drain(0); }

void LineReader::drain(std::size_t keep) {
  std::string_view rest = pending_;
  while (rest.size() > keep) {
    if (has_utf16_mark(rest)) {
      marked_ = true;
      big_endian_ = rest[0] == '\xFE';
      rest.remove_prefix(2);
    }
    rest.remove_prefix(take_one(rest.substr(0, longest_piece)));
  }
  pending_.erase(0, pending_.size() - rest.size());
}

std::size_t LineReader::utf16_length(std::string_view rest) const {
  constexpr std::string_view zero("\0", 1);
  const auto starts_as_utf8 = [&](std::string_view text) {
    // A few Chinese characters in UTF-16 can also be read as UTF-8, but not as many as this.
    const std::size_t least = marked_ ? 24 : 0;
    const auto lines = text.substr(0, text.find('\n', least));
    return lines.size() >= least && !contains(text.substr(0, lines.size() + 2), zero) && is_utf8(lines);
  };
  if ((!marked_ && !contains(rest.substr(0, 128), zero)) || starts_as_utf8(rest)) return 0;
  for (auto at = rest.find('\n'); at != std::string_view::npos; at = rest.find('\n', at + 1)) {
    const std::size_t unit = at - at % 2;
    if (rest.substr(unit, 2) == std::string_view(big_endian_ ? "\0\n" : "\n\0", 2)) return unit + 2;
    if (!marked_ && rest.substr(at + 1).starts_with(zero)) return 0;
    if (marked_ && starts_as_utf8(rest.substr(at + 1))) return at + 1;
  }
  return marked_ ? rest.size() / 2 * 2 : 0;
}

std::size_t LineReader::take_one(std::string_view rest) {
  if (const std::size_t length = utf16_length(rest)) {
    const std::string line =
        convert_encoding(rest.substr(0, length), big_endian_ ? encoding::utf16be : encoding::utf16le);
    take_(before(line, "\n"), length < longest_piece || line.ends_with('\n'));
    return length;
  }
  if (const auto end = rest.find('\n'); end != std::string_view::npos) {
    take_(rest.substr(0, end), true);
    return end + (rest.substr(end + 1).starts_with('\0') ? 2 : 1);
  }
  // Cut after a blank, and so never inside a character or a colour code.
  const auto blank = rest.find_last_of(" \r");
  const bool whole = rest.size() < longest_piece;
  const std::size_t length =
      whole || blank == std::string_view::npos || blank < longest_piece / 2 ? rest.size() : blank + 1;
  take_(rest.substr(0, length), whole);
  return length;
}

}  // namespace gpuready
