// `report` and `profile`.
#include <cmath>

#include "commands/files/input.hpp"
#include "commands/profile.hpp"
#include "plan/plan.hpp"
#include "profile/page.hpp"
#include "render/parts.hpp"

namespace gpuready {
namespace {

bool is_about_speed(const Finding& finding) { return finding.id.starts_with("speed."); }

bool is_speed_note(const Finding& finding) { return is_about_speed(finding) && finding.severity == Severity::note; }

Findings without(Findings findings, bool (*left_out)(const Finding&)) {
  std::erase_if(findings, left_out);
  return findings;
}

/// Notes on speed are part of the summary, and are left out with it.
Findings findings_shown(const ReportResult& report) {
  return report.with_summary ? report.findings : without(report.findings, is_speed_note);
}

/// Returns the names of the GPUs that worked, or of the first if none did.
Strings gpu_names(const Summary& summary) {
  const Recording& recording = summary.recording;
  const bool none_worked = summary.busy.empty() && recording.counters.empty();
  Strings names;
  for (const auto& [number, gpu] : recording.gpus) {
    const bool measured = any_of(recording.counters, [at = number](const Counters& one) { return one.device == at; });
    const bool worked = summary.busy.empty() ? measured : summary.busy.contains(number);
    if (!gpu.name.empty() && (worked || (none_worked && names.empty()))) names.push_back(gpu.name);
  }
  return names;
}

std::optional<Nanoseconds> span_of(const Summary& summary) {
  if (!summary.recording.has_timeline || summary.last <= summary.first) return std::nullopt;
  return summary.last - summary.first;
}

Message report_heading(const ReportResult& report) {
  if (!report.earlier) return input_name(report.title);
  return msg::before_and_after({.after = input_name(report.title), .before = input_name(report.earlier_title)});
}

Message report_description(const ReportResult& report) {
  Messages names;
  for (const auto& name : gpu_names(report.summary)) add_once(names, verbatim(name));
  Message gpus = list_and(names);
  if (const std::size_t count = report.summary.busy.size(); count > 1)
    gpus =
        names.empty() ? msg::number_of_gpus(count) : msg::labelled({.label = msg::number_of_gpus(count), .text = gpus});
  const auto span = span_of(report.summary);
  return list_of({verbatim(report.summary.recording.tool), gpus,
                  span ? msg::recording_span(format_time(static_cast<double>(*span))) : Message(),
                  report.selection.empty() ? Message() : msg::only_selection(report.selection)});
}

std::optional<Nanoseconds> time_before(const ReportResult& report, const TimeShare& share) {
  if (!report.earlier) return std::nullopt;
  const std::vector<TimeShare> shares = overview(*report.earlier);
  const TimeShare* same = first_where(shares, [&](const TimeShare& one) { return one.id == share.id; });
  return same != nullptr ? same->time : 0;
}

/// The bars are made of `block`. Nsight Compute records only kernels, and the table's one row is then not shown.
Table overview_table(const ReportResult& report, const char* block) {
  using Kind = Column::Kind;
  Table table{.columns = {{}, {"", msg::overview_time(), Kind::time}, {"", msg::overview_calls(), Kind::count}}};
  if (report.earlier) {
    table.columns = {{},
                     {"", msg::overview_before(), Kind::time},
                     {"", msg::overview_after(), Kind::time},
                     {"", msg::overview_change(), Kind::change}};
  }
  for (const auto& share : overview(report.summary)) {
    TableRow& row = table.rows.emplace_back(1, Label{share.id, share.label});
    if (const auto before = time_before(report, share)) {
      append(row, {*before, share.time, change_between(*before > 0 ? Cell(*before) : Cell(), share.time)});
      continue;
    }
    append(row, {share.time, share.calls ? Cell(*share.calls) : Cell()});
    if (!share.part) continue;
    const std::string bar(std::lround(std::clamp(*share.part, 0.0, 1.0) * 30), '#');
    append(row, {100 * *share.part, replace_all(bar, "#", block)});
    if (table.rows.size() == 1)
      append(table.columns, {{"", msg::overview_share(), Kind::percent}, {"", {}, Kind::name}});
  }
  return table;
}

Message advice_of(const ReportResult& report, const Finding& finding) {
  Messages advice;
  for (const auto& step : plan_steps(*report.situation, finding.remedies)) advice.push_back(instruction_of(step));
  return sentences(advice);
}

void write_for_terminal(TextWriter& out, const ReportResult& report) {
  const bool has_cause = cause_among(report.findings) != nullptr;
  if (report.with_summary && !report.summary.recording.tool.empty()) {
    out.line({{report_heading(report), Tone::strong}});
    out.line({{report_description(report), Tone::faint}});
    out.gap();
    if (const Table shares = overview_table(report, out.unicode() ? "█" : "#"); shares.rows.size() > 1)
      write_table(out, shares);
  }
  for (const auto& table : report.tables) {
    if (table.rows.empty() && has_cause) continue;
    out.paragraph({{table.rows.empty() ? msg::table_is_empty(table.title) : table.title, Tone::strong}});
    if (!table.rows.empty()) write_table(out, out.verbose() ? table : with_short_names(table));
  }
  out.gap();
  for (const auto& finding : findings_shown(report)) {
    if (!is_about_speed(finding)) continue;
    out.line({out.mark(Mark::warning), {finding.summary, Tone::strong}});
    out.line(out.padded("", out.width_of(out.mark(Mark::warning).text) + 1),
             {{advice_of(report, finding), Tone::faint}});
  }
  write_findings(out, *report.situation, without(report.findings, is_about_speed));
  out.gap();
  if (!report.kept_files.empty()) out.line({{msg::kept_files(join(report.kept_files, ", ")), Tone::faint}});
  if (!report.page.empty()) out.line({{msg::web_page_label()}, {report.page, Tone::strong}});
  if (report.with_summary && report.page.empty() && !has_cause) out.line({{msg::more_report_options(), Tone::faint}});
  out.close_gap();
}

std::string report_markdown(const TextWriter& out, const ReportResult& report) {
  Strings parts;
  if (report.with_summary) {
    parts.push_back(
        strf("## {}\n\n{}\n", out.markdown(report_heading(report)), out.markdown(report_description(report))));
    if (const Table shares = overview_table(report, "█"); shares.rows.size() > 1)
      parts.push_back(table_markdown(out, shares));
  }
  for (const auto& table : report.tables) {
    parts.push_back(strf("### {}\n\n{}", out.markdown(table.title),
                         table.rows.empty() ? out.markdown(msg::table_has_no_rows()) + "\n"
                                            : table_markdown(out, out.verbose() ? table : with_short_names(table))));
  }
  std::string findings;
  for (const auto& finding : findings_shown(report))
    findings += strf("- **{}** (`{}`). {}\n", out.markdown(finding.summary), finding.id,
                     out.markdown(advice_of(report, finding)));
  if (!findings.empty()) parts.push_back(strf("### {}\n\n{}", out.markdown(msg::findings_title()), findings));
  return join(parts, "\n");
}

/// Returns what the JSON and the web page share.
Json report_facts(const ReportResult& report) {
  const auto share_json = [&](const TimeShare& share) {
    return Json::object({{"id", share.id},
                         {"label", share.label},
                         {"ns", share.time},
                         {"calls", share.calls},
                         {"share", share.part},
                         {"before_ns", time_before(report, share)}});
  };
  return report_json({{"title", input_name(report.title)},
                      {"format", Json::unless_empty(report.summary.recording.tool)},
                      {"gpus", gpu_names(report.summary)},
                      {"compared_with", Json::unless_empty(input_name(report.earlier_title))},
                      {"selection", report.selection},
                      {"span_ns", span_of(report.summary)},
                      {"overview", Json::array(overview(report.summary), share_json)},
                      {"cause", cause_json(report.findings)},
                      {"findings", findings_json(*report.situation, report.findings)}});
}

}  // namespace

void write_text(TextWriter& out, const ReportResult& result) {
  if (result.format == ReportFormat::markdown) return out.append(report_markdown(out, result));
  if (result.format != ReportFormat::csv) return write_for_terminal(out, result);
  for (const auto& table : result.tables) {
    if (&table != result.tables.data()) out.append("\n");
    out.append(table_csv(table));
  }
}

void write_report_errors(TextWriter& out, const ReportResult& result) {
  write_findings(out, *result.situation, without(result.findings, is_speed_note));
}

Json json_of(const ReportResult& result) {
  Json::Fields tables;
  for (const auto& table : result.tables) tables.emplace_back(table.id, table_json(table));
  return report_facts(result).with({{"tables", Json::keyed(std::move(tables))},
                                    {"files", result.kept_files},
                                    {"page", Json::unless_empty(result.page)},
                                    {"command_status", result.command_status}});
}

std::string render_page(const Catalogue& catalogue, const ReportResult& result, const Json& timeline) {
  return report_page(catalogue, report_facts(result).with({{"timeline", timeline}}), result.tables);
}

void write_text(TextWriter& out, const MetricNames& result) { write_table(out, result.table); }

Json json_of(const MetricNames& result) { return report_json({{"metrics", table_json(result.table)}}); }

}  // namespace gpuready
