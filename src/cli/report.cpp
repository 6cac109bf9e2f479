#include "cli/report.hpp"

#include "apply/tools.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/common.hpp"
#include "cli/prepared.hpp"
#include "cli/report_formats.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "profile/findings.hpp"
#include "profile/names.hpp"
#include "profile/page.hpp"
#include "profile/record.hpp"
#include "profile/timeline.hpp"
#include "table/view.hpp"

namespace gpuready {
namespace {

Selection selection_of(const Options& options) {
  Selection selection;
  if (!options.range.empty()) selection.set_range(options.range);
  if (options.device.empty()) return selection;
  const auto number = parse_number(options.device);
  if (!number || *number > 1U << 20U) throw Error(strf("--device {}: give one GPU's number", options.device));
  selection.device = static_cast<int>(*number);
  return selection;
}

Strings tables_named(const Options& options) {
  Strings ids;
  for (const auto& id : words(lower(join(options.tables, ",")), ", ")) {
    if (id != "all" && !has(table_ids, id))
      throw Error(strf("there is no table \"{}\". The tables are {}", id, join_and(table_ids)));
    for (const auto& one : id == "all" ? table_ids : Strings{id}) add_once(ids, one);
  }
  return ids;
}

/// Those to show, named or not.
Strings tables_wanted(const Options& options, bool only_counters) {
  if (Strings named = tables_named(options); !named.empty()) return named;
  if (options.json) return table_ids;
  if (options.format == "csv") return {only_counters || !options.metrics.empty() ? "metrics" : "kernels"};
  Strings ids{options.compare.empty() ? "launches" : "kernels"};
  if (only_counters || !options.metrics.empty()) ids.emplace_back("metrics");
  return ids;
}

std::vector<Table> tables_of(const ProfileReport& report, const Strings& ids, const Options& options, Reader reader,
                             bool for_people) {
  std::vector<Table> tables;
  for (const auto& id : ids) {
    tables.push_back(report.earlier ? comparison(*report.earlier, report.summary, id)
                                    : table_of(report.summary, id, for_people));
    if (reader == Reader::person && !options.verbose && lists_kernels(tables.back()))
      tables.back().columns.front().sorted_as = short_name;
    if (id != "metrics" || options.metrics.empty() || reader == Reader::program) continue;
    // Nsight Compute adds many of its own to those that were asked for.
    std::erase_if(tables.back().rows, [&](const std::vector<Cell>& row) {
      return !any_of(options.metrics, [&](const std::string& name) {
        return std::get<std::string>(row[1]) == name || std::get<std::string>(row[1]).starts_with(name + ".");
      });
    });
  }
  constexpr int rows_on_one_screen = 8;
  const bool brief = reader == Reader::person && report.with_summary && options.metrics.empty();
  arrange(tables,
          {options.sort, options.filters, options.hidden, options.columns,
           static_cast<std::size_t>(options.top.value_or(brief ? rows_on_one_screen : 0))},
          reader);
  return tables;
}

/// The name of the page for --open: the profile's own, or else that with a number.
std::string free_page_name(const Outputs& outputs, const std::string& title) {
  const std::string name = file_name(title == "standard input" ? "report" : title);
  for (int copy = 1;; ++copy) {
    std::string path = name.substr(0, name.rfind('.')) + (copy == 1 ? "" : strf("-{}", copy)) + ".html";
    if (outputs.is_free(path, Replace::nothing)) return path;
    if (FileSystem().status(FileSystem().absolute(path)).size > 0 && outputs.is_free(path, Replace::own_page))
      return path;
  }
}

void open_page(const std::string& path) {
  const std::string file = normal_path(FileSystem().absolute(path));
  const bool in_wsl = !on_windows && find_tool("wslpath") && find_tool("explorer.exe");
  if (on_windows || in_wsl) {
    // Explorer's status says nothing.
    try_tool(
        {"explorer.exe", in_wsl ? std::string(trim(ask_tool({"wslpath", "-w", file}).output)) : to_windows_path(file)},
        {.outlives = true});
  } else if (!find_tool("xdg-open") || !try_tool({"xdg-open", file}, {.outlives = true}).succeeded()) {
    write_to(Stream::error, printable("gpuready: no browser could be started. Open this file in one: " + file) + "\n");
  }
}

/// The profiles that the options name.
class Profiles {
 public:
  Profiles(const std::shared_ptr<const Knowledge>& knowledge, const Options& options)
      : knowledge_(knowledge), options_(options), selection_(selection_of(options)) {}

  void read_into(ProfileReport& report) {
    report.selection = selection_.str();
    if (options_.files.empty()) return;
    if (!options_.compare.empty()) {
      report.earlier = read(options_.files);
      report.earlier_title = main_->name();
    }
    report.summary = read(options_.compare.empty() ? options_.files : Strings{options_.compare});
    report.title = main_->name();
  }

  [[nodiscard]] Json timeline(const Summary& summary) const {
    return main_ ? timeline_json(*main_, selection_, summary) : Json();
  }

 private:
  [[nodiscard]] ProfileSource open(const std::string& typed) const {
    return {*knowledge_, typed, [&] {
              std::vector<Profiler> tools =
                  probe_prepared(knowledge_, {.live = false}).profilers.value_or(std::vector<Profiler>());
              ask_profilers(tools);
              return tools;
            }};
  }

