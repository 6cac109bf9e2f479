// Numbers, shapes and units in profilers' text.
#pragma once

#include "base/text.hpp"

namespace gpuready {

using Nanoseconds = std::int64_t;

/// The size of a grid or a block. All zero if the file does not tell.
struct Shape {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t z = 0;

  /// Takes the first three numbers in "(512, 1, 1)" or "(512 1 1)".
  static Shape parse(std::string_view text);
  [[nodiscard]] double size() const { return static_cast<double>(x) * y * z; }
  /// Returns "512x1x1", or empty if the shape is unknown.
  [[nodiscard]] std::string str() const;
  auto operator<=>(const Shape&) const = default;
};

/// Parses a number as Nsight Compute prints it in any locale: 502786.11, 502,786.11, 502.786,11 or 502 786,11. Three
/// digits after a lone mark are a group, unless that is known to be the file's decimal mark.
std::optional<double> parse_grouped(std::string_view text, char decimal_mark = 0);
/// Returns such a number's digits with no groups and with a decimal point, or nothing if it is no number.
std::optional<std::string> plain_number(std::string_view text, char decimal_mark = 0);
/// Parses a whole number that is not negative, as a spreadsheet may save it: 48, 48.0, 1,024 or 1.024.
std::optional<std::uint64_t> parse_count(std::string_view text, char decimal_mark = 0);
/// Returns the decimal mark that a number proves its locale to have, or 0. Six decimals follow a point in any locale.
char decimal_mark_of(std::string_view text);

/// Returns `text` times ten to the `power`, with all its digits: a double cannot hold nanoseconds since 1970. The mark
/// may be a point or a comma.
std::optional<std::int64_t> parse_scaled(std::string_view text, int power);

/// Parses a time such as "1.5ms". A bare number is in `unit`.
std::optional<Nanoseconds> parse_time(std::string_view text, std::string_view unit);

struct Quantity {
  double value = 0;
  std::string unit;
};

/// Converts a value to ns, hz, bytes and seconds, whichever multiple and spelling Nsight Compute chose.
Quantity in_base_unit(double value, std::string_view unit);
/// Returns how many of the base unit make up the multiple in which `value` reads best, and that multiple's name.
Quantity best_multiple(double value, const std::string& base_unit);

}  // namespace gpuready
