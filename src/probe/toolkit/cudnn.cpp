#include "probe/python/python.hpp"
#include "probe/toolkit/toolkit.hpp"

namespace gpuready {
namespace {

std::string part_file(std::string_view part, int major) { return strf("libcudnn_{}.so.{}", part, major); }

/// Some parts export their version as four bytes, which holds however the file was copied or renamed.
std::optional<Version> embedded_version(const Context& context, const std::string& path, const CudnnPartInfo& part) {
  if (part.constant.empty() || !context.files.is_file(path)) return std::nullopt;
  try {
    const auto bytes = ElfFile(*context.files.open(path)).constant(part.constant, 4);
    if (!bytes) return std::nullopt;
    return Version{static_cast<int>(u8(*bytes, 2)), static_cast<int>(u8(*bytes, 1)), static_cast<int>(u8(*bytes, 0))};
  } catch (const Error&) {
    return std::nullopt;  // the loader's view of the same file reports the damage
  }
}

std::optional<Version> header_version(const Context& context, const std::string& directory, int major) {
  Strings paths = context.glob_each(parent_path(directory), {"include/cudnn_version*.h", "include/cudnn.h"});
  if (contains(directory, "-linux-gnu")) append(paths, context.files.glob("/usr/include", "cudnn_version.h"));
  return cudnn_header_version(context, paths, major);
}

/// Returns the version of a file that does not hold it, from its name, its neighbours, its wheel, and last its header.
std::optional<Version> version_around(const Context& context, const std::string& path, int major) {
  const std::string real = context.resolve(path);
  if (const auto named = version_in_name(real, 3)) return named->first(3);
  for (const auto& part : context.knowledge().cudnn.parts_of({major})) {
    if (auto version = embedded_version(context, join_path(parent_path(real), part_file(part.name, major)), part))
      return version;
  }
  const auto wheels = wheels_owning(context, real);
  const auto packaged = wheels.size() == 1 ? Version::parse_prefix(wheels.front().version) : std::nullopt;
  if (packaged && packaged->major_part() == major) return packaged->first(3);
  return header_version(context, parent_path(real), major);
}

std::vector<CudnnPartInfo> expected_parts(const Context& context, const Version& version,
                                          const std::vector<Package>& wheels) {
  auto parts = context.knowledge().cudnn.parts_of(version);
  if (wheels.size() != 1) return parts;
  for (const auto& line : lines(context.text(wheels.front().metadata_directory + "/RECORD"))) {
    const std::string file = file_name(before(line, ","));
    const std::string name(before(after(file, "libcudnn_"), ".so"));
    const bool known = any_of(parts, [&](const CudnnPartInfo& part) { return part.name == name; });
    if (!known && file == part_file(name, version.major_part())) parts.push_back({name});
  }
  return parts;
}

/// cuDNN 9 asks for its own full version first, then for shorter and shorter names.
std::string name_tried(const ProcessImage& process, ProcessImage::Id main, const std::string& part,
                       const Version& version) {
  for (std::size_t parts = version.major_part() >= 9 ? version.size() : 1; parts > 1; --parts) {
    std::string name = strf("libcudnn_{}.so.{}", part, version.first(parts).str());
    if (process.locate(name, main)) return name;
  }
  return part_file(part, version.major_part());
}

/// Returns the CUDA major version in the name or version of the system package.
std::optional<int> packaged_for(const System& system, int major) {
  for (const auto& [name, version] : system.packages) {
    if (name.starts_with(strf("libcudnn{}-cuda-", major))) return leading_number(after(name, "-cuda-"));
    if (name == strf("libcudnn{}", major)) return leading_number(after(version, "+cuda"));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Version> cudnn_header_version(const Context& context, const Strings& headers, int major) {
  for (const auto& path : headers) {
    const std::string text = context.text(path, 16384);
    const auto number = [&](const char* name) { return leading_number(macro_value(text, name).value_or("")); };
    if (number("CUDNN_MAJOR") == major && number("CUDNN_MINOR")) {
      return Version{major, number("CUDNN_MINOR").value_or(0), number("CUDNN_PATCHLEVEL").value_or(0)};
    }
  }
  return std::nullopt;
}

void read_cudnn_kernels(const Context& context, Cudnn& cudnn) {
  const auto* ops =
      first_where(cudnn.parts, [](const Cudnn::Part& part) { return contains(part.library.name, "cudnn_ops"); });
  if (ops == nullptr || (ops->library.path && ops->library.damage.empty())) {
    cudnn.kernels = context.device_code((ops == nullptr ? cudnn.library : ops->library).path.value_or(""));
  }
  if (cudnn.kernels && cudnn.kernels->empty()) cudnn.kernels.reset();
  if (const auto toolkit = cudnn.kernels ? context.knowledge().cuda.toolkit_of(*cudnn.kernels) : std::nullopt) {
    cudnn.cuda_major = toolkit->major_part();
  }
  if (!cudnn.cuda_major && cudnn.wheels.size() == 1)
    cudnn.cuda_major = leading_number(after(cudnn.wheels.begin()->first, "cudnn-cu"));
}

Cudnn describe_cudnn(const Context& context, const System& system, ProcessImage& process, ProcessImage::Id main) {
  const std::string path = process[main].path.value_or("");
  const std::string real = context.resolve(path);
  const int major = leading_number(after(file_name(process[main].name), ".so.")).value_or(0);
  const auto wheels = wheels_owning(context, real);
  Cudnn cudnn{.library = process[main], .version = version_around(context, path, major).value_or(Version{major})};
  for (const auto& wheel : wheels) cudnn.wheels.emplace(wheel.name, wheel.version);
  if (!cudnn.library.damage.empty()) return cudnn;

  // The graph library opens the engines, and the others need it, so it is loaded first: the table has that order.
  for (const auto& info : expected_parts(context, *cudnn.version, wheels)) {
    const auto graph = process.find(part_file("graph", major));
    const bool opened_by_graph = info.name == "heuristic" || info.name.starts_with("engines");
    const auto caller = graph && process[*graph].path && opened_by_graph ? *graph : main;
    Cudnn::Part part{process[process.open(name_tried(process, caller, info.name, *cudnn.version), caller)]};
    part.library.name = part_file(info.name, major);
    part.beside_main = context.files.is_file(join_path(parent_path(real), part.library.name)) ||
                       context.files.is_file(join_path(parent_path(path), part.library.name));
    if (part.library.path) part.version = embedded_version(context, *part.library.path, info);
    if (part.library.path && !part.version) part.version = version_around(context, *part.library.path, major);
    cudnn.parts.push_back(std::move(part));
  }
  read_cudnn_kernels(context, cudnn);
  if (!cudnn.cuda_major && (is_within(real, "/usr/lib") || is_within(real, "/usr/lib64")))
    cudnn.cuda_major = packaged_for(system, major);
  const auto zlib = process.find("libz.so.1");
  cudnn.zlib_missing = zlib && process[*zlib].absent() && system.has_c_library;
  return cudnn;
}

SystemCudnn probe_system_cudnn(const Context& context, const System& system, const std::optional<Python>& python) {
  SystemCudnn result;
  const auto load = [&](const std::string& name) {
    ProcessImage process(context.libraries, "", context.platform);
    const auto id = process.open(name);
    if (process[id].path) result.loaded.push_back(describe_cudnn(context, system, process, id));
  };
  // The linker writes LD_RUN_PATH into new programs as their RUNPATH, which only LD_LIBRARY_PATH outranks.
  const Strings run_path = words(context.variable("LD_RUN_PATH"), ":");
  const Strings library_path = words(context.libraries.library_path().value_or(""), ":;");
  for (int major = newest_cudnn_searched; major >= oldest_cudnn_searched; --major) {
    const std::string name = strf("libcudnn.so.{}", major);
    const auto holds_it = [&](const std::string& directory) {
      return context.files.is_file(join_path(directory, name));
    };
    const std::string* directory = any_of(library_path, holds_it) ? nullptr : first_where(run_path, holds_it);
    const std::size_t count = result.loaded.size();
    load(directory == nullptr ? name : join_path(*directory, name));
    if (directory == nullptr || result.loaded.size() == count) continue;
    result.loaded.back().library.name = name;
    result.loaded.back().library.found_by = FoundBy::runpath;
  }
  if (!result.loaded.empty()) return result;

  Strings directories = toolkit_library_directories(context);
  if (python && python->kind == Python::Kind::conda) directories.push_back(python->prefix + "/lib");
  for (const auto& directory : python ? python->directories : Strings())
    directories.push_back(directory + "/nvidia/cudnn/lib");
  for (const auto& directory : directories) {
    for (const auto& path : context.files.glob(directory, "libcudnn.so.*")) {
      if (!version_in_name(path, 2)) add_once(result.off_path, context.files.in_real_directory(path));
    }
  }
  // With LD_LIBRARY_PATH unknown, it may well lead there. conda's own programs find it by their RPATH.
  if (result.off_path.empty()) return result;
  const std::string first = result.off_path.front();
  if ((!context.environment.known() && !contains(first, "/nvidia/cudnn/")) ||
      context.files.is_directory(parent_path(parent_path(first)) + "/conda-meta"))
    load(first);
  return result;
}

}  // namespace gpuready
