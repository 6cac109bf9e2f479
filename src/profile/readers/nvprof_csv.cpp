#include "profile/readers/nvprof_csv.hpp"

#include <array>

#include "base/list.hpp"
#include "msg/profile.hpp"
#include "profile/numbers.hpp"

namespace gpuready {
namespace {

const Strings text_columns{"", "Type", "Name", "Kernel", "Device", "Metric Name", "Event Name", "Metric Description"};
const Strings count_columns{"Grid X",
                            "Grid Y",
                            "Grid Z",
                            "Block X",
                            "Block Y",
                            "Block Z",
                            "Calls",
                            "Invocations",
                            "Stream",
                            "Correlation_ID",
                            "Registers Per Thread"};
const Strings time_columns{"Start", "Duration", "Time", "Min", "Max"};

/// Returns "1,854.5" of "1,854.5ms", or empty if the text does not start with a number.
std::string_view leading_digits(std::string_view text) {
  const bool starts = !text.empty() && (is_digit(text[0]) || text[0] == '.' || text[0] == '-');
  return starts ? text.substr(0, text.find_last_of("0123456789") + 1) : "";
}

}  // namespace

std::optional<NvprofCsv> NvprofCsv::under(const Line& line, const Output& output) {
  static const std::array<Strings, 4> kinds{{{"Calls", "Time", "Name"},
                                             {"Start", "Duration", "Name"},
                                             {"Invocations", "Kernel", "Avg"},
                                             {"Context", "Device", "Kernel"}}};
  for (const Strings& names : kinds) {
    if (auto header = CsvHeader::holding(line.text, names)) return NvprofCsv(*header, line.number, names[0], output);
  }
  return std::nullopt;
}

NvprofCsv::NvprofCsv(CsvHeader header, std::uint64_t line, std::string number_column, Output output)
    : header_(std::move(header)),
      output_(std::move(output)),
      heading_line_(line),
      number_column_(std::move(number_column)) {}

bool NvprofCsv::is_units(const Strings& fields) const {
  const auto is_unit = [](const std::string& text) {
    return parse_time("1", text) || text == "%" || text.ends_with('B') || text.ends_with("B/s");
  };
  return fields.size() > 1 && header_.in(fields, name_column_).empty() &&
         leading_digits(header_.in(fields, number_column_)).empty() && any_of(fields, is_unit);
}

bool NvprofCsv::starts_like_a_row(const Strings& fields, const Line& line) const {
  if (fields.size() * 2 > header_.names.size() || line.unended) return true;
  if (parse_grouped(header_.in(fields, number_column_))) return fields.size() > 2;
  return has(Strings{"GPU activities", "API calls"}, fields[0]) &&
         any_of(fields, [](const std::string& text) { return parse_grouped(text).has_value(); });
}

void NvprofCsv::take(const Line& line) {
  CsvRow row = header_.split(line);
  const Strings& fields = row.fields;
  // A spreadsheet pads blank lines and notes with separators.
  if (std::all_of(fields.begin() + 1, fields.end(), [](const std::string& text) { return text.empty(); }) &&
      !(line.unended && (!row.whole || parse_grouped(fields[0]))))
    return;
  if (row.whole && is_units(fields)) {
    units_ = fields;
  } else if (!row.whole || fields.size() < header_.names.size()) {
    // Anything else is the program's own output.
    if (starts_like_a_row(fields, line)) header_.refuse_short(row);
  } else {
    header_.refuse_overflow(row);
    for (std::size_t at = 0; at < header_.names.size() && decimal_mark_ == 0; ++at) {
      if (has(text_columns, header_.names[at]) || has(count_columns, header_.names[at])) continue;
      const std::string_view digits = leading_digits(fields[at]);
      if (contains(plain_number(digits).value_or(""), ".")) decimal_mark_ = digits[digits.find_last_of(".,")];
    }
    waiting_.push_back(std::move(row));
  }
  if (units_ && decimal_mark_ != 0) flush();
}

std::string NvprofCsv::plain(const std::string& column, const std::string& text, std::uint64_t line) const {
  if (text.empty() || text == "-" || has(text_columns, column)) return text;
  const std::string_view shown = std::string_view(text).substr(0, 40);
  if (has(count_columns, column)) {
    const auto count = parse_count(text, decimal_mark_);
    // An event that belongs to no stream has a word there.
    if (!count && (column == "Stream" || column == "Correlation_ID")) return "";
    if (!count) refuse_line(line, msg::not_a_count({.column = column, .value = shown}));
    return std::to_string(*count);
  }
  const std::string_view digits = leading_digits(text);
  if (decimal_mark_ == 0 && header_.separator != ',' && plain_number(digits, '.') != plain_number(digits, ','))
    refuse_line(line, msg::ambiguous_number({.column = column, .value = shown}));
  const auto number = plain_number(digits, decimal_mark_ == 0 ? '.' : decimal_mark_);
  std::string unit(trim(std::string_view(text).substr(digits.size())));
  const bool is_time = name_column_ == "Name" && has(time_columns, column);
  if (unit.empty() && units_) unit = header_.in(*units_, column);
  if (is_time && number && unit.empty()) throw Error(msg::missing_units(heading_line_));
  if (is_time && parse_time(number.value_or("") + unit, "").value_or(-1) < 0)
    refuse_line(line, msg::not_a_time({.column = column, .value = shown}));
  if (column == "Size" && (!number || !unit.ends_with('B')))
    refuse_line(line, msg::not_a_size({.column = column, .value = shown}));
  return number ? *number + unit : text;
}

void NvprofCsv::flush() {
  for (const auto& [fields, whole, line] : std::exchange(waiting_, {})) {
    Cells cells;
    if (header_.in(fields, name_column_).empty()) refuse_line(line, msg::empty_field(name_column_));
    for (std::size_t at = 0; at < header_.names.size(); ++at) {
      const std::string& column = header_.names[at];
      // pandas adds its index as a column with no name, and calls that "Unnamed: 0" when it reads the file again.
      if (column.empty() || column.starts_with("Unnamed: ")) continue;
      cells[column == "Event Name" ? "Metric Name" : column] = plain(column, fields[at], line);
    }
    if (!output_(cells)) refuse_line(line, msg::row_lacks_value());
  }
}

}  // namespace gpuready
