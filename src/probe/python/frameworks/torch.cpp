#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

constexpr const char* global_deps = "torch/lib/libtorch_global_deps.so";

/// Returns the libraries that a part of torch/__init__.py names, in order, as in "libcublas.so.*[0-9]".
Strings named_libraries(std::string_view source) {
  Strings patterns;
  for (const auto& quoted : words(source, "\"'")) {
    if (quoted.starts_with("lib") && quoted.ends_with(".so.*[0-9]")) add_once(patterns, before(quoted, "[0-9]"));
  }
  return patterns;
}

/// Each release loads NVIDIA's wheels in its own way, so the way is read from the release's own source.
void load_global_dependencies(FrameworkReader& reader) {
  const std::string source = reader.text("torch/__init__.py");
  const ProcessImage before_import = reader.process;
  if (!reader.open_own(global_deps)) return;
  if (reader.absent_cuda_libraries() > 0) {
    reader.process = before_import;
    for (const auto& pattern : named_libraries(source)) reader.preload(pattern);
    reader.open_own(global_deps);
    return;
  }
  const auto on_success = before(after(after(source, "def _load_global_deps"), "/proc/self/maps"), "except OSError");
  Strings patterns = named_libraries(on_success);
  if (patterns.empty() && contains(on_success, "_preload_cuda_deps(")) patterns = named_libraries(source);
  for (const auto& pattern : patterns) reader.preload(pattern);
}

void import_torch_in_windows(FrameworkReader& reader) {
  using Search = DllProcess::Search;
  const Context& context = reader.context;
  const Python& python = reader.python;
  Strings& directories = reader.dlls.added_directories;
  append(directories, {reader.path("torch/lib"), python.prefix + "/Library/bin", python.home + "/Library/bin",
                       python.prefix + "/bin"});
  if (all_of(directories, [&](const std::string& one) { return context.files.glob(one, "cudart64*.dll").empty(); })) {
    const std::string cuda = reader.facts.cuda.value_or(Version()).first(2).str();
    std::string root = context.windows_directory("CUDA_PATH_V" + replace_all(cuda, ".", "_"));
    if (root.empty()) root = context.windows_directory("ProgramFiles") + "/NVIDIA GPU Computing Toolkit/CUDA/v" + cuda;
    directories.push_back(root + "/bin");
  }
  reader.note_if_lost("torch/lib/torch_cuda.dll");
  for (const auto& directory : {std::string("torch/lib"), python.prefix + "/Library/bin"}) {
    for (const char* name : {"/torch_cuda_cu.dll", "/torch_cuda.dll"}) reader.read_kernels(directory + name);
  }
  // PyTorch loads every DLL of its own, and tries a failed one again with PATH.
  const DllProcess before_import = reader.dlls;
  reader.load_dlls({"torch/lib/*.dll"}, Search::restricted);
  const DllProcess first_try = std::exchange(reader.dlls, before_import);
  for (const auto& dll : first_try.dlls()) {
    if (!dll.library.absent()) continue;
    if (const auto path = DllProcess(before_import).load(dll.library.name, Search::standard).library.path)
      reader.dlls.load(*path, Search::altered);
  }
  reader.load_dlls({"torch/lib/*.dll"}, Search::restricted);
}

const OwnReader torch_reader("torch", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const std::string source = reader.text("torch/version.py");
  const std::string where = reader.path("torch/version.py");
  facts.version = python_value(source, "__version__").value_or(facts.version);
  const auto cuda = python_value(source, "cuda");
  facts.cuda = cuda ? Version::parse_prefix(*cuda) : facts.package.cuda;
  if (python_value(source, "hip").value_or("None") != "None")
    return reader.set_build(Framework::Build::rocm, msg::names_hip(where));
  if (cuda == "None")
    return reader.set_build(Framework::Build::cpu, msg::file_says({.file = where, .setting = "cuda = None"}));
  if (!cuda && facts.package.cpu_only) return reader.set_build(Framework::Build::cpu, msg::version_is_cpu());
  if (!facts.cuda) return;
  reader.set_build(Framework::Build::cuda, verbatim(where));
  if (reader.python.windows) return import_torch_in_windows(reader);

  load_global_dependencies(reader);
  for (const auto& module : reader.glob({"torch/_C.*.so"})) reader.open_own(module);
  // conda-forge keeps the libraries in the environment's own lib directory. Some 1.x wheels split the kernels off.
  for (const auto& directory : {std::string("torch/lib"), reader.python.prefix + "/lib"}) {
    if (!reader.open_own(directory + "/libtorch_cuda.so")) continue;
    reader.read_kernels(directory + "/libtorch_cuda_cu.so");
    reader.read_kernels(directory + "/libtorch_cuda.so");
    reader.open_own(directory + "/libtorch_cuda_linalg.so");
    break;
  }
});

}  // namespace
}  // namespace gpuready
