#include "probe/profiler/profilers.hpp"

#include "base/pattern.hpp"
#include "host/windows/registry.hpp"

namespace gpuready {
namespace {

Strings usual_directories(const Context& context, const std::vector<Toolkit>& toolkits) {
  const FileSystem& files = context.files;
  Strings directories = context.environment.program_directories();
  const auto add = [&](const std::string& top, std::string_view pattern) {
    for (const auto& home : files.glob(top, pattern)) {
      append(directories, context.glob_each(home, {files.is_windows() ? "target/*x64" : "bin", "target-*"}));
      directories.push_back(home);
    }
  };
  for (const auto& toolkit : toolkits) {
    directories.push_back(join_path(toolkit.root, "bin"));
    add(toolkit.root, "nsight-*");
    add(toolkit.root, "NsightCompute-*");
  }
  if (files.is_windows()) {
    add(context.windows_directory("ProgramFiles"), "NVIDIA Corporation/Nsight*");
  } else {
    add("/opt/nvidia", "nsight-*/*");
    add("/usr/local", "NVIDIA-Nsight-Compute*");
  }
  return directories;
}

std::optional<Version> version_in_path(const std::string& path) {
  static const Pattern release(R"((?i)nsight[^0-9]*(20\d\d\.\d+(?:\.\d+)?))");
  const auto found = release.first(path);
  return found ? Version::parse(found->groups[0]) : std::nullopt;
}

}  // namespace

std::vector<Profiler> probe_profilers(const Context& context, const std::vector<Toolkit>& toolkits) {
  std::vector<Profiler> found;
  Strings seen;
  Strings directories = usual_directories(context, toolkits);
  for (const auto tool : {Profiler::Tool::ncu, Profiler::Tool::nsys, Profiler::Tool::nvprof}) {
    for (const auto& directory : Strings(directories)) {
      const auto path = context.find_program(spelling_of(tool), {directory});
      const std::string real = path ? context.resolve(*path) : "";
      if (!path || has(seen, real)) continue;
      seen.push_back(real);
      found.push_back({tool, *path, version_in_path(real)});
      // Nsight Compute carries an nsys, which is the only one that conda has.
      if (tool == Profiler::Tool::ncu)
        append(directories, context.files.glob(std::string(before(parent_path(real), "/target/")), "host/target-*"));
    }
  }
  return found;
}

std::optional<bool> probe_counters_restricted(const Context& context) {
  if (context.files.is_windows()) {
    const RegistryKey key("HKLM/SYSTEM/CurrentControlSet/Services/nvlddmkm/Global/NVTweak");
    const auto value = context.files.is_live() ? key.number("RmProfilingAdminOnly") : std::nullopt;
    return value ? std::optional(*value != 0) : std::nullopt;
  }
  const auto value = field(context.text("/proc/driver/nvidia/params"), "RmProfilingAdminOnly", ':');
  return value ? std::optional(*value != "0") : std::nullopt;
}

}  // namespace gpuready
