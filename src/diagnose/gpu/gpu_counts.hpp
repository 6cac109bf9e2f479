#pragma once

#include "diagnose/diagnose.hpp"

// How many GPUs are seen at each level between the hardware and CUDA.
namespace gpuready {

struct GpuCount {
  /// The first three are those of Host::Kind.
  enum class Place { windows, wsl, host, container, cuda };
  friend SPELLINGS(Place, "Windows", "WSL", "the host", "the container", "CUDA");
  Place place = Place::host;
  int count = 0;
};

/// Returns the counts that are known, outermost first. Empty for a machine that is neither WSL nor a container.
std::vector<GpuCount> gpu_counts(const Situation& situation);
/// Returns the counts for a container that `host` has started.
std::vector<GpuCount> gpu_counts(const Situation& host, const Situation& container);
/// "Windows 5, WSL 5, CUDA 0: 5 are lost between WSL and CUDA"
Message describe_counts(const std::vector<GpuCount>& counts);
LayerStatus gpu_count_line(const std::vector<GpuCount>& counts);

/// Whether CUDA starts, and has no device.
bool offers_no_gpu(const Machine& machine);

}  // namespace gpuready
