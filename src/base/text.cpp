#include "base/text.hpp"

#include <charconv>

#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {

constexpr auto npos = std::string_view::npos;

std::string_view trim(std::string_view text, std::string_view characters) {
  const auto first = text.find_first_not_of(characters);
  if (first == npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != npos && !from.empty(); at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  while (true) {
    const auto end = text.find_first_of(separators);
    parts.emplace_back(text.substr(0, end));
    if (end == npos) return parts;
    text.remove_prefix(end + 1);
  }
}

Strings words(std::string_view text, std::string_view separators) {
  Strings parts;
  for (auto start = text.find_first_not_of(separators); start != npos;) {
    const auto end = text.find_first_of(separators, start);
    parts.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

Strings lines(std::string_view text) { return words(text, "\r\n"); }

std::string join(const Strings& parts, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < parts.size(); ++i) result.append(i == 0 ? "" : separator).append(parts[i]);
  return result;
}

std::string_view after(std::string_view text, std::string_view marker) {
  const auto at = text.find(marker);
  return at == npos ? std::string_view() : text.substr(at + marker.size());
}

std::string_view before(std::string_view text, std::string_view marker) { return text.substr(0, text.find(marker)); }

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<int> leading_number(std::string_view text) {
  text = trim(text);
  int value = 0;
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

std::optional<std::string> field(std::string_view text, std::string_view key, char separator) {
  while (!text.empty()) {
    const auto line = trim(before(text, "\n"));
    text = after(text, "\n");
    if (!line.starts_with(key)) continue;
    const auto rest = trim(line.substr(key.size()));
    if (rest.starts_with(separator)) return std::string(trim(rest.substr(1), " \t\"'"));
  }
  return std::nullopt;
}

bool wildcard_match(std::string_view pattern, std::string_view text) {
  if (!contains(pattern, "*")) return pattern == text;
  if (!text.starts_with(before(pattern, "*"))) return false;
  for (; contains(pattern, "*"); pattern = after(pattern, "*")) {
    const auto piece = before(pattern, "*");
    const auto at = text.find(piece);
    if (at == npos) return false;
    text.remove_prefix(at + piece.size());
  }
  return text.ends_with(pattern);
}

bool matches_any(const Strings& patterns, std::string_view text) {
  return any_of(patterns, [&](const std::string& pattern) { return wildcard_match(pattern, text); });
}

std::string short_hash(std::string_view text) {
  std::uint32_t hash = 2166136261U;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return strf("{:08x}", hash);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1U << 20U)
    return bytes < 1024 ? strf("{} B", bytes) : strf("{:.0f} KiB", static_cast<double>(bytes) / 1024);
  const double mebibytes = static_cast<double>(bytes) / (1024.0 * 1024.0);
  return mebibytes < 1024 ? strf("{:.0f} MiB", mebibytes)
                          : strf("{:.{}g} GiB", mebibytes / 1024, mebibytes < 999 * 1024 ? 3 : 9);
}

std::string listed(Strings parts) {
  std::erase(parts, "");
  return join(parts, ", ");
}

}  // namespace gpuready
