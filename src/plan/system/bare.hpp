#pragma once

#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// Returns a fresh install of `id`, such as ubuntu-24.04, with no driver and with its GPUs unknown. Throws Error for
/// an unknown id.
Machine bare_system(const Knowledge& knowledge, const std::string& id);
/// Returns the distribution that a plan would add to this Windows.
Machine bare_guest(const Knowledge& knowledge, const Machine& windows);
/// Returns the name of that distribution's user.
std::string guest_user(const Machine& windows);
/// Returns the distribution to work in: the default one under WSL 2, or else any under WSL 2. Null if there is none.
const WslDistribution* usable_distribution(const Machine& windows);
/// Returns the machine's workplace, or else what can be assumed.
Workplace workplace_of(const Machine& machine);

}  // namespace gpuready
