// Finds the inference engines that are programs of their own, and the device code in their libraries.
#include "probe/python/python.hpp"

namespace gpuready {
namespace {

/// A build whose libraries are not found may hold them itself, so nothing is known of it.
Extension read_engine(const Context& context, const FrameworkInfo& info, const std::string& program) {
  Extension facts{.package = info.id, .is_program = true};
  Strings files;
  for (const auto& pattern : info.extension.libraries) {
    const std::string whole = normal_path(join_path(parent_path(context.resolve(program)), pattern));
    const std::size_t start = whole.rfind('/', whole.find('*'));
    for (const auto& path : context.files.glob(whole.substr(0, start + 1), whole.substr(start + 1)))
      add_once(files, context.resolve(path));
  }
  DeviceCode code;
  bool may_use_gpu = false;
  for (const auto& path : files) {
    const bool for_cuda = contains(file_name(path), "cuda");
    if (for_cuda) code.merge(context.device_code(path).value_or(DeviceCode()));
    may_use_gpu = may_use_gpu || for_cuda || matches_any(info.extension.other_backends, file_name(path));
  }
  if (!code.empty()) facts.kernels = code;
  facts.cpu_only = !files.empty() && !may_use_gpu;
  return facts;
}

}  // namespace

std::vector<Extension> probe_engine_programs(const Context& context) {
  std::vector<Extension> engines;
  for (const auto& info : context.knowledge().frameworks.known_extensions()) {
    for (const auto& name : info.extension.programs) {
      const auto program = context.find_program(name);
      if (!program) continue;
      engines.push_back(read_engine(context, info, *program));
      break;
    }
  }
  return engines;
}

}  // namespace gpuready
