#pragma once

#include "diagnose/diagnose.hpp"
#include "machine/transcript.hpp"

// Which profiler suits which GPU, and why one records nothing.
namespace gpuready {

enum class Recorded { timeline, counters };

/// Whether one of the GPUs is too old for every Nsight Compute.
bool needs_nvprof(const Situation& situation);
/// Returns the newest profiler that can record `what` on these GPUs, or null.
const Profiler* choose_profiler(const Situation& situation, Recorded what);
/// Says why choose_profiler() found none.
Finding no_profiler(const Situation& situation, Recorded what);
/// Fires if this user is known not to get the GPU's counters.
Verdict counters_denied(const Situation& situation);
/// For a recording that has so many API calls, so many of them launches, and no kernel.
Finding no_gpu_data(std::int64_t calls, std::int64_t launches);
/// Returns the fault that a profiler's own messages name, if they name more than its consequence.
Verdict profiler_complaint(const Knowledge& knowledge, const std::vector<Symptom>& symptoms);

/// Unless they are asked about, profilers are judged only if some are installed.
Findings profiler_findings(const Situation& situation, Asked asked);
std::optional<LayerStatus> profiler_line(const Situation& situation, Asked asked);

}  // namespace gpuready
