#include <algorithm>

#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/python/frameworks/reader.hpp"
#include "probe/python/packages.hpp"

namespace gpuready {
namespace {

/// 2.x ships a plugin for each CUDA version, and takes the newest that loads. If none does, the nearest is reported.
void read_plugins(FrameworkReader& reader, Strings plugins) {
  std::sort(plugins.begin(), plugins.end(),
            [](const auto& a, const auto& b) { return version_in_name(a, 1) > version_in_name(b, 1); });
  const ProcessImage before_import = reader.process;
  std::string best;
  int fewest_absent = 0;
  for (const auto& plugin : plugins) {
    reader.open_own(plugin);
    const int absent = reader.absent_cuda_libraries();
    if (best.empty() || absent < fewest_absent) {
      best = plugin;
      fewest_absent = absent;
    }
    reader.process = before_import;
  }
  reader.open_own(best);
  reader.facts.cuda = version_in_name(best, 1);
  reader.set_build(Framework::Build::cuda, best);
  reader.read_kernels("mindspore/lib/plugin/gpu/libcuda_ops.so." +
                      reader.facts.cuda.value_or(Version()).first(1).str());
  reader.read_kernels(best);
}

/// In 1.x the GPU build is a package of its own, linked against one CUDA version.
void read_gpu_package(FrameworkReader& reader) {
  reader.set_build(Framework::Build::cuda, reader.path("mindspore/default_config.py"));
  for (const char* pattern :
       {"mindspore/lib/libcuda_ops.so*", "mindspore/lib/libmindspore*.so", "mindspore/_c_expression.*.so"}) {
    for (const auto& library : reader.glob(pattern)) {
      reader.facts.cuda = std::max(reader.facts.cuda, reader.linked_cuda(library));
      reader.read_kernels(library);
    }
  }
  for (const auto& module : reader.glob("mindspore/_c_expression.*.so")) reader.open_own(module);
}

}  // namespace

void read_mindspore(FrameworkReader& reader) {
  reader.facts.version =
      python_value(reader.text("mindspore/version.py"), "__version__").value_or(reader.facts.version);
  const Strings plugins = reader.glob("mindspore/lib/plugin/libmindspore_gpu.so.*");
  if (!plugins.empty()) return read_plugins(reader, plugins);
  const auto target = python_value(reader.text("mindspore/default_config.py"), "__device_target__");
  if (target ? contains(lower(*target), "gpu") : reader.facts.package.name == "mindspore-gpu")
    return read_gpu_package(reader);
  if (target || !reader.glob("mindspore/lib").empty())
    reader.set_build(Framework::Build::cpu, "it has no libmindspore_gpu plugin");
}

}  // namespace gpuready
