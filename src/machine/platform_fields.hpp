#pragma once

#include <array>

#include "machine/container/engines.hpp"
#include "machine/python/workplace.hpp"
#include "machine/windows/windows.hpp"

// The part of fields.hpp that lists the facts about Windows, container engines and the workplace.
namespace gpuready {

constexpr std::array<const char*, 5> spellings(Engine::Kind /*kind*/) {
  return {"docker", "rootless", "snap", "desktop", "podman"};
}
constexpr std::array<const char*, 5> spellings(Engine::State /*kind*/) {
  return {"not_asked", "answers", "down", "denied", "elsewhere"};
}

template <typename Visitor>
void fields(Visitor& v, Place& x) {
  v("file", x.file);
  v("line", x.line);
}

template <typename Visitor>
void fields(Visitor& v, ConfigFault& x) {
  v("place", x.place);
  v("message", x.message);
}

template <typename Visitor>
void fields(Visitor& v, MsvcToolset& x) {
  v("version", x.version);
  v("oldest_cuda", x.oldest_cuda);
}

template <typename Visitor>
void fields(Visitor& v, VisualStudio& x) {
  v.word("name", x.name);
  v("root", x.root);
  v("vcvarsall", x.vcvarsall);
  v("toolsets", x.toolsets);
  v("customizations", x.customizations);
  v("integrations", x.integrations);
}

template <typename Visitor>
void fields(Visitor& v, WslDistribution& x) {
  v("name", x.name);
  v("version", x.version);
  v("is_default", x.is_default);
}

template <typename Visitor>
void fields(Visitor& v, WslSettings& x) {
  v("file", x.file);
  v("memory", x.memory);
  v("swap", x.swap);
  v.word("gpu_off", x.gpu_off);
  v("faults", x.faults);
}

template <typename Visitor>
void fields(Visitor& v, WslInstall& x) {
  v("version", x.version);
  v("has_kernel", x.has_kernel);
  v("distributions", x.distributions);
  v("has_desktop_distribution", x.has_desktop_distribution);
  v("settings", x.settings);
  v("wanted", x.wanted);
  v("failure", x.failure);
}

template <typename Visitor>
void fields(Visitor& v, Windows& x) {
  v.word("edition", x.edition);
  v("server", x.server);
  v("hypervisor_runs", x.hypervisor_runs);
  v("firmware_allows_virtualization", x.firmware_allows_virtualization);
  v("hypervisor_switched_off", x.hypervisor_switched_off);
  v("has_vm_platform", x.has_vm_platform);
  v("has_wsl_feature", x.has_wsl_feature);
  v.word("pending_restart", x.pending_restart);
  v("memory", x.memory);
  v("paging_limit", x.paging_limit);
  v("winsock_layers", x.winsock_layers);
  v("code_page", x.code_page);
  v.word("outside_ascii", x.outside_ascii);
  v("cuda_on_machine_path", x.cuda_on_machine_path);
  v("cxx_runtime", x.cxx_runtime);
  v("visual_studios", x.visual_studios);
  v("wsl", x.wsl);
}

template <typename Visitor>
void fields(Visitor& v, DaemonConfig& x) {
  v("file", x.file);
  v("faults", x.faults);
  v("runtimes", x.runtimes);
  v("default_runtime", x.default_runtime);
  v("nvidia_program", x.nvidia_program);
  v("nvidia_program_exists", x.nvidia_program_exists);
  v("cdi", x.cdi);
  v("mentions_nvidia", x.mentions_nvidia);
}

template <typename Visitor>
void fields(Visitor& v, Engine& x) {
  v("kind", x.kind);
  v("client", x.client);
  v("state", x.state);
  v("detail", x.detail);
  v("version", x.version);
  v("installed_here", x.installed_here);
  v("socket_group", x.socket_group);
  v("runtimes", x.runtimes);
  v("default_runtime", x.default_runtime);
  v("systemd_cgroups", x.systemd_cgroups);
  v("on_hyper_v", x.on_hyper_v);
  v("config", x.config);
}

template <typename Visitor>
void fields(Visitor& v, CdiSpec& x) {
  v("file", x.file);
  v("version", x.version);
  v("lost_files", x.lost_files);
}

template <typename Visitor>
void fields(Visitor& v, Containers& x) {
  v("engines", x.engines);
  v("has_toolkit", x.has_toolkit);
  v("has_hook", x.has_hook);
  v("toolkit_version", x.toolkit_version);
  v("no_cgroups", x.no_cgroups);
  v("cdi_specs", x.cdi_specs);
  v("oci_hook", x.oci_hook);
  v("retired_repositories", x.retired_repositories);
  v("has_systemd", x.has_systemd);
}

template <typename Visitor>
void fields(Visitor& v, Interpreter& x) {
  v("path", x.path);
  v("version", x.version);
  v("makes_environments", x.makes_environments);
}

template <typename Visitor>
void fields(Visitor& v, Profiler& x) {
  v.word("name", x.name);
  v("path", x.path);
  v("version", x.version);
  v.word("chips", x.chips);
}

template <typename Visitor>
void fields(Visitor& v, Workplace& x) {
  v("project", x.project);
  v("environment", x.environment);
  v("user_id", x.user_id);
  v("store", x.store);
  v("free_in_project", x.free_in_project);
  v("free_in_store", x.free_in_store);
  v("free_in_system", x.free_in_system);
  v("interpreters", x.interpreters);
  v("uv", x.uv);
  v("conda", x.conda);
  v("has_curl", x.has_curl);
  v("conda_prefix", x.conda_prefix);
  v("gcc", x.gcc);
  v("dockerfile", x.dockerfile);

  v.word("container_files", x.container_files);
  v("images", x.images);
}

}  // namespace gpuready
