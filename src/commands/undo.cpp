#include "commands/undo.hpp"

namespace gpuready {
namespace {

/// Returns the run that was typed, or else the last that has an effect; nothing if that is undone.
std::optional<Journal> chosen_run(const Call& call, const std::string& typed) {
  const std::vector<Journal> journals = reversed(read_journals(call.environment));
  const Journal* found = first_where(journals, [&](const Journal& one) {
    // A run that failed and was rolled back has nothing left to undo.
    const bool has_effect =
        any_of(one.steps, [](const Journal::Entry& step) { return step.state != StepState::undone; });
    return typed.empty()
               ? one.state != RunState::undone && has_effect
               : one.run == typed || parse_number(typed) == static_cast<std::uint64_t>(number_of_run(one.run));
  });
  if (found == nullptr && !typed.empty()) throw Error(msg::no_such_run(typed));
  return found == nullptr || found->state == RunState::undone ? std::nullopt : std::optional(*found);
}

/// Returns the runs that keep replaced packages: the one that was typed, or all.
std::vector<Journal> runs_to_clean(const Call& call, const std::string& typed) {
  std::vector<Journal> journals = read_journals(call.environment);
  const auto chosen = typed.empty() ? std::nullopt : chosen_run(call, typed);
  std::erase_if(journals, [&](const Journal& one) {
    return (!typed.empty() && (!chosen || chosen->run != one.run)) ||
           !any_of(one.steps, [](const Journal::Entry& step) { return step.holds_packages(); });
  });
  return journals;
}

/// Asks, and then does the work with the journals locked.
void do_with_consent(const Call& call, const ConsentArgs& consent, UndoState& result,
                     const std::function<void()>& work) {
  result.state = consent.dry_run ? ChangeState::planned : ChangeState::declined;
  if (consent.dry_run || !consent.agrees(call)) return;
  try {
    const auto lock = lock_journals(call.environment);
    work();
  } catch (const Error& error) {
    result.failures = {error.message()};
  }
  result.state = result.failures.empty() ? ChangeState::done : ChangeState::failed;
}

CleanedRuns clean_runs(const Call& call, const UndoArgs& args) {
  CleanedRuns result;
  const std::vector<Journal> journals = runs_to_clean(call, args.run);
  if (journals.empty()) return result;
  call.front.show_runs_to_clean(journals);
  do_with_consent(call, args.consent, result, [&] {
    roll_back_interrupted_runs(call);
    for (auto& journal : runs_to_clean(call, args.run)) {
      const std::uint64_t size = journal.kept();
      clean_run(run_context(call, call.environment), journal);
      result.freed_bytes += size;
    }
  });
  return result;
}

RevertedRun revert_run(const Call& call, const UndoArgs& args) {
  RevertedRun result;
  const auto shown = chosen_run(call, args.run);
  if (!shown) return result;
  result.run = shown->run;
  result.retry_command = call.line_to_type({"undo", std::to_string(number_of_run(shown->run))});
  call.front.show_run_to_undo(*shown);
  do_with_consent(call, args.consent, result, [&] {
    roll_back_interrupted_runs(call, shown->run);
    Journal journal = chosen_run(call, shown->run).value_or(*shown);  // a run may have added to it meanwhile
    if (on_windows && journal.state == RunState::unfinished) resume_at_logon("");
    const WorkerResult reverted = undo_steps(run_context(call, call.environment), journal);
    result.left = reverted.left;
    if (reverted.error) result.failures = {*reverted.error};
  });
  return result;
}

}  // namespace

UndoResult run_undo(const Call& call, const UndoArgs& args) {
  if (args.list) return RunList{read_journals(call.environment)};
  if (args.clean) return clean_runs(call, args);
  return revert_run(call, args);
}

}  // namespace gpuready
