#pragma once

#include <string>

#include "apply/ledger.hpp"

namespace gpuready {

/// A clone of a Python environment, in which pip downloads, builds, removes and installs while the environment itself
/// is untouched. Only when all of that has worked are the differences moved across.
class Stage {
 public:
  /// What becomes of replaced files that belong to no package. A pip that was killed leaves such files.
  enum class Strays { keep, delete_them };

  /// Asks the interpreter where its packages lie.
  explicit Stage(const std::string& interpreter);

  /// Makes the clone, unless this ledger has made it already. Reverting the ledger removes it.
  void open(Ledger& ledger) const;
  /// Moves the differences into the environment, and keeps the files that they replace.
  void commit(Ledger& ledger, Strays strays) const;

  /// The interpreter that works on the clone, and the variables that it needs for that.
  [[nodiscard]] const std::string& interpreter() const { return interpreter_; }
  [[nodiscard]] const Strings& variables() const { return variables_; }

 private:
  /// The directories that pip may change: the environment if it is writable, and the user base if Python reads that.
  Strings roots_;
  std::string interpreter_;
  Strings variables_;
  bool prefix_is_cloned_ = false;
};

}  // namespace gpuready
