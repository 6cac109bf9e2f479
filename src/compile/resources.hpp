#pragma once

#include "knowledge/build.hpp"

namespace gpuready {

/// What one kernel takes on one architecture.
struct KernelResources {
  /// Mangled.
  std::string name;
  ComputeCapability target;
  KernelNeeds needs;
  /// Bytes for each thread.
  int stack = 0;
  int spill_stores = 0;
  int spill_loads = 0;
  /// The largest block that __launch_bounds__ allows the kernel.
  std::optional<int> most_threads;
};

struct CompilerOutput {
  std::vector<KernelResources> kernels;
  /// The compiler's other lines: warnings and errors.
  Strings messages;
};

/// Returns the launch bounds in a PTX file, which ptxas does not print, as lines to be added to its output.
std::string launch_bounds_in(std::string_view ptx);

/// Reads what `nvcc --resource-usage` prints. With `keeps_all` the lines about resources are among the messages too.
CompilerOutput read_compiler_output(std::string_view text, bool keeps_all = false);

}  // namespace gpuready
