#include "profile/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

std::optional<int> power_of_time(std::string_view unit) {
  const std::string plain = replace_all(replace_all(replace_all(unit, "second", "s"), "µ", "u"), "μ", "u");
  if (plain == "ns") return 0;
  if (plain == "us") return 3;
  if (plain == "ms") return 6;
  return plain == "s" ? std::optional(9) : std::nullopt;
}

constexpr std::string_view prefixes = "KMGT";

std::optional<double> to_double(std::string_view digits) {
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

Shape Shape::parse(std::string_view text) {
  const Strings parts = words(text, "(),; x");
  const auto part = [&](std::size_t index) {
    return static_cast<std::uint32_t>(index < parts.size() ? parse_number(parts[index]).value_or(0) : 0);
  };
  return {part(0), part(1), part(2)};
}

std::string Shape::str() const { return size() == 0 ? "" : strf("{}x{}x{}", x, y, z); }

std::optional<std::string> plain_number(std::string_view text, char decimal_mark) {
  std::string digits(trim(text));
  for (const char* blank : {"\xE2\x80\xAF", "\xE2\x80\x99", "\xC2\xA0", "\xA0", " ", "'"}) {
    if (contains(digits, blank)) digits = replace_all(digits, blank, "");
  }
  const std::size_t first = digits.find_first_of(".,");
  const std::size_t last = digits.find_last_of(".,");
  if (last != std::string::npos) {
    const std::string_view lead = trim(std::string_view(digits).substr(0, first), "-");
    const bool alike = digits[first] == digits[last];
    const bool is_group = digits.size() - last == 4 && all_of(digits.substr(last + 1), is_digit) && alike &&
                          !lead.empty() && lead.size() <= 3 && lead != "0" &&
                          (first != last || digits[last] != decimal_mark);
    if (!is_group && alike && first != last) return std::nullopt;
    digits[last] = is_group ? ',' : '_';
    std::erase_if(digits, [](char c) { return c == '.' || c == ','; });
    std::replace(digits.begin(), digits.end(), '_', '.');
  }
  return to_double(digits) ? std::optional(digits) : std::nullopt;
}

std::optional<double> parse_grouped(std::string_view text, char decimal_mark) {
  const auto digits = plain_number(text, decimal_mark);
  return digits ? to_double(*digits) : std::nullopt;
}

std::optional<std::uint64_t> parse_count(std::string_view text, char decimal_mark) {
  if (const auto plain = parse_number(text)) return plain;
  // What is no whole number with this decimal mark can only be groups.
  for (const char mark : {decimal_mark, '\0'}) {
    const auto value = parse_grouped(text, mark);
    if (value && *value >= 0 && *value < 1e18 && *value == std::floor(*value))
      return static_cast<std::uint64_t>(*value);
  }
  return std::nullopt;
}

char decimal_mark_of(std::string_view text) {
  static const Pattern comma(R"(^-?(?:[^,]*\d,\d{1,2}|\d{1,3}(?:\.\d{3}){2,})$)");
  static const Pattern point(R"(^-?(?:[^.]*\d\.(?:\d{1,2}|\d{4,5})|0\.\d{3}|\d{1,3}(?:,\d{3}){2,})$)");
  if (!parse_grouped(text)) return 0;
  if (comma.in(text)) return ',';
  return point.in(text) ? '.' : '\0';
}

std::optional<std::int64_t> parse_scaled(std::string_view text, int power) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const auto exponent = parse_number(trim(text.substr(mark + 1), "+-"));
    if (!exponent || *exponent > 400) return std::nullopt;
    power += static_cast<int>(*exponent) * (text[mark + 1] == '-' ? -1 : 1);
    text = text.substr(0, mark);
  }
  const std::size_t point = std::min(text.find_first_of(".,"), text.size());
  const std::string digits = std::string(text.substr(0, point)).append(text.substr(std::min(point + 1, text.size())));
  if (digits.empty() || !all_of(digits, is_digit)) return std::nullopt;
  const auto digit = [&](std::int64_t at) { return at >= 0 && at < std::ssize(digits) ? digits[at] - '0' : 0; };
  const std::int64_t whole = static_cast<std::int64_t>(point) + power;
  std::int64_t value = 0;
  for (std::int64_t at = 0; at < whole; ++at) {
    // So that the sum of two still fits.
    if (value > 400'000'000'000'000'000) return std::nullopt;
    value = value * 10 + digit(at);
  }
  if (digit(whole) >= 5) ++value;
  return negative ? -value : value;
}

std::optional<Nanoseconds> parse_time(std::string_view text, std::string_view unit) {
  text = trim(text);
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  const auto power = power_of_time(end == text.size() ? unit : trim(text.substr(end)));
  return power ? parse_scaled(text.substr(0, end), *power) : std::nullopt;
}

Quantity in_base_unit(double value, std::string_view unit) {
  std::string top(before(unit, "/"));
  std::string bottom(after(unit, "/"));
  if (const auto power = power_of_time(top)) {
    value *= std::pow(10.0, *power);
    top = "ns";
  } else if (top.size() > 1 && contains(prefixes, top.substr(0, 1)) && has(Strings{"byte", "hz"}, top.substr(1))) {
    value *= std::pow(1000.0, prefixes.find(top[0]) + 1);
    top.erase(0, 1);
  }
  if (const auto power = power_of_time(bottom)) {
    value *= std::pow(10.0, 9 - *power);
    bottom = "s";
  }
  if (top == "cycle" && bottom == "s") return {value, "hz"};
  return {value, bottom.empty() ? top : top + "/" + bottom};
}

Quantity best_multiple(double value, const std::string& base_unit) {
  const int steps = value < 1000 ? 0 : static_cast<int>(std::min(std::log10(value) / 3, 3.0));
  if (base_unit == "ns") return {std::pow(1000.0, steps), std::array{"ns", "us", "ms", "s"}.at(steps)};
  if (steps == 0 || (base_unit != "hz" && !base_unit.starts_with("byte"))) return {1, base_unit};
  return {std::pow(1000.0, steps), prefixes[steps - 1] + base_unit};
}

}  // namespace gpuready
