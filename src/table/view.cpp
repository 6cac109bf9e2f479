#include "table/view.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

using Row = std::vector<Cell>;

/// "total" will do for total_ns, and so will the words of the vendor's tools.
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
  throw Error(strf("there is no column \"{}\". The columns are {}", name, join_and(ids)));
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

  [[nodiscard]] bool meets(const Table& table, const Row& row) const {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const auto* text = std::get_if<std::string>(&row[at]);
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
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr) return number_in(cell);
  // A text among percentages says that nothing was lost.
  if (kind != Column::Kind::shape) return kind == Column::Kind::percent ? std::optional(100.0) : std::nullopt;
  double product = 1;
  for (const auto& part : words(*text, "x")) product *= static_cast<double>(parse_number(part).value_or(0));
  return product;
}

/// Rows with no value come last either way.
void sort_rows(Table& table, std::size_t column, std::string_view order) {
  const Column::Kind kind = table.columns[column].kind;
  const bool by_text = kind == Column::Kind::name || kind == Column::Kind::text;
  const bool rising = order.empty() ? by_text : order == "asc";
  std::map<Cell, Cell> shown;
  if (const auto form = table.columns[column].sorted_as) {
    for (const auto& row : table.rows) shown.emplace(row[column], form(std::get<std::string>(row[column])));
  }
  const auto text = [&](const Row& row) -> const Cell& { return shown.empty() ? row[column] : shown.at(row[column]); };
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const Row& a, const Row& b) {
    if (by_text) return rising ? text(a) < text(b) : text(b) < text(a);
    const auto one = size_of(a[column], kind);
    const auto other = size_of(b[column], kind);
    return one && other ? (rising ? *one < *other : *other < *one) : one.has_value();
  });
}

std::vector<std::size_t> unasked_columns(const Table& table, Reader reader, std::optional<std::size_t> sorted) {
  std::vector<std::size_t> kept;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    const Column& column = table.columns[at];
    const bool filled =
        any_of(table.rows, [&](const Row& row) { return !std::holds_alternative<std::monostate>(row[at]); });
    const bool shown = reader == Reader::person ? (shows_unasked(column) || at == sorted) && filled
                                                : reader == Reader::program || column.shown == Column::Shown::always ||
                                                      column.shown == Column::Shown::to_programs;
    if (shown) kept.push_back(at);
  }
  return kept;
}

template <typename T>
std::vector<T> picked(const std::vector<T>& all, const std::vector<std::size_t>& places) {
  std::vector<T> some;
  some.reserve(places.size());
  for (const std::size_t at : places) some.push_back(all[at]);
  return some;
}

/// A view, with its words understood.
struct Arrangement {
  std::string sort;
  std::string order;
  std::vector<Filter> kept_rows;
  std::vector<Filter> hidden_rows;
  Strings columns;
  Strings hidden_columns;

  void apply(Table& table, std::size_t top, Reader reader) const {
    std::erase_if(table.rows, [&](const Row& row) {
      const auto meets = [&](const Filter& filter) { return filter.meets(table, row); };
      return (!kept_rows.empty() && !any_of(kept_rows, meets)) || any_of(hidden_rows, meets);
    });
    const auto sorted = column_named(table, sort);
    if (sorted) sort_rows(table, *sorted, order);
    if (top > 0 && table.rows.size() > top) {
      table.rows_left_out = table.rows.size() - top;
      table.rows.resize(top);
    }
    std::vector<std::size_t> kept;
    for (const auto& name : columns) {
      if (const auto at = column_named(table, name)) add_once(kept, *at);
    }
    if (kept.empty()) kept = unasked_columns(table, reader, sorted);
    for (const auto& name : hidden_columns) std::erase(kept, column_named(table, name));
    table.columns = picked(table.columns, kept);
    for (auto& row : table.rows) row = picked(row, kept);
  }
};

}  // namespace

bool shows_unasked(const Column& column) {
  return column.shown == Column::Shown::always || column.shown == Column::Shown::to_people;
}

void arrange(std::vector<Table>& tables, const View& view, Reader reader) {
  Arrangement wanted{.sort = std::string(before(view.sort, ":")),
                     .order = lower(after(view.sort, ":")),
                     .columns = words(join(view.columns, ","), ",")};
  if (!has(Strings{"", "asc", "desc"}, wanted.order))
    throw Error("--sort takes a column, and after it :asc or :desc if you like");
  if (!view.sort.empty()) require_column(tables, wanted.sort);
  for (const auto& name : wanted.columns) require_column(tables, name);
  for (const auto& typed : view.filters) wanted.kept_rows.emplace_back(typed);
  for (const auto& typed : view.hidden) {
    if (all_of(words(typed, ","), [&](const std::string& name) { return is_column(tables, name); })) {
      append(wanted.hidden_columns, words(typed, ","));
    } else {
      wanted.hidden_rows.emplace_back(typed);
    }
  }
  for (auto& table : tables) wanted.apply(table, view.top, reader);
}

}  // namespace gpuready
