#pragma once

#include "probe/context.hpp"

namespace gpuready {

/// Reads the system's packages too, if `options` asks for software or engines.
System probe_system(const Context& context, const ProbeOptions& options);

}  // namespace gpuready
