#pragma once

#include <functional>
#include <string>

// Runs gpuready's own kernel source on the CPU.
namespace standin {

struct Kernel {
  /// A letter for each parameter: p for a pointer, u for 32 bits of integer, f for a float.
  std::string parameters;
  /// Takes the packed arguments.
  std::function<void(const char*)> call;
};

/// Null if there is none of that name.
const Kernel* find_kernel(const std::string& name);

/// One block after another, each thread a fiber that runs up to the next barrier. False if the threads of a block do
/// not all reach the same number of barriers.
bool run_grid(const Kernel& kernel, const char* arguments, unsigned columns, unsigned rows);

}  // namespace standin
