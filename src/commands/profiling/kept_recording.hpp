#pragma once

#include "commands/files/outputs.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// Brings the files of one `profile` run from the temporary directory to the user's. None is ever discarded.
class KeptRecording {
 public:
  /// `typed` is the value of -o. If it is empty, the files are called profile-1, profile-2 and so on.
  KeptRecording(const Call& call, Outputs& outputs, const std::string& typed);

  /// Throws Error unless all that these profilers may leave can be kept. Either may be null.
  void reserve(const Profiler* timeline, const Profiler* counters);
  /// Copies files whose paths start with `base`, and returns the names of the copies. One that cannot go where it
  /// should goes to a new directory beside its own, with a warning.
  Strings keep(const Strings& files, const std::string& base);
  /// Whether a file has gone to such a directory.
  [[nodiscard]] bool misplaced() const { return misplaced_; }

 private:
  [[nodiscard]] std::string unused_name() const;
  void reserve_files(Outputs& outputs, const std::string& name) const;
  std::string keep_one(const std::string& file, const std::string& ending);

  const Call& call_;
  Outputs& outputs_;
  /// Without an ending. A default name is chosen only when the first file is kept, since runs may overlap.
  std::string name_;
  bool typed_;
  Strings endings_;
  bool started_ = false;
  bool misplaced_ = false;
};

}  // namespace gpuready
