#pragma once

#include "diagnose/diagnose.hpp"

namespace gpuready {

/// Returns the engine that would start a GPU container best, or null.
const Engine* chosen_engine(const Situation& situation);
/// If asked, also reports a machine with no engine, and one whose engine was never meant for a GPU.
Findings engine_findings(const Situation& situation, Asked asked);
/// What keeps this engine from using the CDI files that there are.
Verdict cdi_fault(const Situation& situation, const Engine& engine);
LayerStatus engines_line(const Containers& containers);

/// Inside a container: the one reason why CUDA cannot start, if the container is to blame.
Verdict container_fault(const Situation& situation);
Findings container_findings(const Situation& situation);
/// Fires if `size` is too little for a container's /dev/shm.
Verdict shared_memory_small(std::uint64_t size, Message evidence, Message advice);

}  // namespace gpuready
