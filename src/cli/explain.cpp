#include "diagnose/explain.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/entries.hpp"
#include "cli/findings.hpp"
#include "cli/input.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "probe/gpu/assumptions.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

struct ExplainReport {
  const Situation& situation;
  const Transcript& transcript;
  Explanation explanation;
  bool used_this_machine = false;
  /// What shows that the text is about another machine.
  std::string elsewhere;
  std::optional<int> command_status;

  [[nodiscard]] bool recognised() const { return !transcript.symptoms.empty() || !transcript.sources.empty(); }
};

std::string as_json(const ExplainReport& report) {
  const CauseTable& table = report.situation.knowledge.causes();
  const Finding* cause = cause_among(report.explanation.findings);
  const auto alternative = [&](const std::string& id) {
    return Json::object({{"id", id}, {"title", table.at(id).title}, {"check", Json::unless_empty(table.at(id).check)}});
  };
  const bool open = cause != nullptr && !report.explanation.alternatives.empty();
  return Json::object({{"schema", 1},
                       {"cause", cause_json(report.explanation.findings)},
                       {"recognised", report.recognised()},
                       {"findings", findings_json(report.situation, report.explanation.findings)},
                       {"alternatives", Json::array(report.explanation.alternatives, alternative)},
                       {"check", open ? Json::unless_empty(table.at(cause->id).check) : Json()},
                       {"facts_from", report.transcript.sources},
                       {"used_this_machine", report.used_this_machine},
                       {"command_status", report.command_status}})
      .str();
}

void show_alternatives(Page& page, const ExplainReport& report, const Finding& cause) {
  const CauseTable& table = report.situation.knowledge.causes();
  if (report.explanation.alternatives.empty()) return;
  page.gap();
  page.line({{"That is the likeliest cause, and the facts do not settle it. To tell them apart:", Tone::strong}});
  Strings ids{cause.id};
  append(ids, report.explanation.alternatives);
  for (const auto& id : ids) {
    page.line({{"  " + table.at(id).title}, {" [" + id + "]", Tone::faint}});
    page.line({{"    " + table.at(id).check, Tone::faint}});
  }
  if (!report.used_this_machine) page.line({{"  On the machine itself, gpuready doctor checks its set-up for you."}});
}

std::string as_text(const ExplainReport& report, bool verbose) {
  Page page(terminal_of(Stream::output));
  const Findings& findings = report.explanation.findings;
  const Finding* cause = cause_among(findings);
  show_findings(page, report.situation, findings, verbose);
  if (cause != nullptr) show_alternatives(page, report, *cause);
  show_unknowns(page, report.transcript.machine.unknowns, verbose);
  page.gap();
  if (!report.recognised()) {
    page.line({{"Nothing in this text is recognised as a fault of the GPU set-up."}});
    page.line({{"To examine the machine itself, run: gpuready doctor", Tone::faint}});
  } else if (cause == nullptr) {
    page.line(
        {{"What is recognised in this text shows no fault of the GPU set-up. Any other error in it is unexplained."}});
  }
  Strings sources = report.transcript.sources;
  if (report.used_this_machine) sources = {"this machine"};
  if (!sources.empty()) page.line({{strf("Facts are from {}.", join_and(sources)), Tone::faint}});
  if (!report.elsewhere.empty())
    page.line({{strf("This machine was left out: the text speaks of {}.", report.elsewhere), Tone::faint}});
  std::string text = page.str();
  if (text.ends_with("\n\n")) text.pop_back();
  return (report.command_status ? "\n" : "") + text;
}

Transcript watch(const Knowledge& knowledge, const Options& options, std::optional<int>& status) {
  Scanner scanner(knowledge);
  const auto take = [&](Stream stream, std::string_view bytes) {
    pass_through(options.json ? Stream::error : stream, bytes);
    scanner.feed(bytes, stream == Stream::output ? 0 : 1);
  };
  status = run_watched(options.command, take);
  if (!status) {
    const std::string message = printable(options.command.front()) + ": command not found\n";
    take(Stream::error, message);
    status = 127;
  }
  return scanner.finish();
}

/// The words may be the message itself.
Transcript from_words(const Knowledge& knowledge, const std::string& typed) {
  Scanner scanner(knowledge);
  scanner.feed(typed);
  Transcript transcript = scanner.finish();
  if (!transcript.symptoms.empty()) return transcript;
  throw Error(
      strf("\"{}\" is not a file, and not a message, an error number or a cause that gpuready knows. gpuready explain "
           "--list shows the causes",
           typed));
}

std::string foreign_home(const Transcript& transcript) {
  const FileSystem files;
  const bool none_here = !any_of(transcript.homes, [&](const std::string& home) { return files.exists(home); });
  return none_here && !transcript.homes.empty() ? transcript.homes.front() : "";
}

Outcome conclude(const ExplainReport& report, const Options& options) {
  const int status = cause_among(report.explanation.findings) == nullptr ? fine : problem_found;
  // A command that succeeded and showed nothing amiss needs no comment.
  const bool quiet = report.command_status == 0 && report.explanation.findings.empty();
  return {options.json ? as_json(report)
          : quiet      ? ""
                       : as_text(report, options.verbose),
          report.command_status.value_or(0) != 0 ? *report.command_status : status};
}

}  // namespace

Outcome explain_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  if (options.list) return list_entries(*knowledge, options);
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  const std::string typed = options.files.empty() ? "-" : join(options.files, " ");
  const FileSystem files;
  const bool is_file = typed == "-" || files.exists(files.absolute(typed));
  if (auto entry = is_file ? std::nullopt : look_up(*knowledge, typed, options)) return *entry;
  if (typed == "-" && options.command.empty() && input_is_terminal())
    write_to(Stream::error,
             strf("Paste the text, then press {} on a new line.\n", on_windows ? "Ctrl-Z and Enter" : "Ctrl-D"));

  std::optional<int> status;
  Transcript transcript = !options.command.empty() ? watch(*knowledge, options, status)
                          : is_file                ? read_transcript(*knowledge, typed)
                                                   : from_words(*knowledge, typed);
  if (options.only_failure && status == 0) transcript = {};
  if (!options.from.empty()) {
    Transcript given = read_machine(*knowledge, options.from);
    transcript.machine = std::move(given.machine);
    transcript.sources = given.sources;
  }
  const bool has_fault = any_of(transcript.symptoms, [](const Symptom& s) { return !s.harmless(); });
  std::string elsewhere;
  if (has_fault && !options.text_only && transcript.machine.from_text && options.from.empty()) {
    elsewhere = status ? "" : foreign_home(transcript);
    Machine here = elsewhere.empty() ? probe(knowledge, probe_options(options)) : Machine();
    assumptions.apply(here);
    if (elsewhere.empty()) elsewhere = other_machine_because(transcript.machine, here);
    if (elsewhere.empty()) {
      const Situation situation(*knowledge, here);
      return conclude({situation, transcript, explain(situation, transcript.symptoms, false), true, "", status},
                      options);
    }
  }
  assumptions.apply(transcript.machine);
  const Situation situation(*knowledge, transcript.machine);
  return conclude({situation, transcript, explain(situation, transcript.symptoms, true), false, elsewhere, status},
                  options);
}

}  // namespace gpuready
