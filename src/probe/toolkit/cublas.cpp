#include "base/list.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {

std::string probe_cublas(const Context& context, const std::optional<Version>& cuda) {
  const CudaTable& table = context.knowledge().cuda;
  const CudaLibrary* cublas = table.library("libcublas");
  const bool windows = context.files.is_windows();
  std::vector<Version> versions;
  for (const auto& release : table.releases()) versions.insert(versions.begin(), release.version);
  if (cuda) versions.insert(versions.begin(), *cuda);
  Strings names;
  for (const auto& version : versions) {
    if (const auto name = cublas == nullptr ? std::nullopt : windows ? cublas->dll(version) : cublas->soname(version))
      add_once(names, *name);
  }
  const ProcessImage process(context.libraries, "", context.platform);
  for (const auto& name : names) {
    const auto path =
        windows ? DllProcess(context, "").load(name, DllProcess::Search::standard).library.path : process.locate(name);
    if (path) return *path;
  }
  return "";
}

}  // namespace gpuready
