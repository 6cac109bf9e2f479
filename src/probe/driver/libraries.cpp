#include "msg/probe.hpp"
#include "probe/driver/driver.hpp"

namespace gpuready {
namespace {

/// A stub has the driver's name and every function, and no way to reach a kernel. It may have been copied anywhere.
bool is_stub(const Context& context, const DriverLibrary& library, const Linkage& linkage) {
  if (contains(library.path, "/stubs/")) return true;
  constexpr std::uint64_t largest_stub = 512U << 10U;
  constexpr std::uint64_t size_of_the_api = 100;
  const auto file = context.files.open(library.path);
  if (file->size() > largest_stub) return false;
  if (file->find("is a stub library")) return true;
  return linkage.needed.empty() && ElfFile(*file).symbol_count() > size_of_the_api;
}

DriverLibrary describe_driver_library(const Context& context, const std::string& path, FoundBy found_by) {
  DriverLibrary library{context.resolve(path), path, found_by};
  // The name is the only reliable place: the file also holds other drivers' version strings.
  library.version = version_in_name(library.path, 2);
  if (library.version && library.version->major_part() < 100) library.version.reset();
  if (is_within(library.path, "/usr/lib/wsl")) {
    library.kind = DriverLibrary::Kind::wsl;
    return library;
  }
  try {
    const auto file = context.libraries.file(path);
    if (!file || !file->linkage) throw Error(file ? file->damage : msg::unreadable());
    if (contains(library.path, "/compat/") || contains(library.path, "/cuda-compat/"))
      library.kind = DriverLibrary::Kind::compat;
    if (is_stub(context, library, *file->linkage)) library.kind = DriverLibrary::Kind::stub;
  } catch (const Error& error) {
    library.kind = DriverLibrary::Kind::damaged;
    library.damage = error.message();
  }
  return library;
}

std::vector<DriverLibrary> find_copies(const Context& context) {
  Strings directories;
  for (const auto& directory : context.libraries.default_directories(context.platform)) {
    add_once(directories, context.resolve(directory));
    add_once(directories, context.resolve(directory) + "/nvidia/current");
  }
  append(directories, {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/usr/lib64/nvidia", "/run/opengl-driver/lib"});
  Strings paths = context.libraries.cached("libcuda.so.1", context.platform);
  for (const auto& directory : directories) append(paths, context.files.glob(directory, "libcuda.so.*"));

  std::vector<DriverLibrary> copies;
  for (const auto& path : paths) {
    const auto file = context.libraries.file(path);
    if (!file || !file->header || !file->header->same_platform(context.platform)) continue;
    if (any_of(copies, [&](const DriverLibrary& copy) { return copy.path == file->real_path; })) continue;
    copies.push_back(describe_driver_library(context, path, FoundBy::nothing));
  }
  return copies;
}

/// Windows keeps old driver packages too, and the newest is the one that it uses unless it was rolled back.
std::optional<Version> windows_driver_version(const Context& context) {
  std::optional<Version> newest;
  for (const auto& library : context.files.glob("/usr/lib/wsl/drivers", "nv*/libcuda.so.1.1")) {
    for (const auto& inf : context.files.glob(parent_path(library), "*.inf")) {
      const auto value = field(context.text(inf, 65536), "DriverVer", '=');
      newest = std::max(newest, nvidia_driver_number(
                                    Version::parse_prefix(trim(after(value.value_or(""), ","))).value_or(Version())));
    }
  }
  return newest;
}

}  // namespace

std::optional<DriverLibrary> locate_driver_library(const Context& context, const ProcessImage& process,
                                                   const std::string& name, ProcessImage::Id caller) {
  ProcessImage trial = process;
  const LoadedLibrary& library = trial[trial.open(name, caller)];
  if (!library.path) return std::nullopt;
  return describe_driver_library(context, *library.path, library.found_by);
}

Driver probe_driver_files(const Context& context, const std::optional<Wsl>& wsl) {
  const ProcessImage process(context.libraries, "", context.platform);
  return {.cuda = locate_driver_library(context, process, "libcuda.so.1"),
          .nvml = locate_driver_library(context, process, "libnvidia-ml.so.1"),
          .copies = find_copies(context),
          .reported_version = wsl ? windows_driver_version(context) : std::nullopt};
}

}  // namespace gpuready
