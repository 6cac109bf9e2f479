#include "commands/undo.hpp"

#include <array>

#include "render/parts.hpp"

namespace gpuready {
namespace {

Message run_title(const Journal& journal) {
  const std::string time(after(journal.run, "-"));
  const std::string day =
      time.size() < 8 ? "" : strf("{}-{}-{}", time.substr(0, 4), time.substr(4, 2), time.substr(6, 2));
  return msg::run_title({.command = journal.purpose, .day = day, .directory = journal.directory});
}

Json journal_json(const Journal& journal) {
  const auto entry_json = [](const Journal::Entry& step) {
    return Json::object({{"summary", step.summary}, {"state", spelling_of(step.state)}});
  };
  return Json::object({{"number", number_of_run(journal.run)},
                       {"run", journal.run},
                       {"arguments", journal.arguments},
                       {"folder", journal.directory},
                       {"state", spelling_of(journal.state)},
                       {"kept_bytes", journal.kept()},
                       {"steps", Json::array(journal.steps, entry_json)}});
}

/// `done` and `unchanged` are the words for those two states.
void write_undo_state(TextWriter& out, const UndoState& result, const Message& done, const Message& unchanged) {
  write_failures(out, result.failures);
  if (result.state == ChangeState::done) {
    out.line({{done, Tone::good}});
  } else if (result.state != ChangeState::failed) {
    out.line({{result.state == ChangeState::unchanged ? unchanged : msg::nothing_was_changed()}});
  }
}

}  // namespace

void write_text(TextWriter& out, const RunList& result) {
  const std::array states{msg::run_state_unfinished(), msg::run_state_done(), msg::run_state_undone()};
  for (const auto& journal : result.journals) {
    const std::string state = out.padded(states.at(static_cast<int>(journal.state)), 10);
    out.line({{strf("{:4}  {} ", number_of_run(journal.run), state), Tone::strong},
              {run_title(journal)},
              {journal.kept() > 0 ? msg::run_keeps(format_size(journal.kept())) : Message(), Tone::faint}});
  }
  if (result.journals.empty()) out.line({{msg::no_runs()}});
}

Json json_of(const RunList& result) { return report_json({{"runs", Json::array(result.journals, journal_json)}}); }

void write_run_to_undo(TextWriter& out, const Journal& journal) {
  out.line({{msg::run_heading({.number = number_of_run(journal.run), .title = run_title(journal)}), Tone::strong}});
  out.line({{msg::steps_to_revert()}});
  Messages summaries;  // a step that was tried again is in the journal twice
  for (const auto& step : reversed(journal.steps)) {
    if (step.state != StepState::undone) add_once(summaries, step.summary);
  }
  for (const auto& summary : summaries) out.line("  - ", {{summary}});
  if (any_of(journal.steps, [](const Journal::Entry& step) { return step.administrator; }))
    out.line({{msg::system_packages_are_put_back(), Tone::faint}});
}

void write_text(TextWriter& out, const RevertedRun& result) {
  for (const auto& left : result.left)
    out.line({{msg::not_reverted_label(), Tone::warning}, {msg::with_full_stop(left)}});
  write_undo_state(out, result, msg::run_is_undone(number_of_run(result.run)), msg::nothing_to_undo());
  if (result.state == ChangeState::failed) out.line({{msg::then_run_to_retry()}, {result.retry_command, Tone::strong}});
}

Json json_of(const RevertedRun& result) {
  return report_json({{"state", spelling_of(result.state)},
                      {"run", Json::unless_empty(result.run)},
                      {"left", result.left},
                      {"failures", result.failures}});
}

void write_runs_to_clean(TextWriter& out, const std::vector<Journal>& journals) {
  out.line({{msg::runs_to_clean()}});
  for (const auto& one : journals)
    out.line(strf("{:4}  {:>9}  ", number_of_run(one.run), format_size(one.kept())), {{run_title(one)}});
}

void write_text(TextWriter& out, const CleanedRuns& result) {
  write_undo_state(out, result, msg::deleted_size(format_size(result.freed_bytes)), msg::no_packages_are_kept());
}

Json json_of(const CleanedRuns& result) {
  return report_json(
      {{"state", spelling_of(result.state)}, {"freed_bytes", result.freed_bytes}, {"failures", result.failures}});
}

}  // namespace gpuready
