#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/finding.hpp"
#include "plan/container/image.hpp"
#include "plan/fixes.hpp"

// From goals, or from findings, to everything that is to be done.
namespace gpuready {

/// One choice, and why it was made.
struct Reason {
  std::string subject;
  std::string choice;
  std::string why;
};

struct Plan {
  /// "driver", "cuda", "cudnn", "compiler" and "python", as far as they are needed.
  std::map<std::string, std::string> stack;
  std::map<std::string, std::string> packages;
  std::vector<Reason> reasons;
  /// What must change before anything may. Their cures are the first steps.
  Findings blockers;
  Steps steps;
  bool replaces_driver = false;
  /// For `fix`: the ways that were not chosen.
  std::vector<Alternative> alternatives;
  /// Why nothing fits, and the arguments of the nearest plan that does.
  std::string conflict;
  Strings nearest;

  /// From Windows: the distribution in which the steps for Linux are taken.
  std::string distribution;
  /// The Python environment, and whether the plan makes it.
  std::string environment;
  bool environment_is_new = false;
  std::optional<ImageFiles> image;
  /// What `verify` is to check at the end.
  Strings rungs;
};

/// For Windows, `guest` is the distribution that usable_distribution() names, if it has been examined.
Plan plan_setup(const Knowledge& knowledge, const Machine& machine, const Request& request,
                const Machine* guest = nullptr);

/// The steps for these findings. A step's part is its finding's id, or the framework that it fixes. `named` holds
/// the causes that the user has asked to fix.
Plan plan_fix(const Situation& situation, const Findings& findings, const Request& request, const Strings& named);

}  // namespace gpuready
