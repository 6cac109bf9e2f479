#pragma once

#include "probe/context.hpp"

namespace gpuready {

void describe_windows_system(const Context& context, System& system);
/// Leaves out `outside_ascii` and `visual_studios`. What the registry holds is unknown under a root.
Windows probe_windows(const Context& context);
/// Each returns the member of Windows that has its name.
Strings cuda_on_machine_path(const Context& context);
Strings paths_outside_ascii(const Context& context, const std::optional<Python>& python);

}  // namespace gpuready
