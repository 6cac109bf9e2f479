#pragma once

#include "diagnose/finding.hpp"
#include "profile/summary.hpp"

namespace gpuready {

/// Returns why a recording holds no kernel, or nothing if it has one or needs none.
std::optional<Finding> empty_trace(const Knowledge& knowledge, const Summary& summary);

/// Returns notes on what costs time. Their ids are not causes: nothing is wrong with the machine.
Findings speed_notes(const Knowledge& knowledge, const Summary& summary);

}  // namespace gpuready
