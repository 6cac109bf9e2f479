#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/process/process.hpp"

// What changing a machine needs of the system: children that share the user's terminal, and locks.
namespace gpuready {

struct Attachment {
  /// NAME=value, in place of this process's own.
  Strings variables;
  /// Its standard output is returned. Otherwise that goes to standard error, like all else that it prints.
  bool captures = false;
  /// It is left to finish if gpuready is killed: a package manager must be.
  bool outlives = false;
};

/// Runs the program at the path `command[0]` on this terminal, with no shell and no time limit.
ProcessResult run_attached(const Strings& command, const Attachment& attachment = {});
/// In Windows: asks for an administrator's consent, and waits. The child has a window of its own.
ProcessResult run_elevated(const Strings& command);

/// In Windows: no shell shares this console, so it closes when this process ends.
bool has_own_window();
/// A line from the terminal, without its end.
std::string read_line();

/// While it lives, Ctrl-C is not heeded.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

/// Held until the pointer goes, or the process does. Null if another process holds it. Throws Error if the file cannot
/// be made.
std::shared_ptr<void> try_lock(const std::string& path);
/// In Linux: waits up to ten minutes for another process to give up its record lock, the kind that apt takes.
void wait_for_lock(const std::string& path);
/// From now on, what this process makes can be read by every user, whatever its caller's umask.
void make_files_public();

/// In Linux: whether it belongs to this process's user, and no one else may write to it.
bool is_own_alone(const std::string& path);

}  // namespace gpuready
