#pragma once

#include <string>
#include <vector>

#include "diagnose/situation.hpp"

// How many GPUs each stop sees on the way from the hardware to CUDA.
namespace gpuready {

struct GpuCount {
  /// "Windows", "WSL", "the host", "the container" or "CUDA"
  std::string place;
  int count = 0;
};

/// Outermost first, and only those that are known. Empty for a machine that runs inside nothing.
std::vector<GpuCount> gpu_counts(const Situation& situation);
/// The same for a container that `host` has started.
std::vector<GpuCount> gpu_counts(const Situation& host, const Situation& container);
/// "Windows 5, WSL 5, CUDA 0: 5 vanish between WSL and CUDA"
std::string describe_counts(const std::vector<GpuCount>& counts);

/// CUDA starts, and has no device.
bool offers_no_gpu(const Machine& machine);

}  // namespace gpuready
