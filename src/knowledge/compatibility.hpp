#pragma once

#include "knowledge/knowledge.hpp"

// Which code runs on which GPU under which driver. Every command that gives a verdict asks here.
namespace gpuready {

/// A driver, as far as it is known. An unknown part never rules anything out.
struct DriverLevel {
  std::optional<Version> version;
  /// The CUDA version that it reports.
  std::optional<Version> cuda;
  DriverPlatform platform = DriverPlatform::linux_kernel;
};

/// Whether a GPU can execute `target`, with a driver new enough. `toolkit` built it.
bool target_suits(const Knowledge& knowledge, const Target& target, ComputeCapability gpu,
                  const std::optional<Version>& toolkit = std::nullopt);

/// Whether the driver is known to be too old for programs built with `cuda`.
bool too_old_for_cuda(const Knowledge& knowledge, const DriverLevel& driver, const Version& cuda);
/// Whether the driver is known to be unable to compile this PTX version.
bool too_old_for_ptx(const Knowledge& knowledge, const DriverLevel& driver, const Version& ptx);
/// Returns a phrase such as "driver 525.60.13 or later"
Message driver_needed_for(const Knowledge& knowledge, const Version& cuda, DriverPlatform platform);

enum class GpuSupport { supported, driver_too_old, gpu_dropped };
GpuSupport gpu_support(const Knowledge& knowledge, const Version& driver, ComputeCapability gpu);

/// Whether a later release of the same major version may stand in for a CUDA version.
enum class CudaMatch { exact, any_minor };
/// Returns why the libraries of a CUDA version cannot serve a GPU, whatever PTX a program holds; nothing if they may.
std::optional<Message> cuda_failure(const Knowledge& knowledge, const Version& cuda, CudaMatch match,
                                    ComputeCapability gpu);
/// Returns why a framework's release fails on a GPU even if fit() finds PTX for it; nothing if no reason is known.
std::optional<Message> framework_failure(const Knowledge& knowledge, const FrameworkInfo& info, const Version& release,
                                         const std::optional<Version>& cuda, ComputeCapability gpu);
/// Whether framework_failure() has a reason. It builds no message, for the planner's inner loop.
bool framework_fails(const Knowledge& knowledge, const FrameworkInfo& info, const Version& release,
                     const std::optional<Version>& cuda, ComputeCapability gpu);

struct Fit {
  enum class Outcome { native, jit, no_code, ptx_too_new, runtime_too_new, driver_too_old_for_gpu, driver_dropped_gpu };

  Outcome outcome = Outcome::no_code;
  /// The entry that is used, or that a newer driver would use.
  std::optional<DeviceCode::Entry> entry;

  [[nodiscard]] bool runs() const { return outcome == Outcome::native || outcome == Outcome::jit; }
  /// Higher is better: native, by JIT, held back by the driver, no code.
  [[nodiscard]] int rank() const {
    if (runs()) return outcome == Outcome::native ? 3 : 2;
    return entry ? 1 : 0;
  }
};

/// Returns how `code` runs on a GPU. `cuda` is the runtime that it needs, if it needs one.
Fit fit(const Knowledge& knowledge, const DeviceCode& code, const std::optional<Version>& cuda, ComputeCapability gpu,
        const DriverLevel& driver);

}  // namespace gpuready
