#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "base/text.hpp"
#include "json/json.hpp"
#include "render/page.hpp"

namespace gpuready {

/// Empty if there is no value. A column of numbers may hold a text too.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

struct Column {
  /// A time is in nanoseconds. A change is a percentage with a sign. A shape is "2x3x4", and sorts by its product.
  enum class Kind { name, text, shape, count, time, bytes, percent, change, number };
  /// Where it appears unasked.
  enum class Shown { always, to_people, to_programs, on_request };

  std::string id;
  std::string heading;
  Kind kind = Kind::text;
  Shown shown = Shown::always;
  /// The form in which its names will be shown, if that is another.
  std::string (*sorted_as)(std::string_view) = nullptr;
};

struct Table {
  std::string id;
  std::string title;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  /// Rows that have been cut from its end.
  std::size_t rows_left_out = 0;
};

std::optional<double> number_in(const Cell& cell);
/// "1.25 ms"
std::string format_time(double nanoseconds);

/// Aligned, with the names last, since they are of any length.
void show_table(Page& page, const Table& table);
std::string table_markdown(const Table& table);
/// No text in it starts a formula in a spreadsheet.
std::string table_csv(const Table& table);
Json cell_json(const Cell& cell);
/// An object for each row.
Json table_json(const Table& table);

}  // namespace gpuready
