#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/windows/registry.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {

Strings windows_toolkit_roots(const Context& context) {
  Strings roots = context.files.glob(context.windows_directory("ProgramFiles"), "NVIDIA GPU Computing Toolkit/CUDA/v*");
  Strings variables{"CUDA_PATH", "CUDA_HOME"};
  for (const auto& release : context.knowledge().cuda.releases())
    variables.push_back(strf("CUDA_PATH_V{}_{}", release.version.major_part(), release.version.minor_part()));
  for (const auto& variable : variables) roots.push_back(context.windows_directory(variable));
  if (const std::string conda = context.windows_directory("CONDA_PREFIX"); !conda.empty())
    roots.push_back(conda + "/Library");
  if (context.files.is_live()) {
    for (const auto& key : RegistryKey("HKLM/SOFTWARE/NVIDIA Corporation/GPU Computing Toolkit/CUDA").children())
      roots.push_back(from_windows_path(key.text("InstallDir")));
  }
  std::erase(roots, "");
  return roots;
}

Strings toolkit_dll_directories(const Context& context, const std::string& root) {
  Strings directories;
  for (const char* place : {"bin", "bin/x64", "bin/x86_64"}) append(directories, context.files.glob(root, place));
  return directories;
}

}  // namespace gpuready