  /// The first file gives the times. Nsight Compute's own are taken with the clocks held, and stay apart as a metric.
  Summary read(const Strings& files) {
    const bool page = !options_.html.empty() || options_.open;
    const Wanted wanted{.nvtx = page || has(tables_wanted(options_, false), "nvtx"),
                        .busy_time = page || options_.json || (options_.tables.empty() && options_.format != "csv")};
    main_.emplace(open(files.front()));
    Summary summary = summarise(*main_, selection_, wanted);
    for (auto typed = files.begin() + 1; typed != files.end(); ++typed) {
      Recording more = summarise(open(*typed), {.device = selection_.device}, {}).recording;
      if (more.counters.empty())
        throw Error(
            strf("{} holds no counters to add. Give the timeline first; or, for before and after, --compare", *typed));
      append(summary.recording.counters, std::move(more.counters));
    }
    return summary;
  }

  const std::shared_ptr<const Knowledge>& knowledge_;
  const Options& options_;
  Selection selection_;
  std::optional<ProfileSource> main_;
};

Findings judge(const Knowledge& knowledge, const ProfileReport& report, Findings findings) {
  if (report.summary.recording.tool.empty()) return findings;
  if (auto fault = report.earlier ? empty_trace(knowledge, *report.earlier) : std::nullopt) {
    fault->evidence.push_back("that is the earlier file, " + file_name(report.earlier_title));
    findings.push_back(*fault);
  }
  if (const auto fault = any_of(findings, is_error) ? std::nullopt : empty_trace(knowledge, report.summary))
    findings.push_back(*fault);
  append(findings, speed_notes(knowledge, report.summary));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  return findings;
}

void write_page(ProfileReport& report, const Profiles& profiles, const Options& options, Outputs& outputs) {
  if (report.summary.recording.tool.empty() || (options.html.empty() && !options.open)) return;
  report.page = options.html.empty() ? free_page_name(outputs, report.title) : options.html;
  if (options.html.empty()) outputs.reserve(report.page, Replace::own_page);
  // The page is for sharing, so it names no directory, and holds nothing that was found on this machine.
  ProfileReport shown = report;
  shown.title = file_name(report.title);
  shown.earlier_title = file_name(report.earlier_title);
  std::erase_if(shown.findings, [](const Finding& finding) {
    return !finding.id.starts_with("speed.") && !finding.id.starts_with("profiler.");
  });
  Options whole = options;
  whole.columns.clear();
  outputs.write(report.page, report_page(report_facts(shown).with({{"timeline", profiles.timeline(report.summary)}}),
                                         tables_of(report, table_ids, whole, Reader::program, true)));
  if (options.open) open_page(report.page);
}

}  // namespace

void check_report_options(const Options& options) {
  static_cast<void>(selection_of(options));
  const Summary nothing;
  std::vector<Table> tables;
  for (const auto& id : tables_wanted(options, true))
    tables.push_back(options.compare.empty() ? table_of(nothing, id, false) : comparison(nothing, nothing, id));
  if (options.tables.empty()) tables.push_back(table_of(nothing, "kernels", false));
  arrange(tables, {.sort = options.sort, .columns = options.columns}, Reader::program);
}

Outputs reserve_report_outputs(const Options& options, const Strings& more_inputs) {
  Outputs outputs(options.files);
  outputs.add_inputs({options.compare});
  outputs.add_inputs(more_inputs);
  if (!options.html.empty()) outputs.reserve(options.html, Replace::own_page);
  if (!options.log_file.empty()) outputs.reserve(options.log_file, Replace::text);
  // The page's name is not known yet. Reserving one in a copy shows that its directory can be written.
  if (options.open && options.html.empty())
    Outputs(outputs).reserve(free_page_name(outputs, "report"), Replace::own_page);
  return outputs;
}

Outcome report_on(const Situation& situation, const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                  const Circumstances& circumstances, Outputs& outputs) {
  ProfileReport report{.situation = situation, .circumstances = circumstances, .with_summary = options.tables.empty()};
  Profiles profiles(knowledge, options);
  Findings findings = circumstances.findings;
  try {
    profiles.read_into(report);
  } catch (const ReportTooNew& error) {
    findings.push_back(
        {"profiler.version-mismatch",
         "The report is from a later Nsight Systems than this machine has",
         {error.what()},
         {remedy::Advice{
             "Install the current Nsight Systems; or, where it was recorded, run: nsys export -t sqlite FILE"}}});
  }
  if (!circumstances.files.empty()) report.title = circumstances.files.front();
  if (circumstances.files.empty() && circumstances.command_status) report.title = "profile";
  report.findings = judge(*knowledge, report, findings);
  const bool csv = options.format == "csv";
  const Reader reader = options.json ? Reader::program : csv ? Reader::spreadsheet : Reader::person;
  const Recording& recording = report.summary.recording;
  report.tables = tables_of(report, tables_wanted(options, !recording.has_durations && !recording.counters.empty()),
                            options, reader, reader == Reader::person);
  write_page(report, profiles, options, outputs);
  if (csv) write_to(Stream::error, report_errors(report));
  Outcome outcome{options.json                      ? report_json(report)
                  : csv                             ? report_csv(report)
                  : options.format.starts_with('m') ? report_markdown(report, options.verbose)
                                                    : report_text(report, options.verbose),
                  cause_among(report.findings) == nullptr ? fine : problem_found};
  if (!options.log_file.empty()) outputs.write(options.log_file, std::exchange(outcome.output, ""));
  return outcome;
}

Outcome report_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& typed) {
  Options options = typed;
  options.metrics = words(join(typed.metrics, ","), ", ");
  if (has(options.metrics, "all")) options.metrics.clear();
  check_report_options(options);
  Outputs outputs = reserve_report_outputs(options);
  const Machine elsewhere{.from_text = true};
  return report_on({*knowledge, elsewhere}, knowledge, options, {}, outputs);
}

}  // namespace gpuready
