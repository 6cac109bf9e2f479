#pragma once

#include "probe/context.hpp"

namespace gpuready {

std::vector<Profiler> probe_profilers(const Context& context, const std::vector<Toolkit>& toolkits);
/// Returns whether only an administrator may read the GPU's counters; nothing if the driver does not say.
std::optional<bool> probe_counters_restricted(const Context& context);

}  // namespace gpuready
