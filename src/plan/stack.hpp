#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/python/environment.hpp"
#include "toolchain/choice.hpp"

namespace gpuready {

struct FrameworkChoice {
  const FrameworkInfo* info = nullptr;
  /// Its `build` is null for one that is kept and that the tables lack.
  BuildChoice choice;
  Version cuda;
  const Framework* kept = nullptr;
  /// Those among the goals that are still to be installed, as pip is told.
  Strings companions;

  [[nodiscard]] const FrameworkBuild& build() const { return *choice.build; }
  /// The cuDNN that comes with it; nothing if none does.
  [[nodiscard]] std::optional<Version> own_cudnn() const;
};

/// Versions that work together.
struct Stack {
  /// Empty if the installed driver stays.
  std::optional<DriverChoice> new_driver;
  DriverLevel driver;
  std::optional<ToolkitChoice> toolkit;
  std::optional<CudnnChoice> cudnn;
  std::optional<PythonChoice> python;
  std::vector<FrameworkChoice> frameworks;
};

struct Solution {
  std::optional<Stack> stack;
  /// Why there is none.
  std::string conflict;
};

/// Keeps what works, and then prefers the newest. `host` is the machine that holds the driver, and `keeps_driver` says
/// that the installed one may stay.
Solution solve(const Situation& situation, const Situation& host, const Request& request, bool keeps_driver,
               bool in_image);
/// The frameworks among the goals, PyTorch first.
std::vector<const FrameworkInfo*> frameworks_of(const Knowledge& knowledge, const Request& request);
/// Those of the further requirements and files that `python` is not known to meet, as pip's arguments.
Strings unmet_extras(const Request& request, const Python* python);

}  // namespace gpuready
