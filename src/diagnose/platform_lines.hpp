#pragma once

#include <vector>

#include "diagnose/diagnose.hpp"

// The report's lines for Windows, for WSL as Windows sees it, and for container engines.
namespace gpuready {

/// A machine with no engine gets a line for that only if one was `asked` for.
std::vector<LayerStatus> platform_lines(const Situation& situation, bool asked);
LayerStatus msvc_line(const Situation& situation, const Toolkit& toolkit);

}  // namespace gpuready
