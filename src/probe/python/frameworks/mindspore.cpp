#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

const OwnReader mindspore_reader("mindspore", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  // 2.x ships a plugin for each CUDA version.
  if (const std::string plugin = reader.open_variant(); !plugin.empty()) {
    reader.set_build(Framework::Build::cuda, verbatim(plugin));
    reader.read_kernels("mindspore/lib/plugin/gpu/libcuda_ops.so." + facts.cuda.value_or(Version()).first(1).str());
    return reader.read_kernels(plugin);
  }
  // In 1.x the GPU build is a package of its own, linked against one CUDA version.
  const auto target = python_value(reader.text("mindspore/default_config.py"), "__device_target__");
  if (target ? contains(lower(*target), "gpu") : facts.package.name == "mindspore-gpu") {
    reader.set_build(Framework::Build::cuda, verbatim(reader.path("mindspore/default_config.py")));
    for (const auto& library : reader.glob(
             {"mindspore/lib/libcuda_ops.so*", "mindspore/lib/libmindspore*.so", "mindspore/_c_expression.*.so"})) {
      facts.cuda = std::max(facts.cuda, reader.linked_cuda(library));
      reader.read_kernels(library);
    }
    for (const auto& module : reader.glob({"mindspore/_c_expression.*.so"})) reader.open_own(module);
  } else if (target || !reader.glob({"mindspore/lib"}).empty()) {
    reader.set_build(Framework::Build::cpu, msg::no_gpu_plugin("libmindspore_gpu"));
  }
});

}  // namespace
}  // namespace gpuready
