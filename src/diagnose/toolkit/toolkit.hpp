#pragma once

#include "diagnose/diagnose.hpp"

namespace gpuready {

Findings toolkit_findings(const Situation& situation, Asked asked);
LayerStatus toolkit_line(const Machine& machine);

Findings compiler_findings(const Situation& situation, const Toolkit& toolkit);
LayerStatus compiler_line(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler);
Findings msvc_findings(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler);

Findings system_cudnn_findings(const Situation& situation, Asked asked);
/// `framework` is null for the system's copy.
Verdict judge_cudnn(const Situation& situation, const Cudnn& cudnn, const Framework* framework);
LayerStatus cudnn_line(const Situation& situation);

}  // namespace gpuready
