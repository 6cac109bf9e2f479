#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apply/worker.hpp"

namespace gpuready {

/// One run of `setup` or `fix`: which steps it took, and how far each came. Nothing in it is ever run. To go on, a run
/// is planned anew from the facts, and takes from here only the names of the parts that it had begun.
struct Journal {
  struct Entry {
    std::string summary;
    Hands hands;
    /// "begun", "done", "failed" or "undone"
    std::string state;
    /// It is reverted if it does not get done, also by the next run after a kill.
    bool rolls_back = false;
    /// The bytes of the replaced packages that are kept for undo.
    std::uint64_t kept = 0;

    /// Whether `undo --clean` has work here: files are kept, or the step has been neither finished nor rolled back.
    [[nodiscard]] bool holds_packages() const { return state == "done" ? kept > 0 : rolls_back && state != "undone"; }
  };

  std::string run;
  /// The command with its goals, the whole command line, and the directory in which that was typed.
  std::string purpose;
  Strings arguments;
  std::string directory;
  /// "unfinished", "done" or "undone"
  std::string state = "unfinished";
  Strings unfinished_parts;
  /// A step's number is its place here, from 1.
  std::vector<Entry> steps;

  [[nodiscard]] std::uint64_t kept() const;
  void save() const;
};

/// This user's, oldest first. Throws Error for one that cannot be read.
std::vector<Journal> read_journals();
/// The unfinished run with this purpose in this directory, or else a new one, which is not saved yet.
Journal journal_for(const std::string& purpose, const Strings& arguments);
/// Keeps this user's other runs out for as long as it is held. Throws Error if one is at work.
std::shared_ptr<void> lock_journals();
/// In Windows: has the next logon open a window with `gpuready COMMAND --resume`. An empty command calls that off.
void resume_at_logon(const std::string& command);

}  // namespace gpuready
