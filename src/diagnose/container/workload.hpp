#pragma once

#include "diagnose/diagnose.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "machine/container/workload.hpp"

namespace gpuready {

/// Either answer is empty if the facts cannot tell.
struct ServiceAnswer {
  std::string name;
  std::string image;
  /// Its file asks for the GPU in a way that the engine honours. A Dockerfile or an image leaves that open.
  std::optional<bool> gets_gpu;
  std::optional<bool> can_use_gpu;
  /// What the image is known to hold: "CUDA 12.4, PyTorch 2.6.0".
  Message holds;
  /// The image holds a framework whose data loader needs shared memory.
  bool uses_shared_memory = false;
  /// From starting the container with the GPU, where that was done.
  std::vector<GpuCount> counts;
  /// What the image holds, or its build installs, that could not be judged.
  std::vector<Unknown> unknowns;
};

struct WorkloadVerdict {
  /// The lines of the host that affect the workload.
  std::vector<LayerStatus> layers;
  std::vector<ServiceAnswer> services;
  /// Errors first: those of the files, and then those of the host.
  Findings findings;
};

/// If the GPUs are another machine's, an engine here counts only if it is a Docker that answers.
enum class GpusOf { this_machine, another_machine };
WorkloadVerdict judge_workload(const Situation& host, const Workload& workload, GpusOf gpus);

}  // namespace gpuready
