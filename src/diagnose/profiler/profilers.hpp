// Which profiler suits which GPU, and why one records nothing.
#pragma once

#include "diagnose/diagnose.hpp"
#include "diagnose/rules.hpp"
#include "machine/transcript.hpp"

namespace gpuready {

enum class Recorded { timeline, counters };

/// No Nsight Compute supports one of these GPUs.
bool needs_nvprof(const Situation& situation);
/// The newest one that can record that on these GPUs, or null.
const Profiler* choose_profiler(const Situation& situation, Recorded what);
/// Why there is none.
Finding no_profiler(const Situation& situation, Recorded what);
/// If this user is known not to get the counters.
Verdict counters_denied(const Situation& situation);
/// For a recording that has so many API calls, so many of them launches, and no kernel.
Finding no_gpu_data(std::int64_t calls, std::int64_t launches);
/// The fault that a profiler's own messages name, if they name more than its consequence.
Verdict profiler_complaint(const Knowledge& knowledge, const std::vector<Symptom>& symptoms);

/// Unless they are `asked` about, profilers are judged only if some are installed.
Findings profiler_findings(const Situation& situation, bool asked);
std::optional<LayerStatus> profiler_line(const Situation& situation, bool asked);

}  // namespace gpuready
