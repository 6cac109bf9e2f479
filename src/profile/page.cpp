#include "profile/page.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "msg/profile.hpp"
#include "profile/tables.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_rows = 5000;
constexpr std::size_t most_name_bytes = 1U << 20U;

Json column_json(const Column& column) {
  return Json::object({{"id", column.id},
                       {"heading", column.heading},
                       {"kind", spelling_of(column.kind)},
                       {"hidden", !column.is_shown_to_people()}});
}

Json page_cell(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return *whole;
  if (const auto* label = std::get_if<Label>(&cell)) return label->text;
  return text_in(cell) != nullptr ? Json(*text_in(cell)) : Json(number_in(cell));
}

/// Cuts a table's rows and names to the page's limits, drops its empty columns, and adds to `short_names`.
Json table_data(Table table, std::map<std::string, std::string>& short_names) {
  table.keep_rows(most_rows);
  std::vector<std::size_t> filled;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    if (table.is_filled(at)) filled.push_back(at);
  }
  table.keep_columns(filled);
  if (!filled.empty() && table.columns.front().kind == Column::Kind::name) {
    Strings names;
    for (const auto& row : table.rows) names.push_back(std::get<std::string>(row.front()));
    const Strings cut = cut_to_fit(names, most_name_bytes);
    const auto shown = distinct_names(lists_kernels(table) ? names : Strings());
    for (std::size_t at = 0; at < names.size(); ++at) {
      table.rows[at].front() = cut[at];
      if (!shown.empty() && shown.at(names[at]).size() < cut[at].size())
        short_names.emplace(cut[at], shown.at(names[at]));
    }
  }
  return Json::object(
      {{"id", table.id},
       {"title", table.title},
       {"total_rows", std::uint64_t{table.rows.size() + table.rows_left_out}},
       {"columns", Json::array(table.columns, column_json)},
       {"rows", Json::array(table.rows, [](const TableRow& row) { return Json::array(row, page_cell); })}});
}

/// Escapes text for an element or a quoted attribute, and sets what stands between backticks as a key.
std::string as_html(std::string text) {
  static const Pattern key("`([^`]+)`");
  for (const auto& [plain, entity] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {"\"", "&quot;"}})
    text = replace_all(text, plain, entity);
  return key.replace(text, [](const Match& match) { return "<kbd>" + match.groups[0] + "</kbd>"; });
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

std::string report_page(const Catalogue& catalogue, const Json& facts, std::vector<Table> tables) {
  std::map<std::string, std::string> short_names;
  std::vector<Json> data;
  data.reserve(tables.size());
  for (auto& table : tables) data.push_back(table_data(std::move(table), short_names));
  // Their arguments are left open, for the scripts to fill in.
  std::map<std::string, Strings> messages;
  for (const auto& message : msg::page_messages())
    messages[std::string(after(message.id(), "."))].push_back(catalogue.word(message));

  auto files = embedded_page();
  std::map<std::string, std::string> parts{{"style", files["report.css"]}};
  for (const auto& [name, text] : files) parts["script"] += name.ends_with(".js") && name != "main.js" ? text : "";
  parts["script"] += files["main.js"];
  parts["data"] = facts
                      .with({{"tables", Json::array(data)},
                             {"short_names", Json::keyed(short_names)},
                             {"messages", Json::keyed(messages)}})
                      .for_html(catalogue);
  // In one pass, so that a mark inside a name stays text.
  static const Pattern mark(R"((?:/\*)?\{\{(\w+)\}\}(?:\*/)?)");
  return mark.replace(files["report.html"], [&](const Match& match) {
    const std::string& name = match.groups[0];
    return parts.contains(name) ? std::move(parts[name]) : as_html(messages.at(name).front());
  });
}

}  // namespace gpuready
