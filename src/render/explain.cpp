#include "commands/explain.hpp"

#include "render/parts.hpp"
#include "transcript/facts.hpp"

namespace gpuready {
namespace {

void write_other_causes(TextWriter& out, const ExplainedText& result, const Finding& cause) {
  out.paragraph({{msg::cause_is_not_settled(), Tone::strong}});
  Strings ids{cause.id};
  append(ids, result.explanation.alternatives);
  for (const auto& id : ids) {
    const Cause& entry = result.situation->knowledge.causes().at(id);
    out.line("  ", {{entry.title}, id_span(id)});
    out.line("    ", {{entry.check, Tone::faint}});
  }
  if (!result.used_this_machine) out.line("  ", {{msg::doctor_checks_there()}});
}

void write_error_code(TextWriter& out, const ErrorCode& error) {
  out.paragraph({{msg::error_code_title({.api = error.api, .number = error.number}), Tone::strong},
                 {error.names.empty() ? "" : "(" + join(error.names, ", ") + ")", Tone::faint}});
  out.line("  ", {{error.meaning}});
  if (error.sign.causes.size() > 1) out.line("  ", {{msg::causes_of_error(join(error.sign.causes, ", "))}});
}

void write_cause_entry(TextWriter& out, const Cause& cause) {
  out.paragraph({{cause.title, Tone::strong}, id_span(cause.id)});
  out.line("  ", {{cause.why}});
  if (!cause.check.empty()) out.line("  ", {{msg::check_label(), Tone::strong}, {cause.check}});
  out.line("  ", {{msg::fix_label(), Tone::strong}});
  for (const auto& step : cause.fix) out.line("    ", {{step}});
}

void write_causes_markdown(TextWriter& out, const std::vector<Cause>& causes) {
  // The tables put commands between backticks, which are Markdown's own marks for code.
  const auto with_code = [&](const Message& message) {
    Strings parts = split(out.word(message), "`");
    for (std::size_t i = 0; i < parts.size(); i += 2) parts[i] = out.markdown(parts[i]);
    return join(parts, "`");
  };
  out.append(strf("# {}\n\n{}\n", with_code(msg::causes_title()), with_code(msg::causes_introduction())));
  for (const auto& cause : causes) {
    out.append(strf("\n## {}\n\n**{}.** {}\n\n", cause.id, with_code(cause.title), with_code(cause.why)));
    if (!cause.check.empty()) out.append(strf("{} {}\n\n", with_code(msg::check_label()), with_code(cause.check)));
    for (const auto& step : cause.fix) out.append(strf("- {}\n", with_code(step)));
  }
}

}  // namespace

void write_text(TextWriter& out, const ExplainedText& result) {
  const Findings& findings = result.explanation.findings;
  const Finding* cause = cause_among(findings);
  // A command that succeeded and showed nothing amiss needs no comment.
  if (result.command_status == 0 && findings.empty()) return;
  if (result.command_status) out.line({});
  write_findings(out, *result.situation, findings);
  if (cause != nullptr && !result.explanation.alternatives.empty()) write_other_causes(out, result, *cause);
  write_unknowns(out, result.transcript.machine.unknowns);
  out.gap();
  if (!result.recognised()) {
    out.line({{msg::nothing_recognised()}});
    out.line({{msg::run_doctor_to_examine(), Tone::faint}});
  } else if (cause == nullptr) {
    out.line({{msg::text_shows_no_fault()}});
  }
  Messages sources;
  for (const auto& source : result.transcript.sources) sources.push_back(describe_source(source));
  if (result.used_this_machine) sources = {msg::this_machine_as_source()};
  if (!sources.empty()) out.line({{msg::facts_from(list_and(sources)), Tone::faint}});
  if (result.elsewhere) out.line({{msg::this_machine_left_out(*result.elsewhere), Tone::faint}});
  out.close_gap();
}

Json json_of(const ExplainedText& result) {
  const CauseTable& table = result.situation->knowledge.causes();
  const auto& [findings, alternatives] = result.explanation;
  const auto alternative_json = [&](const std::string& id) {
    return Json::object({{"id", id}, {"title", table.at(id).title}, {"check", Json::unless_empty(table.at(id).check)}});
  };
  const bool settled = cause_among(findings) == nullptr || alternatives.empty();
  return report_json({{"cause", cause_json(findings)},
                      {"recognised", result.recognised()},
                      {"findings", findings_json(*result.situation, findings)},
                      {"alternatives", Json::array(alternatives, alternative_json)},
                      {"check", settled ? Json() : Json::unless_empty(table.at(findings.front().id).check)},
                      {"facts_from", result.transcript.sources},
                      {"used_this_machine", result.used_this_machine},
                      {"command_status", result.command_status}});
}

void write_text(TextWriter& out, const CauseEntries& result) {
  if (result.shown == CauseEntries::Shown::as_markdown) {
    write_causes_markdown(out, result.causes);
  } else if (result.shown == CauseEntries::Shown::as_list) {
    for (const auto& cause : result.causes) out.line({{out.padded(cause.id, 33), Tone::strong}, {cause.title}});
  } else {
    for (const auto& error : result.errors) write_error_code(out, error);
    for (const auto& cause : result.causes) write_cause_entry(out, cause);
  }
}

Json json_of(const CauseEntries& result) {
  const auto entry_json = [](const Cause& cause) {
    return Json::object({{"id", cause.id},
                         {"title", cause.title},
                         {"why", cause.why},
                         {"check", Json::unless_empty(cause.check)},
                         {"fix", cause.fix}});
  };
  const auto error_json = [](const ErrorCode& error) {
    return Json::object({{"api", error.api},
                         {"number", error.number},
                         {"names", error.names},
                         {"meaning", error.meaning},
                         {"causes", error.sign.causes}});
  };
  return report_json({{"cause", Json()},
                      {"recognised", true},
                      {"findings", Strings()},
                      {"errors", Json::array(result.errors, error_json)},
                      {"entries", Json::array(result.causes, entry_json)}});
}

}  // namespace gpuready
