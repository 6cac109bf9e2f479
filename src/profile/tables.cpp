#include "profile/tables.hpp"

#include <cmath>

#include "base/list.hpp"
#include "msg/profile.hpp"
#include "profile/counters.hpp"

namespace gpuready {
namespace {

using Kind = Column::Kind;
using Shown = Column::Shown;

Cell text_cell(const std::string& text) { return text.empty() ? Cell() : Cell(text); }
Cell number_cell(std::optional<double> value) { return value ? Cell(*value) : Cell(); }
Cell unless_zero(std::int64_t value) { return value == 0 ? Cell() : Cell(value); }

/// Returns a measure's text or unit as a cell, with a message for those that are gpuready's own words.
Cell word_cell(const std::string& text) {
  if (text == no_divergence) return Label{text, msg::no_divergence()};
  if (text == varies) return Label{text, msg::varies()};
  return text == of_ten ? Cell(Label{text, msg::of_ten()}) : Cell(text);
}

Cell metric_cell(const Counters* counters, const std::string& name, double times) {
  const Measure* measure = counters != nullptr ? measure_named(*counters, {name}) : nullptr;
  if (measure == nullptr) return {};
  return measure->text.empty() ? Cell(measure->mean * times) : word_cell(measure->text);
}

std::vector<Column> timing_columns(Shown spread) {
  return {{"name", msg::column_name(), Kind::name},
          {"share_percent", msg::column_share(), Kind::percent, Shown::to_people},
          {"calls", msg::column_calls(), Kind::count},
          {"total_ns", msg::column_total(), Kind::time},
          {"mean_ns", msg::column_mean(), Kind::time},
          {"median_ns", msg::column_median(), Kind::time, spread},
          {"min_ns", msg::column_min(), Kind::time, spread},
          {"max_ns", msg::column_max(), Kind::time, spread},
          {"stddev_ns", msg::column_stddev(), Kind::time, Shown::to_programs}};
}

TableRow timing_cells(const Summary& summary, const Group& group, Nanoseconds whole) {
  if (!summary.recording.has_durations) return {group.name, {}, group.calls, {}, {}, {}, {}, {}, {}};
  const auto total = static_cast<double>(group.total);
  return {group.name,
          whole > 0 ? Cell(100 * total / static_cast<double>(whole)) : Cell(),
          group.calls,
          group.total,
          total / static_cast<double>(std::max<std::int64_t>(group.calls, 1)),
          number_cell(group.median),
          group.least,
          group.most,
          number_cell(group.deviation)};
}

Table timing_table(const Summary& summary, const std::string& id, const Message& title, Event::Kind kind) {
  Table table{id, title, timing_columns(Shown::always)};
  if (kind == Event::Kind::copy)
    append(table.columns, {{"bytes", msg::column_bytes(), Kind::bytes, Shown::to_people},
                           {"gb_per_second", verbatim("GB/s"), Kind::number, Shown::to_people}});
  const Nanoseconds whole = summary.sum(kind).total;
  for (const auto& group : kind == Event::Kind::kernel ? summary.kernels : summary.others) {
    if (group.kind != kind) continue;
    table.rows.push_back(timing_cells(summary, group, whole));
    if (kind != Event::Kind::copy) continue;
    const bool measured = group.bytes > 0 && group.total > 0;
    append(table.rows.back(),
           {unless_zero(static_cast<std::int64_t>(group.bytes)),
            measured ? Cell(static_cast<double>(group.bytes) / static_cast<double>(group.total)) : Cell()});
  }
  return table;
}

Table launch_table(const Summary& summary) {
  const bool shaped = any_of(summary.launches, [](const Group& group) { return group.grid.size() > 0; });
  Table table{"launches", shaped ? msg::title_kernels_by_shape() : msg::title_launches(),
              timing_columns(Shown::to_programs)};
  append(table.columns, {{"grid", msg::column_grid(), Kind::shape},
                         {"block", msg::column_block(), Kind::shape},
                         {"registers", msg::column_registers(), Kind::count, Shown::on_request},
                         {"branch_efficiency", msg::column_branch_efficiency(), Kind::percent, Shown::to_people},
                         {"occupancy", msg::column_occupancy(), Kind::percent, Shown::to_people}});
  auto matched = match_counters(summary.recording.counters, summary.launches);
  const Nanoseconds whole = summary.sum(Event::Kind::kernel).total;
  for (const auto& group : summary.launches) {
    const Counters* counters = matched[&group];
    table.rows.push_back(timing_cells(summary, group, whole));
    append(table.rows.back(),
           {text_cell(group.grid.str()), text_cell(group.block.str()), unless_zero(group.registers),
            metric_cell(counters, "branch_efficiency", 1), metric_cell(counters, "achieved_occupancy", 100)});
  }
  return table;
}

Table metric_table(const Summary& summary, MetricUnits units) {
  Table table{"metrics",
              msg::title_metrics(),
              {{"name", msg::column_kernel(), Kind::name},
               {"metric", msg::column_metric()},
               {"value", msg::column_value(), Kind::number},
               {"unit", msg::column_unit()},
               {"min", msg::column_min(), Kind::number, Shown::to_programs},
               {"max", msg::column_max(), Kind::number, Shown::to_programs},
               {"calls", msg::column_calls(), Kind::count},
               {"grid", msg::column_grid(), Kind::shape},
               {"block", msg::column_block(), Kind::shape},
               {"device", msg::column_gpu(), Kind::count, Shown::on_request}}};
  for (const auto& counters : summary.recording.counters) {
    for (const auto& measure : counters.measures) {
      const Quantity multiple =
          units == MetricUnits::readable ? best_multiple(measure.mean, measure.unit) : Quantity{1, measure.unit};
      const auto value = [&](double number) { return measure.text.empty() ? Cell(number / multiple.value) : Cell(); };
      table.rows.push_back({counters.kernel, measure.metric,
                            measure.text.empty() ? value(measure.mean) : word_cell(measure.text),
                            word_cell(measure.text.empty() ? multiple.unit : ""), value(measure.least),
                            value(measure.most), measure.calls, text_cell(counters.grid.str()),
                            text_cell(counters.block.str()), std::int64_t{counters.device}});
    }
  }
  return table;
}

/// Returns the table with only the columns that have these ids, in this order.
Table with_columns(Table table, const Strings& ids) {
  std::vector<std::size_t> indexes;
  for (const auto& id : ids)
    indexes.push_back(first_where(table.columns, [&](const Column& one) { return one.id == id; }) -
                      table.columns.data());
  table.keep_columns(indexes);
  return table;
}

/// Returns the columns for a value before and after, in a comparison.
std::vector<Column> paired_columns(const Column& column) {
  const std::string stem(before(column.id, "_ns"));
  const std::string unit = column.id.substr(stem.size());
  const Shown shown = stem == "mean" ? Shown::to_programs : Shown::always;
  return {{stem + "_before" + unit, msg::column_before(column.heading), column.kind, shown},
          {stem + "_after" + unit, msg::column_after(column.heading), column.kind, shown}};
}

}  // namespace

Cell change_between(const Cell& before, const Cell& after) {
  const auto one = number_in(before);
  const auto other = number_in(after);
  if (one && other && *one != 0) return 100 * (*other - *one) / std::abs(*one);
  if (one && other) return *other == 0 ? Cell(0.0) : Cell();
  if (is_empty(before) == is_empty(after)) return {};
  return is_empty(before) ? Label{"new", msg::row_is_new()} : Label{"gone", msg::row_is_gone()};
}

Table make_table(const Summary& summary, const std::string& id, MetricUnits units) {
  if (id == "kernels") return timing_table(summary, id, msg::title_kernels(), Event::Kind::kernel);
  if (id == "api") return timing_table(summary, id, msg::title_api(), Event::Kind::api);
  if (id == "copies") return timing_table(summary, id, msg::title_copies(), Event::Kind::copy);
  if (id == "nvtx") return timing_table(summary, id, msg::title_nvtx(), Event::Kind::nvtx);
  return id == "launches" ? launch_table(summary) : metric_table(summary, units);
}

Table compare_tables(const Summary& before, const Summary& after, const std::string& id) {
  // The columns that identify a row, and then those that are compared.
  Strings ids{"name"};
  if (id == "launches") append(ids, {"grid", "block"});
  if (id == "metrics") append(ids, {"metric", "unit", "grid", "block", "device"});
  const auto keys = std::ssize(ids);
  append(ids, id == "metrics" ? Strings{"value"} : Strings{"calls", "mean_ns", "total_ns"});
  const std::array sides{with_columns(make_table(before, id, MetricUnits::base), ids),
                         with_columns(make_table(after, id, MetricUnits::base), ids)};
  const std::vector<Column>& columns = sides[0].columns;
  Table table{id, sides[0].title, {columns.begin(), columns.begin() + keys}};
  for (auto at = keys; at < std::ssize(ids); ++at) append(table.columns, paired_columns(columns[at]));
  table.columns.push_back({"change_percent", msg::column_change(), Kind::change});
  std::map<TableRow, std::size_t> indexes;
  for (const int side : {1, 0}) {
    for (const auto& row : sides.at(side).rows) {
      const auto [index, is_new] = indexes.try_emplace(TableRow(row.begin(), row.begin() + keys), table.rows.size());
      if (is_new) table.rows.emplace_back(index->first).resize(table.columns.size());
      for (auto at = keys; at < std::ssize(ids); ++at) table.rows[index->second][2 * at - keys + side] = row[at];
    }
  }
  for (auto& row : table.rows) row.back() = change_between(row[row.size() - 3], row[row.size() - 2]);
  // What gained or lost the most time comes first.
  const auto gap = [](const TableRow& row) {
    return std::abs(number_in(row[row.size() - 2]).value_or(0) - number_in(row[row.size() - 3]).value_or(0));
  };
  if (id != "metrics")
    std::stable_sort(table.rows.begin(), table.rows.end(),
                     [&](const TableRow& a, const TableRow& b) { return gap(a) > gap(b); });
  return table;
}

bool lists_kernels(const Table& table) { return has(Strings{"kernels", "launches", "metrics"}, table.id); }

Table with_short_names(Table table) {
  const auto* column = first_where(table.columns, [](const Column& one) { return one.kind == Kind::name; });
  if (column == nullptr) return table;
  const auto name = [at = column - table.columns.data()](TableRow & row) -> auto& {
    return std::get<std::string>(row[at]);
  };
  Strings names;
  for (auto& row : table.rows) names.push_back(name(row));
  const auto shown = distinct_names(lists_kernels(table) ? names : Strings());
  for (auto& row : table.rows) name(row) = shortened(shown.empty() ? name(row) : shown.at(name(row)), 60);
  return table;
}

std::vector<TimeShare> overview(const Summary& summary) {
  std::vector<TimeShare> shares;
  if (!summary.recording.has_durations) return shares;
  const auto span = static_cast<double>(summary.recording.has_timeline ? summary.last - summary.first : 0);
  const auto gpus = static_cast<double>(std::max<std::size_t>(summary.busy.size(), 1));
  const auto add = [&](const char* id, const Message& label, Event::Kind kind) {
    const Group sum = summary.sum(kind);
    const double whole = kind == Event::Kind::api ? span : span * gpus;
    if (sum.calls > 0)
      shares.push_back({id, label, sum.total, sum.calls,
                        span > 0 ? std::optional(static_cast<double>(sum.total) / whole) : std::nullopt});
  };
  add("kernels", msg::title_kernels(), Event::Kind::kernel);
  add("graphs", msg::title_graphs(), Event::Kind::graph);
  add("copies", msg::title_copies(), Event::Kind::copy);
  if (span > 0 && !summary.busy.empty()) {
    double idle = span * gpus;
    for (const auto& [device, time] : summary.busy) idle -= static_cast<double>(time);
    shares.push_back(
        {"idle", msg::title_idle(), std::llround(std::min(idle, 9e18)), std::nullopt, idle / (span * gpus)});
  }
  const bool overlap = span > 0 && static_cast<double>(summary.sum(Event::Kind::api).total) > 1.1 * span;
  add("api", overlap ? msg::title_api_all_threads() : msg::title_api(), Event::Kind::api);
  return shares;
}

}  // namespace gpuready
