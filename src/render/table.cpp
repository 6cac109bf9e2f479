#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "render/parts.hpp"

namespace gpuready {
namespace {

/// Returns the number with no exponent, and no zeros at the end of its decimals.
std::string plain_number(double value, int decimals) {
  std::string text = strf("{:.{}f}", value, decimals);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string cell_for_people(const TextWriter& out, const Cell& cell, Column::Kind kind) {
  if (const auto* label = std::get_if<Label>(&cell)) return out.word(label->text);
  if (const auto* text = text_in(cell)) return *text;
  const auto value = number_in(cell);
  if (!value) return "-";
  if (kind == Column::Kind::time) return format_time(*value);
  if (kind == Column::Kind::bytes) return format_size(static_cast<std::uint64_t>(std::clamp(*value, 0.0, 1e19)));
  if (kind == Column::Kind::percent) return strf("{:.1f}%", *value);
  if (kind == Column::Kind::change) return strf("{:+.1f}%", *value);
  return plain_number(*value, std::abs(*value) < 1 ? 4 : 2);
}

/// Returns the headings, and then the rows.
std::vector<Strings> grid_for_people(const TextWriter& out, const Table& table) {
  std::vector<Strings> grid(1);
  for (const auto& column : table.columns) grid.front().push_back(out.word(column.heading));
  for (const auto& row : table.rows) {
    Strings& texts = grid.emplace_back();
    for (const auto& cell : row) texts.push_back(cell_for_people(out, cell, table.columns[texts.size()].kind));
  }
  return grid;
}

std::string csv_field(const Cell& cell, Column::Kind kind) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return std::to_string(*whole);
  if (const auto* value = std::get_if<double>(&cell))
    return plain_number(*value, kind != Column::Kind::number || std::abs(*value) >= 1e6 ? 3 : 6);
  std::string text = is_empty(cell) ? "" : printable(*text_in(cell));
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  return text.find_first_of(",;\"\t") == std::string::npos ? text : "\"" + replace_all(text, "\"", "\"\"") + "\"";
}

Json cell_json(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return *whole;
  return text_in(cell) != nullptr ? Json(*text_in(cell)) : Json(number_in(cell));
}

}  // namespace

void write_table(TextWriter& out, const Table& table) {
  const std::vector<Strings> grid = grid_for_people(out, table);
  Strings lines(grid.size());
  for (const bool names : {false, true}) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      if ((table.columns[column].kind == Column::Kind::name) != names) continue;
      const std::size_t width = out.widest(grid, [&](const Strings& row) { return row[column]; });
      for (std::size_t row = 0; row < grid.size(); ++row) {
        const std::string& text = grid[row][column];
        const std::string padding(width - out.width_of(text), ' ');
        lines[row] += "  " + (table.columns[column].is_text() ? text + padding : padding + text);
      }
    }
  }
  for (const auto& line : lines)
    out.line({{line.substr(0, line.find_last_not_of(' ') + 1), &line == lines.data() ? Tone::faint : Tone::plain}});
  if (table.rows_left_out > 0) out.line("  ", {{msg::more_rows(table.rows_left_out), Tone::faint}});
}

std::string table_markdown(const TextWriter& out, const Table& table) {
  Strings lines;
  for (auto& row : grid_for_people(out, table)) {
    for (auto& cell : row) cell = out.markdown(cell);
    lines.push_back("| " + join(row, " | ") + " |");
  }
  std::string rule = "|";
  for (const auto& column : table.columns) rule += column.is_text() ? "---|" : "--:|";
  lines.insert(lines.begin() + 1, rule);
  if (table.rows_left_out > 0) lines.push_back("\n" + out.word(msg::more_rows(table.rows_left_out)));
  return join(lines, "\n") + "\n";
}

std::string table_csv(const Table& table) {
  Strings fields;
  for (const auto& column : table.columns) fields.push_back(column.id);
  std::string text = join(fields, ",") + "\n";
  for (const auto& row : table.rows) {
    fields.clear();
    for (const auto& cell : row) fields.push_back(csv_field(cell, table.columns[fields.size()].kind));
    text += join(fields, ",") + "\n";
  }
  return text;
}

Json table_json(const Table& table) {
  return Json::array(table.rows, [&](const TableRow& row) {
    Json::Fields fields;
    for (const auto& cell : row) fields.emplace_back(table.columns[fields.size()].id, cell_json(cell));
    return Json::keyed(std::move(fields));
  });
}

}  // namespace gpuready
