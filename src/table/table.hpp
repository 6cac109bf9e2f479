#pragma once

#include <variant>

#include "base/enums.hpp"
#include "base/message.hpp"

namespace gpuready {

/// A cell that holds words of gpuready's. People see `text`. CSV, JSON, sorting and filtering use `value`.
struct Label {
  Label(std::string id, Message words) : value(std::make_shared<std::string>(std::move(id))), text(std::move(words)) {}
  bool operator==(const Label& other) const { return *value == *other.value; }
  auto operator<=>(const Label& other) const { return *value <=> *other.value; }

  /// A pointer, so that labels do not make every cell larger.
  std::shared_ptr<const std::string> value;
  Message text;
};

/// Empty if there is no value. A string is the user's or a tool's text. A column of numbers may hold text too.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string, Label>;
using TableRow = std::vector<Cell>;

struct Column {
  /// A time is in nanoseconds. A change is a percentage with a sign. A shape is "2x3x4", and sorts by its product.
  enum class Kind { name, text, shape, count, time, bytes, percent, change, number };
  friend SPELLINGS(Kind, "name", "text", "shape", "count", "time", "bytes", "percent", "change", "number");
  /// Where the column appears if the user names no columns.
  enum class Shown { always, to_people, to_programs, on_request };

  /// What the user types for the column, and its name in CSV and JSON.
  std::string id;
  Message heading;
  Kind kind = Kind::text;
  Shown shown = Shown::always;
  /// Turns a name into the form in which it will be shown, so that rows sort by that. May be null.
  std::string (*sorted_as)(std::string_view) = nullptr;

  [[nodiscard]] bool is_text() const { return kind == Kind::name || kind == Kind::text; }
  [[nodiscard]] bool is_shown_to_people() const { return shown == Shown::always || shown == Shown::to_people; }
};

struct Table {
  std::string id;
  Message title;
  std::vector<Column> columns;
  std::vector<TableRow> rows;
  /// How many rows have been cut from the end.
  std::size_t rows_left_out = 0;

  /// Whether any row has a value in the column with this index.
  [[nodiscard]] bool is_filled(std::size_t column) const;
  /// Keeps only the first `count` rows, and adds the rest to `rows_left_out`.
  void keep_rows(std::size_t count);
  /// Keeps only the columns with these indexes, in this order. No index may come twice.
  void keep_columns(const std::vector<std::size_t>& indexes);
};

inline bool is_empty(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }
std::optional<double> number_in(const Cell& cell);
/// Returns a string cell or a label's `value`, or null for any other cell.
const std::string* text_in(const Cell& cell);
/// Returns a time such as "1.25 ms".
std::string format_time(double nanoseconds);

}  // namespace gpuready
