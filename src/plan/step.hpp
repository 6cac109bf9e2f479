#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace gpuready {

struct Step {
  enum class Kind { command, download, edit, manual };
  enum class Where { linux_system, windows };

  std::string summary;
  Kind kind = Kind::manual;
  /// An argument list, never a string for a shell. For an edit of a variable, `export` or `unset` with its argument.
  Strings command;
  bool admin = false;
  bool reboot = false;
  Where where = Where::linux_system;
  /// For an `export`: the variable's present value is to follow the new one.
  bool prepends = false;

  bool operator==(const Step&) const = default;
};

using Steps = std::vector<Step>;

std::string_view name_of(Step::Kind kind);

Step manual(std::string instruction);
Step as_user(std::string summary, Strings command);
Step as_admin(std::string summary, Strings command);
Step reboot();
/// The same step, to be taken in Windows.
Step in_windows(Step step);

/// The line to type, quoted for a POSIX shell or in Windows for PowerShell; for a manual step, its instruction.
std::string to_type(const Step& step, bool administrator);

}  // namespace gpuready
