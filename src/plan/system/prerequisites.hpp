#pragma once

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"
#include "plan/request.hpp"
#include "plan/step.hpp"

namespace gpuready {

/// What a stack stands on, as it is before any change.
struct Groundwork {
  Findings blockers;
  /// The cures for the faults that a new driver would not mend, and for those that it would.
  Steps repairs;
  Steps driver_repairs;
  bool driver_may_stay = true;
};

/// The GPUs that a plan must serve: also those that the present driver does not, if another serves them all.
Situation with_every_gpu(const Situation& situation);
/// The GPUs and their driver. `for_wsl` adds what Windows must offer for that.
Groundwork examine_ground(const Situation& situation, const Request& request, bool for_wsl);
/// From a Windows with a driver to WSL 2, and with `needs_distribution` to one that has a user and systemd.
Steps wsl_steps(const Situation& windows, const Request& request, bool needs_distribution);
/// To an engine that gives containers the GPU.
Steps engine_steps(const Situation& situation, const Request& request);
/// The Docker Desktop of this Windows, if it can serve. Otherwise null.
const Engine* usable_desktop(const Machine& machine);
/// A blocker if the steps need more room than there is.
std::optional<Finding> too_little_room(const Machine& machine, const Steps& steps);

}  // namespace gpuready
