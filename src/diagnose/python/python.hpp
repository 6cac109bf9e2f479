#pragma once

#include "diagnose/diagnose.hpp"

namespace gpuready {

/// Judges a framework that is installed, or that was asked for.
Findings framework_findings(const Situation& situation, const FrameworkInfo& info, Asked asked);
Findings package_findings(const Situation& situation, const Framework& framework);
Findings library_findings(const Situation& situation, const Framework& framework);
/// `so_far` must hold the frameworks' findings. Each finding has its subject.
Findings extension_findings(const Situation& situation, const Findings& so_far);
/// A line for each extension that a table names, or that has a finding.
std::vector<LayerStatus> extension_lines(const Situation& situation, const Findings& findings);
/// Python's line, and one for each framework that is installed, has a finding or is a goal.
std::vector<LayerStatus> python_lines(const Situation& situation, const Findings& findings, const Strings& goals);
/// "PyTorch 2.6.0+cu124"
std::string title_of(const Situation& situation, const Framework& framework);

}  // namespace gpuready
