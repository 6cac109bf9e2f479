#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "compile/inputs.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

Strings library_directories(const Machine& machine, const Toolkit& toolkit, const FileSystem& files) {
  const std::string multiarch = "lib/" + machine.system.architecture + "-linux-gnu";
  Strings directories;
  for (const auto& pattern : on_windows ? Strings{"lib/x64", "lib", "extras/CUPTI/lib64"}
                                        : Strings{"lib64", "targets/*/lib", multiarch, "lib", "extras/CUPTI/lib64"})
    append(directories, files.glob(toolkit.root, pattern));
  for (const auto& cudnn : machine.cudnns.value_or(std::vector<Cudnn>())) {
    if (!cudnn.library.path ||
        (toolkit.version && cudnn.cuda_major && cudnn.cuda_major != toolkit.version->major_part()))
      continue;
    const std::string directory = parent_path(*cudnn.library.path);
    directories.push_back(on_windows ? replace_all(directory, "/bin", "/lib") + "/x64" : directory);
  }
  if (!on_windows) append(directories, {"/usr/" + multiarch, "/usr/lib64"});
  // The driver's libraries may be absent where a program is built. Their stubs are searched for that reason.
  Strings all;
  for (const auto& directory : directories) append(all, files.glob(directory, "stubs"));
  append(directories, all);
  return directories;
}

/// Returns the path of a library to link, or nothing.
std::optional<std::string> find_library(const std::string& name, const Strings& directories, const FileSystem& files) {
  for (const auto& directory : directories) {
    const std::string plain = join_path(directory, on_windows ? name + ".lib" : "lib" + name + ".so");
    if (files.is_file(plain)) return plain;
    // A wheel has no link without the version.
    if (const Strings numbered = files.glob(directory, "lib" + name + ".so.*"); !numbered.empty())
      return numbered.front();
  }
  return std::nullopt;
}

}  // namespace

Strings library_flags(const Situation& situation, const Toolkit& toolkit, const Inputs& inputs) {
  const FileSystem files;
  const Strings directories = library_directories(situation.machine, toolkit, files);
  Strings flags;
  for (const auto& library : situation.knowledge.build().libraries) {
    const auto* header =
        first_where(library.headers, [&](const std::string& name) { return has(inputs.outside_headers, name); });
    if (header == nullptr || (!library.call.empty() && !Pattern(library.call).in(inputs.code))) continue;
    for (const auto& name : library.link) {
      const auto found = find_library(name, directories, files);
      const std::string directory = parent_path(found.value_or(""));
      if (!found || !suits_nvcc(directory)) continue;
      add_once(flags, contains(file_name(*found), ".so.") ? "-l:" + file_name(*found) : "-l" + name);
      if (matches_any({"/usr/lib64", "/usr/lib/*-linux-gnu", "/lib/*-linux-gnu"}, directory)) continue;
      add_once(flags, "-L" + directory);
      for (const char* up : {"/../include", "/../../include"}) {
        const std::string include = normal_path(directory + up);
        if (files.is_file(join_path(include, *header)) && !files.is_file(toolkit.root + "/include/" + *header))
          add_once(flags, "-I" + include);
      }
      // A stub must never be loaded. nvcc would split the path at a blank.
      if (!on_windows && !directory.ends_with("/stubs") && !contains(directory, " "))
        add_once(flags, "-Xlinker=-rpath=" + directory);
    }
  }
  return flags;
}

}  // namespace gpuready
