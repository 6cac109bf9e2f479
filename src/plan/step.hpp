#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "changes/change.hpp"

namespace gpuready {

struct Step {
  using Kind = StepKind;
  enum class Where { linux_system, windows };

  std::string summary;
  Kind kind = Kind::manual;
  /// An argument list, never a string for a shell. For an edit of a variable, `export` or `unset` with its argument.
  Strings command;
  bool admin = false;
  bool reboot = false;
  Where where = Where::linux_system;
  /// What `setup` and `fix` carry out. A step without one is left to a person.
  std::optional<Change> change;
  /// It only informs, and no later step waits for it.
  bool advisory = false;
  /// What it changes is an image.
  bool in_image = false;
  /// The part of the stack that it installs, so that a run cut short in the middle of one can do that part again.
  std::string part;
  /// The bytes that it takes on disk, roughly.
  std::uint64_t size = 0;

  [[nodiscard]] bool does(Verb verb) const { return change && change->verb == verb; }
  bool operator==(const Step&) const = default;
};

using Steps = std::vector<Step>;

std::string_view name_of(Step::Kind kind);

Step automatic(std::string summary, Verb verb, Strings arguments = {});
Step manual(std::string instruction);
Step advice(std::string text);
/// Commands for a person to type.
Step as_user(std::string summary, Strings command);
Step as_admin(std::string summary, Strings command);
Step reboot();
Step log_in_again();
/// The same step, to be taken in Windows.
Step in_windows(Step step);
Step sized(Step step, std::uint64_t bytes);
Steps as_part(Steps steps, const std::string& part);

/// The line to type, quoted for a POSIX shell or in Windows for PowerShell; for a step without one, its summary.
std::string to_type(const Step& step, bool administrator);

}  // namespace gpuready
