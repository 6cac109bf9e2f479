// CSV as the profilers print it, and as spreadsheets and pandas save it again.
#pragma once

#include "base/error.hpp"
#include "profile/readers/text_stream.hpp"

namespace gpuready {

/// Returns the fields of a line of CSV, without the blanks round each. Returns nothing if it ends inside quotes.
std::optional<Strings> csv_fields(std::string_view line, char separator);

/// A line of a CSV table. If it ends inside quotes, its last field is what there is of that.
struct CsvRow {
  Strings fields;
  bool whole = true;
  std::uint64_t line = 0;
};

/// The first line of a CSV table, whose fields are separated by commas, semicolons, tabs or bars.
struct CsvHeader {
  char separator = ',';
  Strings names;

  /// Returns nothing unless `line` has all of `wanted` among its fields.
  static std::optional<CsvHeader> holding(std::string_view line, const Strings& wanted);
  [[nodiscard]] CsvRow split(const Line& line) const;
  /// Returns the index of a column, or the number of columns if there is none.
  [[nodiscard]] std::size_t index_of(std::string_view name) const;
  /// Returns the field of `row` under `name`; empty if there is none.
  [[nodiscard]] std::string_view in(const Strings& row, std::string_view name) const;
  /// Throws Error if `row` has text beyond the last column, so that its fields cannot be matched with the columns.
  void refuse_overflow(const CsvRow& row) const;
  /// Throws the Error for a row that has too few fields, or ends inside quotes.
  [[noreturn]] void refuse_short(const CsvRow& row) const;

  bool operator==(const CsvHeader&) const = default;
};

/// Throws the Error "line 7 is cut short or damaged", with the reason if there is one.
[[noreturn]] void refuse_line(std::uint64_t number, const Message& reason = {});

}  // namespace gpuready
