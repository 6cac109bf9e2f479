// What each framework's import does in Windows, played through on paper.
#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/python/frameworks/reader.hpp"
#include "probe/python/wheels.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {
namespace {

using Search = DllProcess::Search;

class Import {
 public:
  explicit Import(FrameworkReader& reader)
      : process(reader.context, reader.python.home),
        like_python(reader.python.version && reader.python.version < Version{3, 8} ? Search::altered
                                                                                   : Search::restricted),
        reader_(reader),
        cuda_(reader.context.knowledge().cuda) {
    // conda's Python adds the environment's own directory.
    if (reader.python.kind == "conda") process.added_directories.push_back(reader.python.prefix + "/Library/bin");
    append(process.added_directories, reader.glob("*.libs"));  // where wheels keep their private copies
  }

  void load_own(const std::string& pattern, Search search) {
    for (const auto& path : reader_.glob(pattern)) process.load(path, search);
  }

  /// The DLL's name for the framework's CUDA version; empty if there is none.
  [[nodiscard]] std::string name_of(const std::string& stem) const {
    const Framework& facts = reader_.facts;
    if (stem == "libcudnn") return facts.cudnn_wanted ? strf("cudnn64_{}.dll", facts.cudnn_wanted->major_part()) : "";
    if (!facts.cuda || cuda_.library(stem) == nullptr) return "";
    return cuda_.library(stem)->dll(*facts.cuda).value_or("");
  }

  void load_by_name(const std::string& stem, Search search, bool optional = false) {
    const std::string name = name_of(stem);
    if (name.empty()) return;
    if (optional && process.find(name) == nullptr) reader_.optional_libraries.push_back(name);
    process.load(name, search, reader_.path(reader_.facts.id));
  }

  [[nodiscard]] Strings in_wheels(const std::string& name) const {
    return wheel_copies(reader_.context, reader_.python.directories, name,
                        reader_.facts.cuda.value_or(Version()).major_part());
  }

  /// Loads by its path the first of `copies`, unless one of that name is loaded.
  void load_first(const std::string& name, const Strings& copies) {
    if (!name.empty() && process.find(name) == nullptr && !copies.empty())
      process.load(copies.front(), Search::altered);
  }

  [[nodiscard]] Strings copies_in(const Strings& directories, const std::string& name) const {
    Strings copies;
    for (const auto& directory : directories) {
      if (const auto path = name.empty() ? std::nullopt : process.in_directory(directory, name))
        copies.push_back(*path);
    }
    return copies;
  }

  [[nodiscard]] std::size_t absent_cuda_libraries() const {
    return std::count_if(process.dlls().begin(), process.dlls().end(), [&](const DllProcess::Dll& dll) {
      return dll.library.absent() && cuda_.library(dll.library.name) != nullptr;
    });
  }

  void finish() {
    Framework& facts = reader_.facts;
    const auto* cudnn =
        first_where(process.dlls(), [](const auto& dll) { return lower(dll.library.name).starts_with("cudnn64_"); });
    if (cudnn != nullptr && !facts.cudnn_wanted)
      facts.cudnn_wanted = Version::parse_prefix(after(cudnn->library.name, "_"));
    reader_.note_cudnn_requirement();
    if (cudnn != nullptr && cudnn->library.path) facts.cudnn = describe_cudnn_dll(reader_.context, process, *cudnn);
    facts.has_own_cudnn = !in_wheels("cudnn64_*.dll").empty();
    for (const auto& dll : process.dlls()) {
      if (worth_keeping(dll)) facts.libraries.push_back(describe(dll));
    }
  }

  DllProcess process;
  const Search like_python;

