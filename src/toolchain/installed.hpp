#pragma once

#include "diagnose/toolkit/toolkit_fit.hpp"

// Chooses among the installed toolkits and host compilers.
namespace gpuready {

/// A toolkit, a host compiler that it accepts, and what to compile for. It points into the machine's facts.
struct Toolchain {
  const Toolkit* toolkit = nullptr;
  /// For -ccbin. Empty if nvcc's own choice will do.
  std::string gcc;
  /// The Visual Studio to enter first. Empty if the cl.exe on PATH will do.
  std::optional<InstalledToolset> toolset;
  std::vector<ComputeCapability> targets;

  /// "GCC 12.3", "g++-12" or "MSVC 14.39"
  [[nodiscard]] std::string compiler() const;
  /// "CUDA 12.9 with GCC 12.3, for sm_61 and sm_89"
  [[nodiscard]] Message describe() const;
};

/// Returns the user's own toolkit if it suits the GPUs and the driver and has a host compiler, or else the newest that
/// does.
std::optional<Toolchain> choose_toolchain(const Situation& situation);
/// Returns cmd's call of vcvarsall.bat that sets a shell up for this toolset.
Strings vcvars_call(const InstalledToolset& chosen);

}  // namespace gpuready
