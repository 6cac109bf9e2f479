#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

/// The provider has no RPATH. NVIDIA's wheels are used only if the program asks, which the manual tells it to do.
void import_cuda_provider(FrameworkReader& reader, const std::string& provider) {
  const bool windows = reader.python.windows;
  const auto load = [&] {
    if (windows) reader.load_dlls({provider}, DllProcess::Search::altered);
    if (const auto caller = windows ? FrameworkReader::Id() : reader.open_own(provider)) reader.open_listed(*caller);
  };
  if (windows) reader.note_if_lost(provider);
  if (windows) reader.load_dlls({"onnxruntime/capi/onnxruntime_pybind11_state*.pyd"}, reader.like_python);
  const auto before_provider = std::pair(reader.process, reader.dlls);
  load();
  const int absent = reader.absent_cuda_libraries();
  const bool can_preload =
      (windows || absent > 0) && contains(reader.text("onnxruntime/__init__.py"), "def preload_dlls");
  if (windows) reader.finds_wheels = can_preload;
  if (absent == 0 || !can_preload) return;
  std::tie(reader.process, reader.dlls) = before_provider;
  reader.optional_libraries.clear();
  if (windows) {
    for (const char* stem : {"libcublasLt", "libcublas", "libcufft", "libcurand", "libcudart", "libcudnn"}) {
      const std::string name = reader.library_name(stem);
      reader.load_first_dll(name, reader.dlls_in({reader.path("torch/lib")}, name));
      reader.load_first_dll(name, reader.in_wheels(name));
    }
  } else {
    reader.preload_listed();
  }
  load();
  if (reader.absent_cuda_libraries() < absent) reader.facts.needs_call = "onnxruntime.preload_dlls()";
}

const OwnReader onnxruntime_reader("onnxruntime", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const std::string provider = reader.python.windows ? "onnxruntime/capi/onnxruntime_providers_cuda.dll"
                                                     : "onnxruntime/capi/libonnxruntime_providers_cuda.so";
  const std::string info = reader.text("onnxruntime/capi/build_and_package_info.py");
  // With two builds installed, this file belongs to the one that was unpacked last.
  const auto owner = python_value(info, "package_name");
  if (const Package* package = reader.python.package(owner.value_or(""))) facts.package = *package;
  facts.version = python_value(info, "__version__").value_or(facts.version);
  const bool has_provider = reader.context.files.exists(reader.path(provider));
  if (owner ? *owner != "onnxruntime-gpu" && (!has_provider || reader.python.package("onnxruntime-gpu") != nullptr)
            : !has_provider && facts.package.name != "onnxruntime-gpu") {
    return reader.set_build(Framework::Build::cpu, msg::files_are_of(owner.value_or(facts.package.name)));
  }
  reader.set_build(Framework::Build::cuda, verbatim(reader.path(provider)));
  facts.cuda = Version::parse_prefix(python_value(info, "cuda_version").value_or(""));
  if (!facts.cuda) facts.cuda = reader.linked_cuda(provider);
  if (const auto* build = reader.info.build_of(facts.release(), facts.cuda)) {
    if (!facts.cuda) facts.cuda = build->cuda;
    facts.cudnn_wanted = build->cudnn;
  }
  if (!facts.cudnn_wanted && facts.release() >= Version{1, 19}) facts.cudnn_wanted = Version{9};
  reader.read_kernels(provider);
  import_cuda_provider(reader, provider);
});

}  // namespace
}  // namespace gpuready
