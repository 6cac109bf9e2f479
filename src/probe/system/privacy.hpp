#pragma once

#include "machine/snapshot/redact.hpp"
#include "probe/probe.hpp"

namespace gpuready {

/// Returns the names of the people and the host of this machine, and of the tree under `root` if one is given.
PrivateNames private_names(const Environment& environment, const Knowledge& knowledge, const std::string& root);

/// Drops the Python packages that have nothing to do with CUDA: their names tell what someone works on.
void drop_unrelated(const Knowledge& knowledge, Machine& machine);

}  // namespace gpuready
