#include "commands/report.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "changes/tools.hpp"
#include "commands/files/input.hpp"
#include "commands/prepared.hpp"
#include "host/files/file_system.hpp"
#include "profile/findings.hpp"
#include "profile/names.hpp"
#include "profile/record/record.hpp"
#include "profile/timeline.hpp"
#include "table/view.hpp"

namespace gpuready {
namespace {

Selection selection_of(const ReadingArgs& args) {
  Selection selection;
  if (!args.range.empty()) selection.set_range(args.range);
  if (args.device.empty()) return selection;
  const auto number = parse_number(args.device);
  if (!number || *number > 1U << 20U) throw Error(msg::device_not_a_number(args.device));
  selection.device = static_cast<int>(*number);
  return selection;
}

enum class ProfileHolds { times, only_counters };

/// Returns the ids of the tables to show, named or not.
Strings tables_wanted(const ReportArgs& args, ProfileHolds holds) {
  Strings ids;
  for (const auto& id : words(lower(join(args.reading.tables, ",")), ", ")) {
    if (id != "all" && !has(table_ids, id))
      throw Error(msg::no_such_table({.table = id, .tables = list_and(verbatim(table_ids))}));
    for (const auto& one : id == "all" ? table_ids : Strings{id}) add_once(ids, one);
  }
  if (!ids.empty()) return ids;
  if (args.format() == ReportFormat::json) return table_ids;
  const bool metrics = holds == ProfileHolds::only_counters || !args.metrics.empty();
  if (args.format() == ReportFormat::csv) return {metrics ? "metrics" : "kernels"};
  ids = {args.compare.empty() ? "launches" : "kernels"};
  if (metrics) ids.emplace_back("metrics");
  return ids;
}

std::vector<Table> tables_of(const ReportResult& report, const Strings& ids, const ReportArgs& args, Reader reader,
                             MetricUnits units) {
  std::vector<Table> tables;
  for (const auto& id : ids) {
    Table& table = tables.emplace_back(report.earlier ? compare_tables(*report.earlier, report.summary, id)
                                                      : make_table(report.summary, id, units));
    if (reader == Reader::person && !args.view.verbose && lists_kernels(table))
      table.columns.front().sorted_as = short_name;
    if (id != "metrics" || args.metrics.empty() || reader == Reader::program) continue;
    // Nsight Compute adds many of its own to those that were asked for.
    std::erase_if(table.rows, [&](const TableRow& row) {
      const auto& metric = std::get<std::string>(row[1]);
      return !any_of(args.metrics,
                     [&](const std::string& name) { return metric == name || metric.starts_with(name + "."); });
    });
  }
  constexpr int rows_on_one_screen = 8;
  const bool brief = reader == Reader::person && report.with_summary && args.metrics.empty();
  const ReadingArgs& asked = args.reading;
  arrange(tables,
          {asked.sort, asked.filters, asked.hidden, asked.columns,
           static_cast<std::size_t>(asked.top.value_or(brief ? rows_on_one_screen : 0))},
          reader);
  return tables;
}

/// Returns the name of the page for --open: the profile's own, or else that with a number.
std::string free_page_name(const Call& call, const Outputs& outputs, const std::string& title) {
  const std::string name = title == "-" ? "report" : file_name(title);
  for (int copy = 1;; ++copy) {
    std::string path = name.substr(0, name.rfind('.')) + (copy == 1 ? "" : strf("-{}", copy)) + ".html";
    if (outputs.is_free(path, Replace::nothing)) return path;
    if (FileSystem().status(call.environment.absolute(path)).size > 0 && outputs.is_free(path, Replace::own_page))
      return path;
  }
}

void open_in_browser(const Call& call, const std::string& path) {
  const Environment& environment = call.environment;
  const std::string file = normal_path(environment.absolute(path));
  const ProcessOptions detached{.io = ChildIo::inherit, .outlives = true};
  const bool in_wsl = !on_windows && find_tool(environment, "wslpath") && find_tool(environment, "explorer.exe");
  if (on_windows || in_wsl) {
    const std::string spelled =
        in_wsl ? std::string(trim(ask_tool(environment, {"wslpath", "-w", file}).output)) : to_windows_path(file);
    try_tool(environment, {"explorer.exe", spelled}, detached);  // its status says nothing
  } else if (!find_tool(environment, "xdg-open") || !try_tool(environment, {"xdg-open", file}, detached).succeeded()) {
    call.front.warn(msg::no_browser(file));
  }
}

ProfileSource open_profile(const Call& call, const std::string& typed) {
  const auto find_profilers = [&] {
    PreparedEnvironment prepared{call.environment};
    std::vector<Profiler> tools = prepared.probe(call, {.live = false}).profilers.value_or(std::vector<Profiler>());
    ask_profilers(prepared.environment, tools);
    return tools;
  };
  return {call.environment, *call.knowledge, typed, find_profilers};
}

/// Reads the profiles into `report`, and returns the source of the one that it shows.
ProfileSource read_profiles(const Call& call, const ReportArgs& args, ReportResult& report) {
  const Selection selection = selection_of(args.reading);
  const bool page = !args.reading.html.empty() || args.reading.open;
  const Wanted wanted{
      .nvtx = page || has(tables_wanted(args, ProfileHolds::times), "nvtx"),
      .busy_time = page || args.view.json || (args.reading.tables.empty() && args.format() != ReportFormat::csv)};
  // The first file gives the times. Nsight Compute's own are taken with the clocks held, and stay apart as a metric.
  ProfileSource first = open_profile(call, args.files.front());
  Summary summary = summarise(first, selection, wanted);
  for (auto typed = args.files.begin() + 1; typed != args.files.end(); ++typed) {
    Recording more = summarise(open_profile(call, *typed), {.device = selection.device}, {}).recording;
    if (more.counters.empty()) throw Error(msg::no_counters_to_add(*typed));
    append(summary.recording.counters, std::move(more.counters));
  }
  if (args.compare.empty()) {
    report.summary = std::move(summary);
    report.title = args.files.front();
    return first;
  }
  report.earlier = std::move(summary);
  report.earlier_title = args.files.front();
  ProfileSource later = open_profile(call, args.compare);
  report.summary = summarise(later, selection, wanted);
  report.title = args.compare;
  return later;
}

/// An error that `profile` has found takes the place of a finding that the trace is empty.
void judge_profile(const Knowledge& knowledge, ReportResult& report) {
  Findings& findings = report.findings;
  if (auto fault = report.earlier ? empty_trace(knowledge, *report.earlier) : std::nullopt) {
    fault->evidence.push_back(msg::is_earlier_file(input_name(file_name(report.earlier_title))));
    findings.push_back(*fault);
  }
  if (const auto fault = any_of(findings, is_error) ? std::nullopt : empty_trace(knowledge, report.summary))
    findings.push_back(*fault);
  append(findings, speed_notes(knowledge, report.summary));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
}

void write_page(const Call& call, ReportArgs args, const ProfileSource& source, ReportResult& report) {
  Outputs& outputs = report.destination.outputs;
  report.page = args.reading.html.empty() ? free_page_name(call, outputs, report.title) : args.reading.html;
  if (args.reading.html.empty()) outputs.reserve(report.page, Replace::own_page);
  // The page is for sharing, so it names no directory, and holds nothing that was found on this machine.
  ReportResult shown = report;
  shown.title = file_name(report.title);
  shown.earlier_title = file_name(report.earlier_title);
  std::erase_if(shown.findings, [](const Finding& finding) {
    return !finding.id.starts_with("speed.") && !finding.id.starts_with("profiler.");
  });
  args.reading.columns.clear();
  shown.tables = tables_of(report, table_ids, args, Reader::program, MetricUnits::readable);
  outputs.write(report.page,
                call.front.render_page(shown, timeline_json(source, selection_of(args.reading), report.summary)));
  if (args.reading.open) open_in_browser(call, report.page);
}

}  // namespace

Strings offer_tables(const Cursor& /*cursor*/) { return words(join(table_ids, " ") + " all"); }

ReportResult begin_report(const Call& call, const ReportArgs& args, const Strings& inputs) {
  const ReadingArgs& asked = args.reading;
  const Message selection = selection_of(asked).describe();
  const Summary nothing;
  std::vector<Table> tables;
  for (const auto& id : tables_wanted(args, ProfileHolds::only_counters))
    tables.push_back(args.compare.empty() ? make_table(nothing, id, MetricUnits::base)
                                          : compare_tables(nothing, nothing, id));
  if (asked.tables.empty()) tables.push_back(make_table(nothing, "kernels", MetricUnits::base));
  arrange(tables, {.sort = asked.sort, .columns = asked.columns}, Reader::program);

  Outputs outputs(call, inputs);
  outputs.add_inputs({args.compare});
  if (!asked.html.empty()) outputs.reserve(asked.html, Replace::own_page);
  if (!asked.log_file.empty()) outputs.reserve(asked.log_file, Replace::text);
  // The page's name is not known yet. Reserving one in a copy shows that its directory can be written.
  if (asked.open && asked.html.empty())
    Outputs(outputs).reserve(free_page_name(call, outputs, "report"), Replace::own_page);
  return {.destination = {outputs, asked.log_file},
          .format = args.format(),
          .selection = selection,
          .with_summary = asked.tables.empty()};
}

void complete_report(const Call& call, const ReportArgs& args, ReportResult& result) {
  std::optional<ProfileSource> source;
  try {
    if (!args.files.empty()) source.emplace(read_profiles(call, args, result));
  } catch (const ReportTooNew& error) {
    result.findings.push_back({"profiler.version-mismatch",
                               msg::report_too_new(),
                               {error.message()},
                               {remedy::Advice{msg::install_or_export()}}});
  }
  if (result.command_status) result.title = "profile";
  if (!result.kept_files.empty()) result.title = result.kept_files.front();
  const Recording& recording = result.summary.recording;
  if (source) judge_profile(*call.knowledge, result);
  Reader reader = Reader::person;
  if (result.format == ReportFormat::json) reader = Reader::program;
  if (result.format == ReportFormat::csv) reader = Reader::spreadsheet;
  const bool only_counters = !recording.has_durations && !recording.counters.empty();
  result.tables =
      tables_of(result, tables_wanted(args, only_counters ? ProfileHolds::only_counters : ProfileHolds::times), args,
                reader, reader == Reader::person ? MetricUnits::readable : MetricUnits::base);
  if (source && (!args.reading.html.empty() || args.reading.open)) write_page(call, args, *source, result);
}

ReportResult run_report(const Call& call, const ReportArgs& args) {
  ReportArgs asked = args;
  asked.metrics = words(join(args.metrics, ","), ", ");
  if (has(asked.metrics, "all")) asked.metrics.clear();
  ReportResult result = begin_report(call, asked, args.files);
  result.situation = call.situation_of({.from_text = true});
  complete_report(call, asked, result);
  return result;
}

}  // namespace gpuready
