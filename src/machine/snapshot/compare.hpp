#pragma once

#include <map>

#include "machine/machine.hpp"

namespace gpuready {

/// The facts that can make a set-up work or fail, by name. What changes by the minute, such as free memory, is left
/// out.
using Traits = std::map<std::string, Message>;
Traits traits_of(const Machine& machine);

struct Difference {
  std::string fact;
  /// Empty where the fact is absent or unknown.
  std::optional<Message> before;
  std::optional<Message> after;
};

/// Returns the differences, likeliest cause first: the facts whose names match `suspects`, in that order, and then from
/// the hardware up.
std::vector<Difference> changes_between(const Traits& before, const Traits& after, const Strings& suspects);

/// Drops the traits that differ between any two machines of a fleet, such as PATH. The toolkit that PATH selects stays.
void drop_incidentals(Traits& traits);

/// The indexes of machines with equal traits, largest group first.
std::vector<std::vector<std::size_t>> group_alike(const std::vector<Traits>& machines);

}  // namespace gpuready
