#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/files/scratch_directory.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// The variable, as NAME=value, under which a child sees only these GPUs. They are given by CUDA's numbers here.
std::string only_visible(const Machine& machine, const std::vector<int>& gpus);

struct PythonCall {
  Strings command;
  Strings variables;
};

/// Writes the embedded Python programs into `directory`, and returns the call that runs `script` with a framework, on
/// one GPU or with none on the CPU.
PythonCall python_call(const Machine& machine, const ScratchDirectory& directory, const std::string& script,
                       const std::string& framework, std::optional<int> gpu);

}  // namespace gpuready
