// The NVIDIA Container Toolkit, and the files that tie it to an engine.
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/node.hpp"
#include "probe/layers.hpp"
#include "remote/site.hpp"

namespace gpuready {
namespace {

std::optional<std::string> find_tool(const Context& context, const std::string& name) {
  Strings directories = context.environment.program_directories();
  append(directories, {"/usr/bin", "/usr/local/bin", "/usr/local/nvidia/toolkit"});
  return is_absolute(name) && !context.files.is_file(name) ? std::nullopt : context.find_program(name, directories);
}

void read_toolkit(const Context& context, const System& system, const Site* here, Containers& containers) {
  std::optional<std::string> tool;
  for (const char* name :
       {"nvidia-ctk", "nvidia-container-runtime", "nvidia-container-runtime-hook", "nvidia-container-toolkit"})
    tool = tool ? tool : find_tool(context, name);
  for (const char* name : {"nvidia-container-toolkit-base", "nvidia-container-toolkit"}) {
    if (system.packages.contains(name)) containers.toolkit_version = Version::parse_prefix(system.packages.at(name));
  }
  if (tool && !containers.toolkit_version && here != nullptr)
    containers.toolkit_version = Version::parse_prefix(after(here->run({*tool, "--version"}).output, "version "));
  containers.has_toolkit = tool || containers.toolkit_version;
  const bool base_only = system.packages.contains("nvidia-container-toolkit-base") &&
                         !system.packages.contains("nvidia-container-toolkit");
  containers.has_hook = containers.has_toolkit == true && !base_only;
  const std::string config = context.files.read_text(container_toolkit_config).value_or("");
  containers.no_cgroups = field(config, "no-cgroups", '=').value_or("").starts_with("true");
}

std::optional<CdiSpec> read_cdi_spec(const Context& context, const std::string& file) try {
  const auto documents = parse_yaml(context.files.read_text(file).value_or(""));
  if (documents.empty() || documents[0]["kind"].value != "nvidia.com/gpu") return std::nullopt;
  CdiSpec spec{file, Version::parse(documents[0]["cdiVersion"].value)};
  for (const auto& mount : documents[0]["containerEdits"]["mounts"].items) {
    const std::string& path = mount["hostPath"].value;
    if (contains(path, ".so") && !context.files.exists(path) && spec.lost_files.size() < 100)
      spec.lost_files.push_back(path);
  }
  return spec;
} catch (const SyntaxError& error) {
  context.note_unknown(Place{file, error.line}.str(), error.what());
  return std::nullopt;
}

Strings retired_repositories(const Context& context) {
  Strings files = context.files.glob("/etc/apt/sources.list.d", "*.list");
  append(files, context.files.glob("/etc/yum.repos.d", "*.repo"));
  std::erase_if(files, [&](const std::string& file) {
    return !any_of(lines(context.files.read_text(file, 65536).value_or("")), [&](const std::string& line) {
      return any_of(context.knowledge().containers.retired_repositories,
                    [&](const std::string& address) { return contains(before(line, "#"), address); });
    });
  });
  return files;
}

}  // namespace

Containers probe_containers(const Context& context, const System& system, AskEngines ask,
                            std::chrono::milliseconds limit) {
  const FileSystem& files = context.files;
  Containers containers{.engines = probe_engines(context, system, ask, limit),
                        .has_systemd = files.exists("/run/systemd/system")};
  if (system.windows) return containers;
  containers.retired_repositories = retired_repositories(context);
  if (containers.engines.empty()) return containers;
  const Site here("", limit);
  read_toolkit(context, system, files.is_live() && ask != AskEngines::none ? &here : nullptr, containers);
  const auto lent = [&](const Engine& engine) { return system.in_container && !engine.installed_here; };
  if (containers.has_toolkit == false && all_of(containers.engines, lent)) containers.has_toolkit.reset();
  for (const auto& directory : {std::string("/etc/cdi"), files.real_path("/var/run/cdi").value_or("/run/cdi")}) {
    for (const auto& name : files.list(directory).value_or(Strings())) {
      auto spec =
          matches_any({"*.yaml", "*.json"}, name) ? read_cdi_spec(context, join_path(directory, name)) : std::nullopt;
      if (spec) containers.cdi_specs.push_back(std::move(*spec));
    }
  }
  for (const auto& hook : files.glob("/usr/share/containers/oci/hooks.d", "oci-nvidia-hook.json"))
    containers.oci_hook = hook;
  for (auto& engine : containers.engines) {
    if (engine.config && !engine.config->nvidia_program.empty() && engine.kind != Engine::Kind::snap &&
        engine.kind != Engine::Kind::desktop)
      engine.config->nvidia_program_exists = find_tool(context, engine.config->nvidia_program).has_value();
  }
  return containers;
}

}  // namespace gpuready
