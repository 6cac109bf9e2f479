#pragma once

#include "base/enums.hpp"

namespace gpuready {

/// The two kinds of NVIDIA's kernel module.
enum class ModuleFlavour { unknown, open, proprietary };
SPELLINGS(ModuleFlavour, "", "open", "proprietary")

}  // namespace gpuready
