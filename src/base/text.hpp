#pragma once

// Nearly every file includes this one, and takes these standard headers from it.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuready {

using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Splits at each of `separators`, keeping empty pieces.
Strings split(std::string_view text, std::string_view separators);
/// Splits at each of `separators`, dropping empty pieces.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
/// Returns the lines that are not empty, whatever ends them.
Strings lines(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
/// "a, b, c", without the parts that are empty. For values only: words for people go through list_of().
std::string listed(Strings parts);

/// Returns what follows the first `marker`; empty if there is none.
std::string_view after(std::string_view text, std::string_view marker);
/// Returns what precedes the first `marker`; everything if there is none.
std::string_view before(std::string_view text, std::string_view marker);

/// Parses the whole of `text` as a number. Base 16 allows a leading 0x.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);
/// Parses the decimal number that starts `text`, after any blanks.
std::optional<int> leading_number(std::string_view text);

/// Returns the value in the first line that reads `key <separator> value`, without blanks or quotes round it.
std::optional<std::string> field(std::string_view text, std::string_view key, char separator);

/// Whether `text` matches `pattern`, in which `*` stands for any run of characters.
bool wildcard_match(std::string_view pattern, std::string_view text);
bool matches_any(const Strings& patterns, std::string_view text);

/// Returns eight hexadecimal digits, the same in every release. It names things, and proves nothing.
std::string short_hash(std::string_view text);

/// Returns a size such as "24 GiB", "512 MiB" or "4 B".
std::string format_size(std::uint64_t bytes);

}  // namespace gpuready
