#pragma once

#include <memory>

#include "apply/worker.hpp"

namespace gpuready {

enum class RunState { unfinished, done, undone };
SPELLINGS(RunState, "unfinished", "done", "undone");
enum class StepState { begun, done, failed, undone };
SPELLINGS(StepState, "begun", "done", "failed", "undone");

/// One run of `setup` or `fix`: which steps it took, and how far each came. Nothing in it is ever run. To go on, a run
/// is planned anew from the facts, and takes from here only the names of the parts that it had begun.
struct Journal {
  struct Entry {
    FIELDS;
    Message FIELD(summary);
    bool FIELD(administrator);
    std::string FIELD(distribution);
    StepState FIELD(state);
    /// It is reverted if it does not get done, also by the next run after a kill.
    bool FIELD(rolls_back);
    /// The bytes of the replaced packages that are kept for undo.
    std::uint64_t FIELD(kept);

    [[nodiscard]] RunAs run_as() const { return {administrator, distribution}; }
    /// Whether `undo --clean` has work here: files are kept, or the step has been neither finished nor rolled back.
    [[nodiscard]] bool holds_packages() const {
      return state == StepState::done ? kept > 0 : rolls_back && state != StepState::undone;
    }
  };

  FIELDS;
  std::string run;
  /// The command with its goals, the whole command line, and the directory in which that was typed.
  std::string FIELD(purpose);
  Strings FIELD(arguments);
  std::string FIELD(directory, StoredAs{"folder"});
  RunState FIELD(state);
  Strings FIELD(unfinished_parts);
  /// A step's number is its place here, from 1.
  std::vector<Entry> FIELD(steps);

  [[nodiscard]] std::uint64_t kept() const;
  void save(const Environment& environment) const;
};

/// Returns this user's journals, oldest first. Throws Error for one that cannot be read.
std::vector<Journal> read_journals(const Environment& environment);
/// Returns the unfinished run with this purpose in the working directory, or else a new one, which is not saved yet.
Journal journal_for(const Environment& environment, const std::string& purpose, const Strings& arguments);
/// Keeps this user's other runs out for as long as the result is held. Throws Error if one is at work.
std::shared_ptr<void> lock_journals(const Environment& environment);
/// In Windows: has the next logon open a window with `gpuready COMMAND --resume`. An empty command calls that off.
void resume_at_logon(const std::string& command);

}  // namespace gpuready
