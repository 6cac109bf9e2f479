#pragma once

#include "diagnose/situation.hpp"
#include "machine/inspection.hpp"

namespace gpuready {

/// The verdict on one inspected file.
struct RunVerdict {
  enum class How { not_at_all, native, jit };
  friend SPELLINGS(How, "", "native", "jit");
  struct OnGpu {
    Gpu gpu;
    /// Empty if the GPU's architecture is unknown.
    std::optional<bool> runs;
    How how = How::not_at_all;
    Message reason;
    /// In a wheel or a directory that runs: the files with device code, none of which this GPU can use.
    Strings left_out;
  };

  /// The oldest CUDA version that the file can have been built with.
  std::optional<Version> cuda;
  /// "driver 525.60.13 or later"; empty if the file does not tell.
  Message driver_needed;
  std::vector<OnGpu> gpus;
  /// Empty with no device code, or no GPU known.
  std::optional<bool> runs;
  /// The libraries that keep it from loading. The driver's are not among them: they come with the machine.
  Strings broken_libraries;

  [[nodiscard]] bool fine() const { return runs != false && broken_libraries.empty(); }
};

RunVerdict judge_file(const Situation& situation, const Inspection& inspection);

}  // namespace gpuready
