// What `setup`, `fix` and `undo` share.
#pragma once

#include "apply/run.hpp"
#include "commands/call.hpp"

namespace gpuready {

struct ConsentArgs {
  FIELDS;
  bool FIELD(yes, Option{"-y,--yes", msg::option_yes()});
  bool FIELD(dry_run, Option{"-n,--dry-run", msg::option_dry_run()});
  /// A change is made to this machine, and on its own facts.
  Strings FIELD(elsewhere, Option{"--from,--root,--os", msg::only_this_machine()}, tag::Refused{});

  /// Whether agrees() can return without throwing.
  [[nodiscard]] bool can_ask(const Call& call) const { return yes || call.front.ask; }
  /// Asks, unless --yes was given. Throws Error if there is no one to ask.
  [[nodiscard]] bool agrees(const Call& call, const Message& question = msg::go_ahead()) const;
};

/// What a command that changes the machine has come to.
enum class ChangeState { done, unchanged, planned, paused, failed, blocked, declined };
SPELLINGS(ChangeState, "done", "unchanged", "planned", "paused", "failed", "blocked", "declined");

inline int number_of_run(const std::string& run) { return leading_number(run).value_or(0); }
RunContext run_context(const Call& call, const Environment& environment);

/// Restores the environments in which a killed run was replacing packages, but for the run `except`. The journals must
/// be locked. Throws Error if it cannot.
void roll_back_interrupted_runs(const Call& call, const std::string& except = "");

}  // namespace gpuready
