#pragma once

#include <optional>
#include <string>
#include <vector>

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
  std::string holds;
  /// From starting it with the GPU, where that was done.
  std::vector<GpuCount> counts;
  /// What the image holds, or its build installs, that could not be judged.
  std::vector<Unknown> unknowns;
};

struct WorkloadVerdict {
  /// The lines of the host that bear on it.
  std::vector<LayerStatus> layers;
  std::vector<ServiceAnswer> services;
  /// Errors first: those of the files, and then those of the host.
  Findings findings;
};

/// With `other_engine`, the GPU belongs to another machine, so an engine here counts only if it is a Docker that
/// answers.
WorkloadVerdict judge_workload(const Situation& host, const Workload& workload, bool other_engine);

/// What the image of `service` holds, against the host's GPUs and driver. Fills in `holds` and `counts`.
Findings image_findings(const Situation& host, const Service& service, ServiceAnswer& answer);

/// Whether NVIDIA_REQUIRE_CUDA lets a container start. Nothing if the facts cannot tell.
std::optional<bool> meets_requirement(const Situation& host, const std::string& requirement);

}  // namespace gpuready
