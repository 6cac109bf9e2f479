#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/toolkit/toolkit_fit.hpp"
#include "host/process/process.hpp"

namespace gpuready {

/// A toolkit, a host compiler that it accepts, and what to compile for. It points into the machine's facts.
struct Toolchain {
  const Toolkit* toolkit = nullptr;
  /// For -ccbin. Empty if nvcc's own choice will do.
  std::string gcc;
  /// The Visual Studio to enter first. Empty if the cl.exe on PATH will do.
  std::optional<InstalledToolset> toolset;
  std::vector<ComputeCapability> targets;

  /// "CUDA 12.9 with GCC 12, for sm_61 and sm_89"
  [[nodiscard]] std::string str() const;
  /// nvcc's command line, which ends with `arguments`.
  [[nodiscard]] Strings command(const Strings& arguments) const;
};

/// The user's own toolkit if it suits the GPUs and the driver and has a host compiler, else the newest that does.
std::optional<Toolchain> choose_toolchain(const Situation& situation);

/// A value of NVCC_PREPEND_FLAGS, less the host compiler that it names.
std::string without_compiler(const std::string& flags);

/// Enters that Visual Studio. Its output is every variable that results, as NAME=value on a line of UTF-8.
ProcessResult enter_studio(const InstalledToolset& toolset, std::chrono::milliseconds limit);

/// Runs nvcc, in Windows inside its Visual Studio, with its temporary files in `scratch`.
ProcessResult run_nvcc(const Toolchain& toolchain, const Strings& arguments, const std::string& scratch,
                       std::chrono::milliseconds limit);

}  // namespace gpuready
