#include "probe/python/python.hpp"
#include "probe/toolkit/toolkit.hpp"

namespace gpuready {
namespace {

using Search = DllProcess::Search;

/// Older releases carry a driver-like number, 6.14.11, whatever they are.
std::optional<Version> own_version(const DllProcess::Dll& dll, int major) {
  const auto version = dll.file ? dll.file->version : std::nullopt;
  if (!version || version->major_part() != major || version->first(3) == Version{6, 14, 11}) return std::nullopt;
  return version->first(3);
}

/// NVIDIA's installer has bin/12.9 and bin/12.9/x64, each with its own include/12.9. An archive has bin alone.
struct Layout {
  explicit Layout(const std::string& dll) : root(dll.substr(0, lower(dll).rfind("/bin/"))) {
    if (root != dll) cuda = Version::parse(before(dll.substr(root.size() + 5), "/"));
  }
  std::string root;
  std::optional<Version> cuda;
};

std::optional<Version> version_around(const Context& context, const Layout& layout, const Cudnn& cudnn, int major) {
  const Strings headers =
      context.glob_each(layout.root, {"include/cudnn_version.h", "include/cudnn.h", "include/*/cudnn_version.h"});
  auto version = cudnn_header_version(context, headers, major);
  if (!version && cudnn.wheels.size() == 1) version = Version::parse_prefix(cudnn.wheels.begin()->second);
  if (!version && lower(file_name(parent_path(layout.root))) == "cudnn")
    version = Version::parse(after(file_name(layout.root), "v"));
  return version && version->major_part() == major ? std::optional(version->first(3)) : std::nullopt;
}

}  // namespace

Cudnn describe_cudnn_dll(const Context& context, DllProcess& process, const DllProcess::Dll& main) {
  const std::string path = main.library.path.value_or("");
  const int major = leading_number(after(main.library.name, "64_")).value_or(0);
  const Layout layout(path);
  Cudnn cudnn{.library = main.library, .version = own_version(main, major)};
  for (const auto& wheel : wheels_owning(context, path)) cudnn.wheels.emplace(wheel.name, wheel.version);
  if (!cudnn.version) cudnn.version = version_around(context, layout, cudnn, major).value_or(Version{major});
  if (!cudnn.library.damage.empty()) return cudnn;

  bool needs_zlib = satisfies(*cudnn.version, context.knowledge().cudnn.needs_zlibwapi);
  for (const auto& info : context.knowledge().cudnn.parts_of(*cudnn.version)) {
    const std::string name = strf("cudnn_{}64_{}.dll", info.name, major);
    const auto beside = process.in_directory(parent_path(path), name);
    // cuDNN 8 asks for its parts by name alone. Whether 9 does is not known, so for 9 a part beside it counts as found.
    const bool by_path = beside && major >= 9 && process.find(name) == nullptr;
    const auto& dll = process.load(by_path ? *beside : name, by_path ? Search::altered : Search::standard, path);
    cudnn.parts.push_back({dll.library, own_version(dll, major), beside.has_value()});
    needs_zlib = needs_zlib || (dll.file && has(dll.file->delayed_imports, "zlibwapi.dll"));
  }
  read_cudnn_kernels(context, cudnn);
  if (!cudnn.cuda_major && layout.cuda) cudnn.cuda_major = layout.cuda->major_part();
  if (needs_zlib || process.find("zlibwapi.dll") != nullptr) {
    const auto& zlib = process.load("zlibwapi.dll", Search::standard, path);
    // With PATH unknown, it may lead to one.
    const bool known = context.files.is_live() || !process.in_directory(parent_path(path), "zlibwapi.dll");
    cudnn.zlib_missing = known && (!zlib.library.loads() || (zlib.file && !zlib.file->wide));
  }
  return cudnn;
}

Strings cudnn_dll_directories(const Context& context, const std::optional<Python>& python) {
  Strings directories;
  for (const auto& root : windows_toolkit_roots(context)) append(directories, toolkit_dll_directories(context, root));
  Strings roots = context.files.glob(context.windows_directory("ProgramFiles"), "NVIDIA/CUDNN/v*");
  append(roots, {context.windows_directory("CUDNN_HOME"), context.windows_directory("CUDNN_PATH"),
                 context.absolute("C:/tools/cuda")});
  std::erase(roots, "");
  for (const auto& root : roots) append(directories, context.glob_each(root, {"bin", "bin/*", "bin/*/x64"}));
  if (python && python->kind == Python::Kind::conda) directories.push_back(python->prefix + "/Library/bin");
  for (const auto& directory : python ? python->directories : Strings())
    directories.push_back(directory + "/nvidia/cudnn/bin");
  return directories;
}

SystemCudnn probe_windows_cudnn(const Context& context, const std::optional<Python>& python) {
  SystemCudnn result;
  const auto load = [&](const std::string& name, const std::string& directory) {
    DllProcess process(context, directory);
    const auto& dll = process.load(name, Search::standard);
    if (dll.library.path) result.loaded.push_back(describe_cudnn_dll(context, process, dll));
  };
  for (int major = newest_cudnn_searched; major >= oldest_cudnn_searched; --major)
    load(strf("cudnn64_{}.dll", major), "");
  if (!result.loaded.empty()) return result;
  for (const auto& directory : cudnn_dll_directories(context, python)) {
    for (const auto& path : context.files.glob(directory, "cudnn64_*.dll"))
      add_once(result.off_path, normal_path(path));
  }
  // With PATH unknown, it may well lead to the only copy.
  if (!context.environment.known() && result.off_path.size() == 1 && !contains(result.off_path[0], "/site-packages/"))
    load(file_name(result.off_path[0]), parent_path(result.off_path[0]));
  return result;
}

}  // namespace gpuready
