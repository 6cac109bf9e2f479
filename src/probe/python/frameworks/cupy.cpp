#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/layers.hpp"
#include "probe/python/frameworks/reader.hpp"
#include "probe/python/packages.hpp"

namespace gpuready {
namespace {

/// cuda-pathfinder's order: wheels, the conda environment, the loader's own search, and last the toolkit.
void find_like_pathfinder(FrameworkReader& reader, const std::string& name) {
  if (reader.process.find(name) || reader.preload(name)) return;
  const FileSystem& files = reader.context.files;
  Strings copies = reader.python.kind == "conda" ? files.glob(reader.python.prefix + "/lib", name) : Strings();
  if (copies.empty() && reader.process.locate(name)) return;
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const auto home = reader.context.environment.filled(variable))
      append(copies, files.glob(*home, "lib*/" + name));
  }
  if (!copies.empty()) reader.process.open(copies.front());
}

}  // namespace

void read_cupy(FrameworkReader& reader) {
  Framework& facts = reader.facts;
  if (contains(facts.package.name, "rocm") || contains(facts.package.name, "amd")) {
    return reader.set_build(Framework::Build::rocm, "the package is " + facts.package.name);
  }
  facts.version = python_value(reader.text("cupy/_version.py"), "__version__").value_or(facts.version);
  const std::string wheel = join(words(reader.text("cupy/.data/_wheel.json")), "");
  Strings blas = reader.glob(reader.python.windows ? "cupy_backends/cuda/libs/cublas.*.pyd"
                                                   : "cupy_backends/cuda/libs/cublas.*.so");
  append(blas, reader.glob("cupy/cuda/cublas*.pyd"));  // before CuPy 8
  facts.cuda = Version::parse_prefix(after(wheel, "\"cuda\":\""));
  if (!facts.cuda) facts.cuda = cuda_of_tag(after(facts.package.name, "cupy-"));
  if (!facts.cuda && !blas.empty()) facts.cuda = reader.linked_cuda(blas.front());
  reader.set_build(Framework::Build::cuda, facts.package.name);
  if (reader.python.windows) return load_cupy_dlls(reader);

  // Most kernels are compiled at run time. Those that ship show which GPUs the build supports.
  for (const auto& module : reader.glob("cupy/cuda/cub.*.so")) reader.read_kernels(module);
  const Strings runtime = reader.glob("cupy_backends/cuda/api/runtime.*.so");
  const auto caller = runtime.empty() ? std::nullopt : reader.open_own(runtime.front());
  if (!caller) return reader.context.note_unknown("the libraries of CuPy", "its runtime module was not found");

  const bool pathfinder = facts.release() >= Version{14};
  // It cannot work at all without NVRTC, and hardly without cuBLAS. The others are loaded on first use.
  const Strings essential{"libnvrtc", "libcublasLt", "libcublas"};
  Strings stems = essential;
  append(stems, {"libnvJitLink", "libcufft", "libcurand", "libcusparse", "libcusolver"});
  for (const auto& stem : stems) {
    const auto name = reader.soname(stem);
    if (name && pathfinder) find_like_pathfinder(reader, *name);
    if (stem != "libcublasLt" && stem != "libnvJitLink") reader.open_cuda_library(stem, *caller, !has(essential, stem));
  }
}

}  // namespace gpuready
