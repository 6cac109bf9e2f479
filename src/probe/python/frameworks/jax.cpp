#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

/// Returns the CUDA major version of the newest plugin, which is the one that JAX picks.
std::optional<int> plugin_major(const Python& python, const std::string& prefix) {
  std::optional<int> major;
  for (const auto& package : python.packages) {
    if (wildcard_match(prefix + "*-p*", package.name))
      major = std::max(major, leading_number(after(package.name, prefix)));
  }
  return major;
}

/// Before 0.4.30 CUDA was built into jaxlib, as in 0.4.25+cuda12.cudnn89.
void read_without_plugin(FrameworkReader& reader) {
  const Package* jaxlib = reader.python.package("jaxlib");
  if (jaxlib == nullptr) return;
  if (!jaxlib->cuda) {
    const bool rocm = any_of(reader.python.packages, [](const Package& p) { return p.name.starts_with("jax-rocm"); });
    return reader.set_build(rocm ? Framework::Build::rocm : Framework::Build::cpu, msg::no_jax_plugin());
  }
  reader.facts.cuda = jaxlib->cuda;
  reader.set_build(Framework::Build::cuda, verbatim(jaxlib->metadata_directory));
  reader.read_kernels("jaxlib/xla_extension.so");
  reader.open_own("jaxlib/xla_extension.so");
}

const OwnReader jax_reader("jax", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const auto major = plugin_major(reader.python, reader.info.plugin_prefix);
  if (!major) return read_without_plugin(reader);
  facts.cuda = Version{*major};
  reader.set_build(Framework::Build::cuda, verbatim(strf("jax-cuda{}-plugin", *major)));
  const auto* build = reader.info.build_of(facts.release(), facts.cuda);
  facts.cudnn_wanted = Version{facts.release() < Version{0, 4, 29} ? 8 : 9};
  if (build != nullptr && build->cudnn) facts.cudnn_wanted = build->cudnn;

  // The plugin's Python code loads the wheels' copies first.
  reader.preload_listed();
  const std::string plugin = strf("jax_plugins/xla_cuda{}/xla_cuda_plugin.so", *major);
  reader.read_kernels(plugin);
  const auto caller = reader.open_own(plugin);
  if (!caller) return reader.note_unknown_libraries(plugin);
  reader.open_listed(*caller);
  reader.find_xla_files({"jax/cuda", "jaxlib/cuda"});
});

}  // namespace
}  // namespace gpuready