 private:
  [[nodiscard]] bool worth_keeping(const DllProcess::Dll& dll) const {
    const Context& context = reader_.context;
    const std::string name = lower(dll.library.name);
    if (cuda_.is_driver_library(name) || name == "zlibwapi.dll" || process.find(name) != &dll) return false;
    if (cuda_.is_cudnn(name)) return !reader_.facts.cudnn && dll.library.absent();
    if (cuda_.library(name) != nullptr || (name == "msvcp140.dll" && dll.library.path)) return true;
    if (!dll.library.absent()) return !dll.library.damage.empty();
    // Python brings vcruntime itself. A copied System32 may lack any of Windows' own.
    if (name.starts_with("vcruntime") && !context.files.is_directory(reader_.python.home)) return false;
    return process.sees_windows() && (context.files.is_live() || context.knowledge().windows.is_runtime_library(name) ||
                                      name.starts_with("libomp"));
  }

  [[nodiscard]] FrameworkLibrary describe(const DllProcess::Dll& dll) const {
    FrameworkLibrary result{dll.library};
    const std::string& name = dll.library.name;
    result.optional = has(reader_.optional_libraries, name);
    result.ignores_path = dll.search == Search::restricted;
    if (cuda_.library(name) == nullptr) {
      result.version = dll.file ? dll.file->version : std::nullopt;
      result.needed_by_toolset = dll.needed_by_linker;
      return result;
    }
    if (reader_.finds_wheels) reader_.name_wheel(result);
    if (dll.library.path) return result;
    Strings copies = copies_in(cudnn_dll_directories(reader_.context, std::nullopt), name);
    append(copies, in_wheels(name));
    // cuDNN's installer has a directory for each CUDA version.
    const std::string mark = strf("/bin/{}.", reader_.facts.cuda.value_or(Version()).major_part());
    std::erase_if(
        copies, [&](const std::string& path) { return wildcard_match("*/bin/*.*/*", path) && !contains(path, mark); });
    if (!copies.empty()) result.other_copy = copies.front();
    return result;
  }

  FrameworkReader& reader_;
  const CudaTable& cuda_;
};

/// CuPy's idea of the toolkit: CUDA_PATH, else that of the nvcc on PATH.
Strings cupy_toolkit_directories(const Context& context) {
  std::string root = context.windows_directory("CUDA_PATH");
  if (const auto nvcc = context.find_program("nvcc.exe"); nvcc && root.empty()) root = parent_path(parent_path(*nvcc));
  return root.empty() ? Strings() : toolkit_dll_directories(context, root);
}

}  // namespace

void load_torch_dlls(FrameworkReader& reader) {
  const Python& python = reader.python;
  Import run(reader);
  Strings& directories = run.process.added_directories;
  append(directories, {reader.path("torch/lib"), python.prefix + "/Library/bin", python.home + "/Library/bin",
                       python.prefix + "/bin"});
  const auto has_runtime = [&](const std::string& directory) {
    return !reader.context.files.glob(directory, "cudart64*.dll").empty();
  };
  if (const std::string cuda = reader.facts.cuda.value_or(Version()).first(2).str();
      !any_of(directories, has_runtime)) {
    const std::string root = reader.context.windows_directory("CUDA_PATH_V" + replace_all(cuda, ".", "_"));
    directories.push_back(
        (root.empty() ? reader.context.windows_directory("ProgramFiles") + "/NVIDIA GPU Computing Toolkit/CUDA/v" + cuda
                      : root) +
        "/bin");
  }
  reader.note_if_lost("torch/lib/torch_cuda.dll");
  for (const auto& directory : {std::string("torch/lib"), python.prefix + "/Library/bin"}) {
    for (const char* name : {"/torch_cuda_cu.dll", "/torch_cuda.dll"}) reader.read_kernels(directory + name);
  }
  // It loads every DLL of its own, and tries a failed one again with PATH.
  const DllProcess before_import = run.process;
  run.load_own("torch/lib/*.dll", Search::restricted);
  const DllProcess first_try = std::exchange(run.process, before_import);
  for (const auto& dll : first_try.dlls()) {
    if (!dll.library.absent()) continue;
    DllProcess trial = before_import;
    if (const auto path = trial.load(dll.library.name, Search::standard).library.path)
      run.process.load(*path, Search::altered);
  }
  run.load_own("torch/lib/*.dll", Search::restricted);
  run.finish();
}

