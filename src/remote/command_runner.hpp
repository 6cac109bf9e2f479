#pragma once

#include <chrono>

#include "host/process/process.hpp"

namespace gpuready {

/// Runs commands here, or inside a WSL distribution, with a time limit and no shell.
class CommandRunner {
 public:
  enum class User { usual, root };

  /// An empty `distribution` means here.
  CommandRunner(Environment environment, std::string distribution, std::chrono::milliseconds limit)
      : environment_(std::move(environment)), distribution_(std::move(distribution)), limit_(limit) {}

  [[nodiscard]] ProcessResult run(const Strings& command) const;

  /// Runs the Linux gpuready. Throws Error if there is no such program.
  [[nodiscard]] ProcessResult run_gpuready(const Strings& arguments) const;
  /// Runs the Linux gpuready inside a new container, which is never pulled, has no network and is removed afterwards.
  /// None of the image's own programs is started.
  [[nodiscard]] ProcessResult run_gpuready_in_container(const std::string& client, const std::string& image,
                                                        const Strings& options, const Strings& arguments) const;
  /// Returns the command that starts the Linux gpuready in the distribution. Throws Error if that does not start.
  [[nodiscard]] Strings gpuready_command(User user) const;

 private:
  /// The result's output is the path of the Linux gpuready, as the commands see it.
  [[nodiscard]] ProcessResult locate_gpuready() const;

  Environment environment_;
  std::string distribution_;
  std::chrono::milliseconds limit_;
};

/// Returns why a command failed, in a line or two.
Message describe_failure(const ProcessResult& result);

/// Returns what wsl.exe printed as UTF-8. Its own lines are UTF-16LE, unless it is new enough to heed WSL_UTF8. What
/// the command inside printed follows them, and is not changed.
std::string decode_wsl_output(std::string_view bytes);

}  // namespace gpuready
