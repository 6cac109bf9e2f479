#pragma once

#include "commands/install/consent.hpp"

namespace gpuready {

struct UndoArgs {
  FIELDS;
  std::string FIELD(run, Option{"run", msg::option_undo_run()});
  bool FIELD(list, Option{"--list", msg::option_undo_list()}, tag::Excludes{"run --clean"});
  bool FIELD(clean, Option{"--clean", msg::option_clean()});
  ConsentArgs FIELD(consent);
  ViewArgs FIELD(view);
};

struct RunList {
  std::vector<Journal> journals;
};

/// What reverting a run, or cleaning runs, has come to.
struct UndoState {
  ChangeState state = ChangeState::unchanged;
  /// At most one.
  Messages failures;

  [[nodiscard]] int status() const {
    return state == ChangeState::declined || state == ChangeState::failed ? problem_found : fine;
  }
};

struct CleanedRuns : UndoState {
  std::uint64_t freed_bytes = 0;
};

struct RevertedRun : UndoState {
  /// Empty if there is nothing to undo.
  std::string run;
  /// What could not be reverted.
  Messages left;
  /// The line that goes on after a failure.
  std::string retry_command;
};

using UndoResult = std::variant<RunList, CleanedRuns, RevertedRun>;

UndoResult run_undo(const Call& call, const UndoArgs& args);

}  // namespace gpuready