void load_tensorflow_dlls(FrameworkReader& reader, const std::string& directory) {
  Import run(reader);
  run.load_own(directory + "/python/_pywrap_tensorflow_internal.pyd", run.like_python);
  for (const char* stem :
       {"libcudart", "libcublas", "libcublasLt", "libcufft", "libcurand", "libcusolver", "libcusparse", "libcudnn"}) {
    if (reader.python.kind == "conda")
      run.load_first(run.name_of(stem), run.copies_in({reader.python.prefix + "/Library/bin"}, run.name_of(stem)));
    run.load_by_name(stem, Search::standard);
  }
  run.finish();
}

void load_cupy_dlls(FrameworkReader& reader) {
  const Context& context = reader.context;
  Import run(reader);
  for (const auto& module : reader.glob("cupy/cuda/cub.*.pyd")) reader.read_kernels(module);
  const Strings toolkit = cupy_toolkit_directories(context);
  const Strings own = reader.glob("cupy/.data/lib");
  const bool pathfinder = reader.facts.release() >= Version{14};
  reader.finds_wheels = pathfinder;
  append(run.process.added_directories, toolkit);
  append(run.process.added_directories, own);
  // CuPy 1 and the one inside Chainer 1 call nvcc instead of NVRTC.
  const Strings essential{reader.facts.release() >= Version{2} ? "libnvrtc" : "libcudart", "libcublas"};
  Strings stems = essential;
  append(stems, {"libcufft", "libcurand", "libcusparse", "libcusolver"});
  for (const auto& stem : stems) {
    const std::string name = run.name_of(stem);
    DllProcess trial = run.process;
    if (pathfinder && !name.empty()) {
      run.load_first(name, run.in_wheels(name));
      if (reader.python.kind == "conda")
        run.load_first(name, run.copies_in({reader.python.prefix + "/Library/bin"}, name));
      if (!trial.load(name, Search::standard).library.path) run.load_first(name, run.copies_in(toolkit, name));
    }
    run.load_by_name(stem, pathfinder ? Search::standard : run.like_python, !has(essential, stem));
  }
  for (const auto& cudnn : reader.glob("cupy/.data/lib/cudnn64_*.dll")) run.process.load(cudnn, Search::altered);
  for (const char* pattern : {"cupy_backends/cuda/api/runtime*.pyd", "cupy_backends/cuda/libs/nvrtc*.pyd",
                              "cupy/cuda/runtime*.pyd", "cupy/cuda/cudnn*.pyd"})
    run.load_own(pattern, run.like_python);
  run.finish();
}

void load_onnxruntime_dlls(FrameworkReader& reader) {
  Import run(reader);
  const auto load_provider = [&] {
    run.load_own("onnxruntime/capi/onnxruntime_providers_cuda.dll", Search::altered);
    run.load_by_name("libcudnn", Search::standard, true);
  };
  reader.note_if_lost("onnxruntime/capi/onnxruntime_providers_cuda.dll");
  run.load_own("onnxruntime/capi/onnxruntime_pybind11_state*.pyd", run.like_python);
  const DllProcess before_provider = run.process;
  load_provider();
  const std::size_t absent = run.absent_cuda_libraries();
  reader.finds_wheels = contains(reader.text("onnxruntime/__init__.py"), "def preload_dlls");
  if (absent > 0 && reader.finds_wheels) {
    run.process = before_provider;
    reader.optional_libraries.clear();
    for (const char* stem : {"libcublasLt", "libcublas", "libcufft", "libcurand", "libcudart", "libcudnn"}) {
      const std::string name = run.name_of(stem);
      run.load_first(name, run.copies_in({reader.path("torch/lib")}, name));
      run.load_first(name, run.in_wheels(name));
    }
    load_provider();
    if (run.absent_cuda_libraries() < absent) reader.facts.needs_call = "onnxruntime.preload_dlls()";
  }
  run.finish();
}

}  // namespace gpuready
