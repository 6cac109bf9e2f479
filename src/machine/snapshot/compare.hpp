#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "machine/machine.hpp"

namespace gpuready {

/// The facts that can make a set-up work or fail, by name. What changes by the minute, such as free memory, is left
/// out.
using Traits = std::map<std::string, std::string>;
Traits traits_of(const Machine& machine);

struct Difference {
  std::string fact;
  /// Empty where the fact is absent or unknown.
  std::optional<std::string> before;
  std::optional<std::string> after;
};

/// Likeliest culprit first: the facts whose names match `suspects`, in that order, and then from the hardware up.
std::vector<Difference> changes_between(const Traits& before, const Traits& after, const Strings& suspects);

/// Drops what differs between any two machines of a fleet. What it selects, such as the toolkit, is a trait of its own.
void drop_incidentals(Traits& traits);

/// The indexes of machines with equal traits, largest group first.
std::vector<std::vector<std::size_t>> group_alike(const std::vector<Traits>& machines);

}  // namespace gpuready
