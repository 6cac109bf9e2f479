#include "table/view.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "msg/table.hpp"

namespace gpuready {
namespace {

/// Returns the index of a column. "total" stands for total_ns, and so do the headings of NVIDIA's tools.
std::optional<std::size_t> column_named(const Table& table, std::string_view typed) {
  static const std::map<std::string, std::string> others{{"time", "total"},
                                                         {"duration", "total"},
                                                         {"avg", "mean"},
                                                         {"average", "mean"},
                                                         {"med", "median"},
                                                         {"count", "calls"},
                                                         {"instances", "calls"},
                                                         {"percent", "share"},
                                                         {"branch", "branch_efficiency"},
                                                         {"achieved_occupancy", "occupancy"}};
  const std::string word = replace_all(replace_all(lower(trim(typed)), "-", "_"), " ", "_");
  const std::string name = others.contains(word) ? others.at(word) : word;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    if (has(Strings{name, name + "_ns", name + "_percent", name + "_after", name + "_after_ns"}, table.columns[at].id))
      return at;
  }
  return std::nullopt;
}

bool is_column(const std::vector<Table>& tables, const std::string& name) {
  return any_of(tables, [&](const Table& table) { return column_named(table, name).has_value(); });
}

void require_column(const std::vector<Table>& tables, const std::string& name) {
  if (is_column(tables, name)) return;
  Strings ids;
  for (const auto& table : tables) {
    for (const auto& column : table.columns) add_once(ids, column.id);
  }
  throw Error(msg::no_column({.columns = list_and(verbatim(ids)), .name = name}));
}

class Filter {
 public:
  explicit Filter(const std::string& typed) : text_(lower(typed)) {
    try {
      pattern_.emplace("(?i)" + typed);
    } catch (const Error&) {
      pattern_.reset();  // a name such as "add(float *" is meant as it is
    }
  }

  [[nodiscard]] bool matches(const Table& table, const TableRow& row) const {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string* text = text_in(row[at]);
      const bool searched = table.columns[at].kind == Column::Kind::name || table.columns[at].id == "metric";
      if (searched && text != nullptr && (contains(lower(*text), text_) || (pattern_ && pattern_->in(*text))))
        return true;
    }
    return false;
  }

 private:
  std::string text_;
  std::optional<Pattern> pattern_;
};

std::optional<double> size_of(const Cell& cell, Column::Kind kind) {
  const std::string* text = text_in(cell);
  if (text == nullptr) return number_in(cell);
  // Text among percentages is "no divergence", which is the best value.
  if (kind != Column::Kind::shape) return kind == Column::Kind::percent ? std::optional(100.0) : std::nullopt;
  double product = 1;
  for (const auto& part : words(*text, "x")) product *= static_cast<double>(parse_number(part).value_or(0));
  return product;
}

/// Among numbers, rows with no value come last in either order.
void sort_rows(Table& table, std::size_t index, std::string_view order) {
  const Column& column = table.columns[index];
  const bool ascending = order.empty() ? column.is_text() : order == "asc";
  std::map<std::string, std::string> shown;
  const auto key = [&](const TableRow& row) -> std::string_view {
    const std::string* text = text_in(row[index]);
    if (text == nullptr || column.sorted_as == nullptr) return text == nullptr ? std::string_view() : *text;
    const auto [known, is_new] = shown.try_emplace(*text);
    return is_new ? known->second = column.sorted_as(*text) : known->second;
  };
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const TableRow& a, const TableRow& b) {
    if (column.is_text()) return ascending ? key(a) < key(b) : key(b) < key(a);
    const auto one = size_of(a[index], column.kind);
    const auto other = size_of(b[index], column.kind);
    if (!one || !other) return one.has_value();
    return ascending ? *one < *other : *other < *one;
  });
}

/// Returns the indexes of the columns to show: those that were named, or else the default ones.
std::vector<std::size_t> chosen_columns(const Table& table, const Strings& names, Reader reader,
                                        std::optional<std::size_t> sorted) {
  std::vector<std::size_t> chosen;
  for (const auto& name : names) {
    if (const auto at = column_named(table, name)) add_once(chosen, *at);
  }
  if (!chosen.empty()) return chosen;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    const Column& column = table.columns[at];
    const bool in_csv = column.shown == Column::Shown::always || column.shown == Column::Shown::to_programs;
    if (reader == Reader::person ? (column.is_shown_to_people() || at == sorted) && table.is_filled(at)
                                 : reader == Reader::program || in_csv)
      chosen.push_back(at);
  }
  return chosen;
}

}  // namespace

void arrange(std::vector<Table>& tables, const View& view, Reader reader) {
  const std::string sort(before(view.sort, ":"));
  const std::string order = lower(after(view.sort, ":"));
  const Strings columns = words(join(view.columns, ","), ",");
  if (!has(Strings{"", "asc", "desc"}, order)) throw Error(msg::bad_sort_order());
  if (!view.sort.empty()) require_column(tables, sort);
  for (const auto& name : columns) require_column(tables, name);
  const std::vector<Filter> kept_rows(view.filters.begin(), view.filters.end());
  std::vector<Filter> hidden_rows;
  Strings hidden_columns;
  for (const auto& typed : view.hidden) {
    const bool are_columns = all_of(words(typed, ","), [&](const auto& name) { return is_column(tables, name); });
    if (are_columns) append(hidden_columns, words(typed, ","));
    if (!are_columns) hidden_rows.emplace_back(typed);
  }
  for (auto& table : tables) {
    std::erase_if(table.rows, [&](const TableRow& row) {
      const auto matches = [&](const Filter& filter) { return filter.matches(table, row); };
      return (!kept_rows.empty() && !any_of(kept_rows, matches)) || any_of(hidden_rows, matches);
    });
    const auto sorted = column_named(table, sort);
    if (sorted) sort_rows(table, *sorted, order);
    if (view.top > 0) table.keep_rows(view.top);
    std::vector<std::size_t> kept = chosen_columns(table, columns, reader, sorted);
    for (const auto& name : hidden_columns) std::erase(kept, column_named(table, name));
    table.keep_columns(kept);
  }
}

}  // namespace gpuready
