#pragma once

#include "host/environment.hpp"
#include "host/process/process.hpp"
#include "toolchain/installed.hpp"

namespace gpuready {

/// Returns nvcc's command line, which ends with `arguments`.
Strings nvcc_command(const Toolchain& toolchain, const Strings& arguments);

/// Returns a value of NVCC_PREPEND_FLAGS without the host compiler that it names.
std::string without_compiler(const std::string& flags);

/// Runs that Visual Studio's vcvarsall.bat. The output is every variable that results, as NAME=value on a line of
/// UTF-8.
ProcessResult enter_studio(const Environment& environment, const InstalledToolset& toolset,
                           std::chrono::milliseconds limit);

/// Runs nvcc, in Windows inside its Visual Studio, with its temporary files in `scratch`.
ProcessResult run_nvcc(const Environment& environment, const Toolchain& toolchain, const Strings& arguments,
                       const std::string& scratch, std::chrono::milliseconds limit);

}  // namespace gpuready
