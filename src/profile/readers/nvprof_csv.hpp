#pragma once

#include <map>

#include "profile/readers/csv.hpp"

namespace gpuready {

/// A row of one of nvprof's tables, by the names of the CSV columns. Each number is in plain digits, and has its unit.
using Cells = std::map<std::string, std::string>;

/// One of nvprof's tables in CSV. Rows are held back until the units and the decimal mark are known, since sorting
/// moves the row of units. Each call throws Error for a row that cannot be read.
class NvprofCsv {
 public:
  /// Receives each row, and returns false for one that lacks a value.
  using Output = std::function<bool(Cells&)>;

  /// Returns nothing unless the line is a heading.
  static std::optional<NvprofCsv> under(const Line& line, const Output& output);

  [[nodiscard]] const CsvHeader& header() const { return header_; }
  void take(const Line& line);
  /// Passes on the rows that were held back.
  void flush();

 private:
  NvprofCsv(CsvHeader header, std::uint64_t line, std::string number_column, Output output);

  [[nodiscard]] bool is_units(const Strings& fields) const;
  [[nodiscard]] bool starts_like_a_row(const Strings& fields, const Line& line) const;
  [[nodiscard]] std::string plain(const std::string& column, const std::string& text, std::uint64_t line) const;

  CsvHeader header_;
  Output output_;
  std::uint64_t heading_line_;
  /// The column that names what a row is about, and one that has a number in every row.
  std::string name_column_ = header_.index_of("Name") < header_.names.size() ? "Name" : "Kernel";
  std::string number_column_;
  std::optional<Strings> units_;
  char decimal_mark_ = 0;
  std::vector<CsvRow> waiting_;
};

}  // namespace gpuready
