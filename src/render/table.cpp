#include "table/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "render/markdown.hpp"

namespace gpuready {
namespace {

using Kind = Column::Kind;

bool is_text(const Column& column) { return column.kind == Kind::name || column.kind == Kind::text; }

/// With no exponent, and no zeros at the end of its decimals.
std::string plain_number(double value, int decimals) {
  std::string text = strf("{:.{}f}", value, decimals);
  if (decimals > 0) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string for_people(const Cell& cell, Kind kind) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const auto value = number_in(cell);
  if (!value) return "-";
  if (kind == Kind::time) return format_time(*value);
  if (kind == Kind::bytes) return format_size(static_cast<std::uint64_t>(std::clamp(*value, 0.0, 1e19)));
  if (kind == Kind::percent) return strf("{:.1f}%", *value);
  if (kind == Kind::change) return strf("{:+.1f}%", *value);
  return plain_number(*value, std::abs(*value) < 1 ? 4 : 2);
}

std::string csv_field(const Cell& cell, Kind kind) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return std::to_string(*whole);
  if (const auto* value = std::get_if<double>(&cell))
    return plain_number(*value, kind != Kind::number || std::abs(*value) >= 1e6 ? 3 : 6);
  std::string text = std::holds_alternative<std::string>(cell) ? printable(std::get<std::string>(cell)) : "";
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  return text.find_first_of(",;\"\t") == std::string::npos ? text : "\"" + replace_all(text, "\"", "\"\"") + "\"";
}

template <typename Convert>
Strings each_cell(const Table& table, const std::vector<Cell>& row, Convert convert) {
  Strings texts;
  for (std::size_t at = 0; at < row.size(); ++at) texts.push_back(convert(row[at], table.columns[at].kind));
  return texts;
}

std::string left_out(const Table& table) { return strf("... and {} more, which --top 0 shows", table.rows_left_out); }

}  // namespace

std::optional<double> number_in(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*whole);
  if (const auto* value = std::get_if<double>(&cell)) return *value;
  return std::nullopt;
}

std::string format_time(double nanoseconds) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  double value = nanoseconds;
  for (; unit + 1 < units.size() && std::abs(value) >= 999.5; ++unit) value /= 1000;
  return strf("{:.{}f} {}", value,
              unit == 0 || std::abs(value) >= 99.95 ? 0
              : std::abs(value) >= 9.995            ? 1
                                                    : 2,
              units.at(unit));
}

void show_table(Page& page, const Table& table) {
  std::vector<Strings> grid(1);
  std::vector<std::size_t> order;
  for (const auto& column : table.columns) {
    order.push_back(order.size());
    grid.front().push_back(column.heading);
  }
  std::stable_partition(order.begin(), order.end(),
                        [&](std::size_t at) { return table.columns[at].kind != Kind::name; });
  for (const auto& row : table.rows) grid.push_back(each_cell(table, row, for_people));
  std::vector<std::size_t> widths(order.size());
  for (const auto& row : grid) {
    for (const std::size_t at : order) widths[at] = std::max(widths[at], row[at].size());
  }
  for (const auto& row : grid) {
    std::string line;
    for (const std::size_t at : order) {
      const std::string padding(at == order.back() && is_text(table.columns[at]) ? 0 : widths[at] - row[at].size(),
                                ' ');
      line += "  " + (is_text(table.columns[at]) ? row[at] + padding : padding + row[at]);
    }
    page.line({{line.substr(0, line.find_last_not_of(' ') + 1), &row == &grid.front() ? Tone::faint : Tone::plain}});
  }
  if (table.rows_left_out > 0) page.line({{"  " + left_out(table), Tone::faint}});
}

std::string table_markdown(const Table& table) {
  std::string heading = "|";
  std::string rule = "|";
  for (const auto& column : table.columns) {
    heading += " " + markdown_text(column.heading) + " |";
    rule += is_text(column) ? "---|" : "--:|";
  }
  std::string text = heading + "\n" + rule + "\n";
  const auto escaped = [](const Cell& cell, Kind kind) { return markdown_text(for_people(cell, kind)); };
  for (const auto& row : table.rows) text += "| " + join(each_cell(table, row, escaped), " | ") + " |\n";
  return table.rows_left_out > 0 ? text + "\n" + left_out(table) + "\n" : text;
}

std::string table_csv(const Table& table) {
  Strings ids;
  for (const auto& column : table.columns) ids.push_back(column.id);
  std::string text = join(ids, ",") + "\n";
  for (const auto& row : table.rows) text += join(each_cell(table, row, csv_field), ",") + "\n";
  return text;
}

Json cell_json(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return *whole;
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  return number_in(cell);
}

Json table_json(const Table& table) {
  return Json::array(table.rows, [&](const std::vector<Cell>& row) {
    Json::Fields fields;
    for (std::size_t at = 0; at < row.size(); ++at) fields.emplace_back(table.columns[at].id, cell_json(row[at]));
    return Json::keyed(fields);
  });
}

}  // namespace gpuready
