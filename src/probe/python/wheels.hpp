#pragma once

#include <map>
#include <string>

#include "probe/context.hpp"

// NVIDIA's libraries as pip installs them: site-packages/nvidia/<directory>/lib/<library>, and bin for Windows.
namespace gpuready {

struct OwningWheel {
  std::string name;
  std::string version;
  std::string metadata_directory;
};

/// The wheels that a CUDA library's directory belongs to; none if it lies elsewhere.
std::vector<OwningWheel> wheels_owning(const Context& context, const std::string& library_path);

/// The file names, in the order of `directories`, under which wheels would hold `pattern`.
Strings wheel_copies(const Context& context, const Strings& directories, const std::string& pattern, int cuda_major);

}  // namespace gpuready
