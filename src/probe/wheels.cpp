#include "probe/wheels.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"

namespace gpuready {

std::vector<OwningWheel> wheels_owning(const Context& context, const std::string& library_path) {
  const CudaLibrary* library = context.knowledge().cuda.library(library_path);
  const std::string component = parent_path(parent_path(replace_all(library_path, "/bin/x86_64/", "/bin/")));
  std::vector<OwningWheel> wheels;
  if (library == nullptr || file_name(parent_path(component)) != "nvidia") return wheels;
  const bool own_folder = file_name(component) == library->folder;
  const std::string pattern = replace_all(library->wheel, "-", "_") + (own_folder ? "_cu*" : "-*") + ".dist-info";
  for (const auto& folder : context.files.glob(parent_path(parent_path(component)), pattern)) {
    const std::string stem(before(file_name(folder), ".dist-info"));
    wheels.push_back({normal_package_name(before(stem, "-")), std::string(after(stem, "-")), folder});
  }
  return wheels;
}

Strings wheel_copies(const Context& context, const Strings& folders, const std::string& pattern, int cuda_major) {
  const CudaLibrary* library = context.knowledge().cuda.library(pattern);
  Strings paths;
  if (library == nullptr) return paths;
  for (const auto& folder : folders) {
    for (const auto& place : {"nvidia/" + library->folder, strf("nvidia/cu{}", cuda_major), library->folder}) {
      for (const auto& inner : lower(pattern).ends_with(".dll") ? Strings{"bin", "bin/x86_64"} : Strings{"lib"})
        append(paths, context.files.glob(folder, strf("{}/{}/{}", place, inner, pattern)));
    }
  }
  return paths;
}

}  // namespace gpuready
