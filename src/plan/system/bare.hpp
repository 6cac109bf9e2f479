#pragma once

#include <string>

#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// A fresh install of `id`, such as ubuntu-24.04, with no driver and with its GPUs unknown. Throws Error for another
/// id.
Machine bare_system(const Knowledge& knowledge, const std::string& id);
/// The distribution that a plan would add to this Windows.
Machine bare_guest(const Knowledge& knowledge, const Machine& windows);
/// The name of its user.
std::string guest_user(const Machine& windows);
/// The machine's own, or else what can be assumed.
Workplace workplace_of(const Machine& machine);

}  // namespace gpuready
