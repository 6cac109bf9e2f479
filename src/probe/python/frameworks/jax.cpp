#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/python/frameworks/reader.hpp"
#include "probe/python/packages.hpp"

namespace gpuready {
namespace {

/// The CUDA major version of the newest plugin, which is the one that JAX picks.
std::optional<int> plugin_major(const Python& python) {
  std::optional<int> major;
  for (const auto& package : python.packages) {
    if (wildcard_match("jax-cuda*-p*", package.name))
      major = std::max(major, leading_number(after(package.name, "jax-cuda")));
  }
  return major;
}

/// Before 0.4.30 CUDA was built into jaxlib, as in 0.4.25+cuda12.cudnn89.
void read_without_plugin(FrameworkReader& reader) {
  const Package* jaxlib = reader.python.package("jaxlib");
  if (jaxlib == nullptr) return;
  if (!jaxlib->cuda) {
    const bool rocm = any_of(reader.python.packages, [](const Package& p) { return p.name.starts_with("jax-rocm"); });
    return reader.set_build(rocm ? Framework::Build::rocm : Framework::Build::cpu,
                            "no jax-cuda12-plugin or jax-cuda13-plugin is installed");
  }
  reader.facts.cuda = jaxlib->cuda;
  reader.set_build(Framework::Build::cuda, jaxlib->metadata_directory);
  reader.read_kernels("jaxlib/xla_extension.so");
  reader.open_own("jaxlib/xla_extension.so");
}

}  // namespace

void read_jax(FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const auto major = plugin_major(reader.python);
  if (!major) return read_without_plugin(reader);
  facts.cuda = Version{*major};
  reader.set_build(Framework::Build::cuda, strf("jax-cuda{}-plugin", *major));
  const auto* build = reader.context.knowledge().frameworks.at(facts.id).build_of(facts.release(), facts.cuda);
  facts.cudnn_wanted =
      build != nullptr && build->cudnn ? *build->cudnn : Version{facts.release() < Version{0, 4, 29} ? 8 : 9};

  // The plugin's Python code loads the wheels' copies first, in this order.
  const Strings stems{"libcudart",   "libnvrtc",    "libcublas", "libcublasLt", "libcupti",
                      "libcusparse", "libcusolver", "libcufft",  "libcudnn"};
  for (const auto& stem : stems) {
    if (const auto name = reader.soname(stem)) reader.preload(*name);
  }
  const std::string plugin = strf("jax_plugins/xla_cuda{}/xla_cuda_plugin.so", *major);
  reader.read_kernels(plugin);
  const auto caller = reader.open_own(plugin);
  if (!caller) return reader.context.note_unknown("the libraries of JAX", plugin + " was not found");
  for (const auto& stem : stems) {
    if (stem != "libnvrtc") reader.open_cuda_library(stem, *caller);
  }
  reader.find_xla_files();
}

}  // namespace gpuready
