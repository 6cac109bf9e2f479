#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

/// Follows cuda-pathfinder's order: wheels, the conda environment, the loader's own search, and last the toolkit.
void find_like_pathfinder(FrameworkReader& reader, const std::string& name) {
  if (name.empty() || reader.process.find(name) || reader.preload(name)) return;
  const FileSystem& files = reader.context.files;
  const bool conda = reader.python.kind == Python::Kind::conda;
  Strings copies = conda ? files.glob(reader.python.prefix + "/lib", name) : Strings();
  if (copies.empty() && reader.process.locate(name)) return;
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const auto home = reader.context.environment.filled(variable))
      append(copies, files.glob(*home, "lib*/" + name));
  }
  if (!copies.empty()) reader.process.open(copies.front());
}

void import_cupy_in_linux(FrameworkReader& reader) {
  const Strings runtime = reader.glob({"cupy_backends/cuda/api/runtime.*.so"});
  const auto caller = runtime.empty() ? std::nullopt : reader.open_own(runtime.front());
  if (!caller) return reader.note_unknown_libraries("cupy_backends/cuda/api/runtime.*.so");
  const FrameworkImport& listed = reader.info.on_import;
  for (const std::string stem : {"libnvrtc", "libcublasLt", "libcublas", "libnvJitLink", "libcufft", "libcurand",
                                 "libcusparse", "libcusolver"}) {
    if (reader.facts.release() >= Version{14}) find_like_pathfinder(reader, reader.library_name(stem));
    if (has(listed.opens, stem)) reader.open_by_name(stem, *caller);
    if (has(listed.opens_optional, stem)) reader.open_by_name(stem, *caller, FrameworkReader::Need::optional);
  }
}

void import_cupy_in_windows(FrameworkReader& reader) {
  using Search = DllProcess::Search;
  using Need = FrameworkReader::Need;
  // CuPy's toolkit is the one in CUDA_PATH, or else that of the nvcc on PATH.
  std::string root = reader.context.windows_directory(reader.info.toolkit_variable);
  if (const auto nvcc = reader.context.find_program("nvcc.exe"); nvcc && root.empty())
    root = parent_path(parent_path(*nvcc));
  const Strings toolkit = root.empty() ? Strings() : toolkit_dll_directories(reader.context, root);
  const bool pathfinder = reader.facts.release() >= Version{14};
  reader.finds_wheels = pathfinder;
  append(reader.dlls.added_directories, toolkit);
  append(reader.dlls.added_directories, reader.glob({"cupy/.data/lib"}));
  const auto open = [&](const std::string& stem, Need need) {
    if (const std::string name = reader.library_name(stem); pathfinder && !name.empty()) {
      const bool on_path = DllProcess(reader.dlls).load(name, Search::standard).library.path.has_value();
      reader.load_first_dll(name, reader.in_wheels(name));
      reader.load_first_dll(name, reader.dlls_in(reader.conda_dll_directories, name));
      if (!on_path) reader.load_first_dll(name, reader.dlls_in(toolkit, name));
    }
    reader.open_by_name(stem, 0, need, pathfinder ? Search::standard : reader.like_python);
  };
  // The releases that call nvcc have no use for NVRTC.
  const bool calls_nvcc = reader.facts.release() < reader.info.calls_nvcc_before;
  for (const auto& stem : reader.info.on_import.opens)
    open(calls_nvcc && stem == "libnvrtc" ? "libcudart" : stem, Need::essential);
  for (const auto& stem : reader.info.on_import.opens_optional) open(stem, Need::optional);
  reader.load_dlls({"cupy/.data/lib/cudnn64_*.dll"}, Search::altered);
  reader.load_dlls({"cupy_backends/cuda/api/runtime*.pyd", "cupy_backends/cuda/libs/nvrtc*.pyd",
                    "cupy/cuda/runtime*.pyd", "cupy/cuda/cudnn*.pyd"},
                   reader.like_python);
}

const OwnReader cupy_reader("cupy", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  if (contains(facts.package.name, "rocm") || contains(facts.package.name, "amd"))
    return reader.set_build(Framework::Build::rocm, msg::package_is(facts.package.name));
  const std::string suffix = reader.python.windows ? ".*.pyd" : ".*.so";
  // The second is from before CuPy 8.
  const Strings blas = reader.glob({"cupy_backends/cuda/libs/cublas" + suffix, "cupy/cuda/cublas*.pyd"});
  facts.cuda = Version::parse_prefix(after(join(words(reader.text("cupy/.data/_wheel.json")), ""), R"("cuda":")"));
  if (!facts.cuda) facts.cuda = reader.info.cuda_in_name(facts.package.name);
  if (!facts.cuda && !blas.empty()) facts.cuda = reader.linked_cuda(blas.front());
  reader.set_build(Framework::Build::cuda, verbatim(facts.package.name));
  // Most kernels are compiled at run time. Those that ship show which GPUs the build supports.
  for (const auto& module : reader.glob({"cupy/cuda/cub" + suffix})) reader.read_kernels(module);
  return reader.python.windows ? import_cupy_in_windows(reader) : import_cupy_in_linux(reader);
});

}  // namespace
}  // namespace gpuready
