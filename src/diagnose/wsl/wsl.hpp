#pragma once

#include "diagnose/diagnose.hpp"

namespace gpuready {

/// Inside WSL: the one reason why CUDA cannot start, if WSL is to blame.
Verdict wsl_fault(const Situation& situation);
Findings wsl_findings(const Situation& situation);
LayerStatus wsl_line(const Wsl& wsl);
Finding on_windows_drive(Message summary, const std::string& directory);

/// In Windows: what keeps WSL from starting, or from getting a GPU. Unless WSL is asked for, only a machine with a
/// distribution is judged.
Findings wsl_host_findings(const Situation& situation, Asked asked);
LayerStatus distributions_line(const WslInstall& wsl);

// These rules hold both inside WSL and in Windows.
Verdict windows_too_old(const Situation& situation);
Verdict gpu_switched_off(const Situation& situation);
Verdict not_passed_to_wsl(const Situation& situation, const std::vector<Gpu>& gpus,
                          const std::optional<Version>& driver);
Findings wsl_settings_findings(const Situation& situation);
/// Whether not_passed_to_wsl() made this finding because WSL can take none of the GPUs.
bool is_no_gpu_for_wsl(const Finding& finding);

}  // namespace gpuready
