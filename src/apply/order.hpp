#pragma once

#include "plan/step.hpp"

// The order in which a run takes its steps, so that installed Python and conda packages are replaced last of all.
namespace gpuready {

/// All the steps that pip, or conda, takes in one environment. They happen together or not at all.
struct PackageBatch {
  Steps steps;
  /// It is fetched after the other steps: its packages may be compiled with a toolkit that this run installs, or its
  /// environment is yet to be made in WSL.
  bool fetched_late = false;

  [[nodiscard]] bool uses_conda() const { return steps.front().does<change::CondaInstall>(); }
  /// Returns one change for each step of pip's. conda gets all of its packages in one.
  [[nodiscard]] std::vector<Change> changes() const;
};

/// Whether a WSL distribution can be worked in only after this step.
bool prepares_distribution(const Step& step);

/// Returns the batches among these steps, pip's first. Those of a WSL distribution that is not ready yet are left out.
std::vector<PackageBatch> package_batches(const Steps& steps);

/// Moves each batch's steps together, behind every step that does not depend on them.
Steps with_batches_last(const Steps& steps, const std::vector<PackageBatch>& batches);

}  // namespace gpuready
