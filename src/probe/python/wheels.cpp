#include "probe/python/wheels.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"

namespace gpuready {

std::vector<OwningWheel> wheels_owning(const Context& context, const std::string& library_path) {
  const CudaLibrary* library = context.knowledge().cuda.library(library_path);
  const std::string component = parent_path(parent_path(replace_all(library_path, "/bin/x86_64/", "/bin/")));
  std::vector<OwningWheel> wheels;
  if (library == nullptr || file_name(parent_path(component)) != "nvidia") return wheels;
  const bool own_directory = file_name(component) == library->directory;
  const std::string pattern = replace_all(library->wheel, "-", "_") + (own_directory ? "_cu*" : "-*") + ".dist-info";
  for (const auto& directory : context.files.glob(parent_path(parent_path(component)), pattern)) {
    const std::string stem(before(file_name(directory), ".dist-info"));
    wheels.push_back({normal_package_name(before(stem, "-")), std::string(after(stem, "-")), directory});
  }
  return wheels;
}

Strings wheel_copies(const Context& context, const Strings& directories, const std::string& pattern, int cuda_major) {
  const CudaLibrary* library = context.knowledge().cuda.library(pattern);
  Strings paths;
  if (library == nullptr) return paths;
  for (const auto& directory : directories) {
    for (const auto& place : {"nvidia/" + library->directory, strf("nvidia/cu{}", cuda_major), library->directory}) {
      for (const auto& inner : lower(pattern).ends_with(".dll") ? Strings{"bin", "bin/x86_64"} : Strings{"lib"})
        append(paths, context.files.glob(directory, strf("{}/{}/{}", place, inner, pattern)));
    }
  }
  return paths;
}

}  // namespace gpuready
