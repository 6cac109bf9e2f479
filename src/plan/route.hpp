#pragma once

#include "plan/stack.hpp"
#include "plan/system/prerequisites.hpp"

// Finds where the goals can be met: on the machine itself, in WSL or in a container.
namespace gpuready {

struct Route {
  /// Both may hold: a container in a distribution.
  bool wsl = false;
  bool container = false;
  bool needs_engine = false;
  /// The GPUs that the present driver leaves out count too.
  bool every_gpu = false;

  auto operator<=>(const Route&) const = default;
};

/// What a route has to work with, whichever versions are asked for.
struct RouteFacts {
  RouteFacts(Situation holder, const Machine* examined_guest, Route chosen);
  RouteFacts(const RouteFacts&) = delete;
  RouteFacts& operator=(const RouteFacts&) = delete;

  Route route;
  /// The machine that holds the driver.
  Situation host;
  bool needs_wsl;
  Prerequisites prerequisites;
  Machine guest;
  /// Where the software goes, or the engine for it.
  Situation target;
  /// Empty, since an image brings its own system and its own Python.
  Machine image;
  /// Where the software runs: the target, or the image.
  Situation inside;
  OfferCache offers;
};

struct RoutedSolution : Solution {
  /// Null for some conflicts.
  const RouteFacts* facts = nullptr;
  /// A GPU that the driver, which stays, does not drive.
  const Gpu* left_out = nullptr;
};

/// Solves requests for one machine, and remembers what they share. It must outlive its results.
class RouteFinder {
 public:
  /// `guest` is as for plan_setup().
  RouteFinder(const Situation& situation, const Machine* guest)
      : in_use_(situation), all_(with_every_gpu(situation)), guest_(guest) {}

  /// Returns the solution by the plainest route that has one. Throws Error if that is a container, and the requirements
  /// cannot go into an image.
  RoutedSolution find(const Request& request);
  [[nodiscard]] const Situation& situation() const { return in_use_; }
  [[nodiscard]] const Machine* guest() const { return guest_; }

 private:
  RoutedSolution choose_gpus_and_solve(const Request& request, Route route);
  RoutedSolution solve_by(const Request& request, Route route);

  Situation in_use_;
  Situation all_;
  const Machine* guest_;
  std::map<Route, RouteFacts> routes_;
};

}  // namespace gpuready
