#include "profile/page.hpp"

#include <algorithm>
#include <array>

#include "base/list.hpp"
#include "profile/names.hpp"
#include "profile/tables.hpp"
#include "table/view.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_rows = 5000;
constexpr std::size_t most_name_bytes = 1U << 20U;

Json column_json(const Column& column) {
  constexpr std::array kinds{"name", "text", "shape", "count", "time", "bytes", "percent", "change", "number"};
  return Json::object({{"id", column.id},
                       {"heading", column.heading},
                       {"kind", kinds.at(static_cast<std::size_t>(column.kind))},
                       {"hidden", !shows_unasked(column)}});
}

void fit(Table& table, std::map<std::string, std::string>& short_names) {
  table.rows_left_out += table.rows.size() - std::min(table.rows.size(), most_rows);
  table.rows.resize(std::min(table.rows.size(), most_rows));
  for (std::size_t at = table.columns.size(); at-- > 0;) {
    if (any_of(table.rows,
               [&](const std::vector<Cell>& row) { return !std::holds_alternative<std::monostate>(row[at]); }))
      continue;
    table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(at));
    for (auto& row : table.rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(at));
  }
  const std::size_t column = std::find_if(table.columns.begin(), table.columns.end(),
                                          [](const Column& one) { return one.kind == Column::Kind::name; }) -
                             table.columns.begin();
  if (column == table.columns.size()) return;
  Strings names;
  for (const auto& row : table.rows) names.push_back(std::get<std::string>(row[column]));
  const Strings cut = cut_to_fit(names, most_name_bytes);
  const auto shown = distinct_names(lists_kernels(table) ? names : Strings());
  for (std::size_t at = 0; at < names.size(); ++at) {
    table.rows[at][column] = cut[at];
    if (!lists_kernels(table) || short_names.contains(cut[at])) continue;
    if (const std::string& shorter = shown.at(names[at]); shorter.size() < cut[at].size())
      short_names[cut[at]] = shorter;
  }
}

std::string with(std::string page, std::string_view mark, std::string_view text) {
  return page.replace(page.find(mark), mark.size(), text);
}

}  // namespace

Strings cut_to_fit(Strings texts, std::size_t bytes) {
  const auto size_within = [&](std::size_t limit) {
    std::size_t size = 0;
    for (const auto& text : texts) size += std::min(text.size(), limit);
    return size;
  };
  std::size_t limit = bytes;
  while (limit > 16 && size_within(limit) > bytes) limit = limit * 3 / 4;
  for (auto& text : texts) text = shortened(text, limit);
  return texts;
}

std::string report_page(const Json& facts, std::vector<Table> tables) {
  std::map<std::string, std::string> short_names;
  for (auto& table : tables) fit(table, short_names);
  const auto table_data = [](const Table& table) {
    return Json::object(
        {{"id", table.id},
         {"title", table.title},
         {"total_rows", std::uint64_t{table.rows.size() + table.rows_left_out}},
         {"columns", Json::array(table.columns, column_json)},
         {"rows", Json::array(table.rows, [](const std::vector<Cell>& row) { return Json::array(row, cell_json); })}});
  };
  auto files = embedded_page();
  std::string script;
  for (const auto& [name, text] : files) script += name.ends_with(".js") && name != "main.js" ? text : "";
  const std::string page = with(with(files["report.html"], "/*{{style}}*/", files["report.css"]), "/*{{script}}*/",
                                script + files["main.js"]);
  return with(
      page, "{{data}}",
      facts.with({{"tables", Json::array(tables, table_data)}, {"short_names", Json::texts(short_names)}}).for_html());
}

}  // namespace gpuready
