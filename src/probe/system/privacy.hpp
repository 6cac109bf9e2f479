#pragma once

#include <string>

#include "knowledge/knowledge.hpp"
#include "machine/snapshot/redact.hpp"

namespace gpuready {

/// The people and host names of this machine, and of the tree under `root` if one is given.
PrivateNames private_names(const std::string& root);

/// Drops the Python packages that have nothing to do with CUDA: their names tell what someone works on.
void drop_unrelated(const Knowledge& knowledge, Machine& machine);

}  // namespace gpuready
