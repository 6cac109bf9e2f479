#pragma once

#include <functional>

#include "plan/setup.hpp"

// What to ask for instead, when nothing fits.
namespace gpuready {

using PlanFor = std::function<Plan(const Machine&, const Request&)>;

/// The goals at the nearest versions that fit, the goals without one of them, or the machine without its oldest GPU.
Strings nearest_that_fits(const Knowledge& knowledge, const Machine& machine, const Request& request,
                          const PlanFor& plan_for);

}  // namespace gpuready
