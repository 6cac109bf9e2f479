#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "host/process/process.hpp"

namespace gpuready {

/// Where commands run: here, or inside a WSL distribution. No shell stands between.
class Site {
 public:
  /// An empty `distribution` means here.
  Site(std::string distribution, std::chrono::milliseconds limit)
      : distribution_(std::move(distribution)), limit_(limit) {}

  [[nodiscard]] ProcessResult run(const Strings& command) const;

  /// Runs the Linux gpuready here, with the arguments `question`. Throws Error if there is no such program to run.
  [[nodiscard]] ProcessResult ask(const Strings& question) const;
  /// The command that starts the Linux gpuready in the distribution. Throws Error if that does not answer.
  [[nodiscard]] Strings own_command(bool as_root) const;
  /// Asks it inside a new container, which is never pulled, has no network and is removed afterwards. None of the
  /// image's own programs is started.
  [[nodiscard]] ProcessResult ask_in_container(const std::string& client, const std::string& image,
                                               const Strings& options, const Strings& question) const;

 private:
  /// Its output is the path of the Linux gpuready, as this site sees it.
  [[nodiscard]] ProcessResult locate_program() const;

  std::string distribution_;
  std::chrono::milliseconds limit_;
};

/// Why a command failed, in a line or two of UTF-8, whether it spoke that or UTF-16.
std::string complaint_of(const ProcessResult& result);

}  // namespace gpuready
