#include "base/list.hpp"
#include "probe/python/frameworks/reader.hpp"
#include "probe/python/packages.hpp"

namespace gpuready {
namespace {

void load_provider(FrameworkReader& reader, const std::string& provider) {
  const auto caller = reader.open_own(provider);
  // Newer builds open cuDNN only for the operators that need it.
  if (caller) reader.open_cuda_library("libcudnn", *caller, true);
}

}  // namespace

void read_onnxruntime(FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const std::string provider = reader.python.windows ? "onnxruntime/capi/onnxruntime_providers_cuda.dll"
                                                     : "onnxruntime/capi/libonnxruntime_providers_cuda.so";
  const std::string info_file = "onnxruntime/capi/build_and_package_info.py";
  const std::string info = reader.text(info_file);
  // With two builds installed, this file belongs to the one that was unpacked last.
  const auto owner = python_value(info, "package_name");
  if (const Package* package = reader.python.package(owner.value_or(""))) facts.package = *package;
  facts.version = python_value(info, "__version__").value_or(facts.version);
  const bool has_provider = reader.context.files.exists(reader.path(provider));
  if (owner ? *owner != "onnxruntime-gpu" && (!has_provider || reader.python.package("onnxruntime-gpu") != nullptr)
            : !has_provider && facts.package.name != "onnxruntime-gpu") {
    return reader.set_build(Framework::Build::cpu,
                            "the files in place are those of " + owner.value_or(facts.package.name));
  }
  reader.set_build(Framework::Build::cuda, reader.path(provider));
  facts.cuda = Version::parse_prefix(python_value(info, "cuda_version").value_or(""));
  if (!facts.cuda) facts.cuda = reader.linked_cuda(provider);
  if (const auto* build = reader.context.knowledge().frameworks.at(facts.id).build_of(facts.release(), facts.cuda)) {
    if (!facts.cuda) facts.cuda = build->cuda;
    facts.cudnn_wanted = build->cudnn;
  }
  if (!facts.cudnn_wanted && facts.release() >= Version{1, 19}) facts.cudnn_wanted = Version{9};
  reader.read_kernels(provider);
  if (reader.python.windows) return load_onnxruntime_dlls(reader);

  // The provider has no RPATH. NVIDIA's wheels are used only if the program asks, which the manual tells it to do.
  const ProcessImage before_import = reader.process;
  load_provider(reader, provider);
  const int absent = reader.absent_cuda_libraries();
  if (absent == 0 || !contains(reader.text("onnxruntime/__init__.py"), "def preload_dlls")) return;
  reader.process = before_import;
  reader.optional_libraries.clear();
  for (const char* stem : {"libcublasLt", "libcublas", "libnvrtc", "libcurand", "libcufft", "libcudart", "libcudnn"}) {
    if (const auto name = reader.soname(stem)) reader.preload(*name);
  }
  load_provider(reader, provider);
  if (reader.absent_cuda_libraries() < absent) facts.needs_call = "onnxruntime.preload_dlls()";
}

}  // namespace gpuready
