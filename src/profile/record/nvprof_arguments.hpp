#pragma once

#include "host/environment.hpp"

namespace gpuready {

/// Returns the gpuready command line that does what `nvprof ARGUMENTS` did. Throws Error for an option that has no
/// equivalent.
Strings from_nvprof_arguments(const Environment& environment, const Strings& arguments);

}  // namespace gpuready
