#pragma once

#include <chrono>
#include <string>

#include "base/text.hpp"

namespace gpuready {

struct ProcessResult {
  enum class End { exited, crashed, timed_out, not_started };
  static constexpr std::size_t output_limit = 16U << 20U;

  End end = End::not_started;
  int status = 0;
  /// Why it crashed or did not start.
  std::string reason;
  /// The start of its standard output, and of its standard error.
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return end == End::exited && status == 0; }
};

/// Runs the program at the path `command[0]`, with no shell and no input. At the time limit it and its children are
/// killed, and not waited for: a process stuck inside a driver cannot die.
/// `variables` are NAME=value, and replace this process's own of those names.
ProcessResult run_process(const Strings& command, std::chrono::milliseconds limit, const Strings& variables = {});

/// From now on Ctrl-C and a request to terminate do not end this process. They end each run_process() as its time
/// limit would.
void catch_interrupts();
bool interrupt_was_caught();

/// This process's variables, with those changes.
Strings environment_with(const Strings& variables);

}  // namespace gpuready
