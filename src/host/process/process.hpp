#pragma once

#include <chrono>
#include <functional>

#include "base/message.hpp"
#include "host/environment.hpp"
#include "host/system.hpp"

namespace gpuready {

/// How a child is connected to the user.
enum class ChildIo {
  /// No input and no terminal. Both outputs are returned. It dies with gpuready, and so does all that it started.
  capture,
  /// It shares the terminal. Its standard output is returned.
  capture_output,
  /// It shares the terminal. All that it prints goes to standard error.
  inherit,
  /// It shares standard input, and `on_output` gets both outputs as they come. Where gpuready's own output is a
  /// terminal it gets a pseudo-terminal, in Linux. Signals are passed on to it, and do not end gpuready.
  stream,
};

struct ProcessOptions {
  /// At the limit the child is killed, and not waited for: a process stuck inside a driver cannot die.
  std::optional<std::chrono::milliseconds> time_limit;
  ChildIo io = ChildIo::capture;
  std::function<void(Stream, std::string_view)> on_output;
  /// The child is left to finish if gpuready is killed, as a package manager must be. So is any streamed child, and in
  /// Windows any that shares the terminal.
  bool outlives = false;
};

struct ProcessResult {
  enum class End { exited, crashed, timed_out, not_started };
  static constexpr std::size_t output_limit = 16U << 20U;

  End end = End::not_started;
  int status = 0;
  /// Why it crashed or did not start; otherwise empty.
  Message reason;
  /// The start of its standard output, and of its standard error.
  std::string output;
  std::string errors;
  /// In Linux, the signal that ended it.
  int signal = 0;
  /// It did not start because there is no such program.
  bool not_found = false;

  [[nodiscard]] bool succeeded() const { return end == End::exited && status == 0; }
  /// Returns the status as a shell would give it, or nothing if there is no such program. Throws Error, naming
  /// `program`, if it could not be started for another reason.
  [[nodiscard]] std::optional<int> shell_status(const std::string& program) const;
};

/// Runs `command` with no shell, with the variables and in the directory of `environment`. A bare name is looked up on
/// its PATH. A failure to start is a result, not an exception.
ProcessResult run_process(const Environment& environment, const Strings& command, const ProcessOptions& options);

/// In Windows: asks for an administrator's consent, runs the program at the path `command[0]` in a window of its own,
/// and waits. Windows, not the caller, chooses its variables.
ProcessResult run_elevated(const Strings& command);

namespace native {
/// Each system's part of run_process(). It passes all output that it reads to `options.on_output`.
ProcessResult launch(const Environment& environment, const Strings& command, const ProcessOptions& options,
                     const std::function<bool()>& out_of_time);
}  // namespace native

}  // namespace gpuready
