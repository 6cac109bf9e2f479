#include "diagnose/platform_lines.hpp"

#include <array>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

using State = LayerStatus::State;

LayerStatus distributions_line(const WslInstall& wsl) {
  if (!wsl.distributions) return {"wsl", "WSL", State::unknown, "not examined"};
  if (wsl.distributions->empty()) return {"wsl", "WSL", State::absent, "no distribution"};
  Strings names;
  for (const auto& one : *wsl.distributions)
    names.push_back(strf("{} (WSL {}{})", one.name, one.version, one.is_default ? ", default" : ""));
  return {"wsl", "WSL", State::ok,
          strf("{}{}{}", wsl.version ? wsl.version->str() + ": " : "", join(names, ", "),
               wsl.wanted.empty() ? "; --wsl NAME looks inside one" : "")};
}

LayerStatus studios_line(const std::vector<VisualStudio>& studios) {
  Strings names;
  for (const auto& studio : studios) {
    Strings toolsets;
    for (const auto& toolset : studio.toolsets) add_once(toolsets, toolset.version.first(2).str());
    names.push_back(strf("{} (toolset {})", after(studio.name, "Visual Studio "), join_and(toolsets)));
  }
  return {"visual-studio", "Visual Studio", names.empty() ? State::absent : State::ok,
          names.empty() ? "none with C++" : join(names, "; ")};
}

std::string state_of(const Engine& engine) {
  return std::array{"", "answers", "does not answer", "refuses this user", "on another machine, not examined"}.at(
      static_cast<std::size_t>(engine.state));
}

LayerStatus engines_line(const Containers& containers) {
  if (containers.engines.empty()) return {"docker", "Containers", State::absent, "no engine"};
  Strings parts;
  for (const auto& engine : containers.engines) {
    const bool client_only =
        engine.kind == Engine::Kind::docker && !engine.installed_here && engine.state == Engine::State::down;
    parts.push_back(client_only
                        ? "Docker's client, with no engine"
                        : listed({engine.name() + (engine.version ? " " + engine.version->str() : ""), state_of(engine),
                                  engine.has_runtime("nvidia") == true ? "nvidia runtime" : ""}));
  }
  const bool own_toolkit = any_of(containers.engines, [](const Engine& engine) {
    return engine.kind == Engine::Kind::desktop || engine.kind == Engine::Kind::snap;
  });
  if (containers.has_toolkit == true)
    parts.push_back(
        listed({"Container Toolkit" + (containers.toolkit_version ? " " + containers.toolkit_version->str() : ""),
                containers.cdi_specs.empty() ? "" : "CDI"}));
  const bool bare = containers.has_toolkit == false && !own_toolkit && containers.cdi_specs.empty();
  if (bare) parts.emplace_back("no Container Toolkit");
  const bool far =
      all_of(containers.engines, [](const Engine& engine) { return engine.state == Engine::State::elsewhere; });
  const bool idle =
      all_of(containers.engines, [](const Engine& engine) { return engine.state == Engine::State::down; });
  return {"docker", "Containers", far ? State::unknown : bare || idle ? State::absent : State::ok, join(parts, "; ")};
}

}  // namespace

std::vector<LayerStatus> platform_lines(const Situation& situation, bool asked) {
  const Machine& machine = situation.machine;
  std::vector<LayerStatus> lines;
  const bool native = machine.system.windows && machine.windows;
  if (native) lines.push_back(distributions_line(machine.windows->wsl));
  if (machine.containers && (asked || !machine.containers->engines.empty()))
    lines.push_back(engines_line(*machine.containers));
  if (native && machine.windows->visual_studios) lines.push_back(studios_line(*machine.windows->visual_studios));
  return lines;
}

LayerStatus msvc_line(const Situation& situation, const Toolkit& toolkit) {
  const HostCompiler compiler = toolkit.compiler.value_or(HostCompiler());
  Strings accepted;
  for (const auto& one : accepted_toolsets(situation, toolkit)) add_once(accepted, one.toolset->version.first(2).str());
  const std::string others = accepted.empty() ? "" : "nvcc accepts the installed " + join_and(accepted);
  if (!compiler.path.empty())
    return {"compiler", "Compiler", compiler.version ? State::ok : State::unknown,
            listed({"MSVC " + (compiler.version ? compiler.version->first(2).str() : "of unknown version"),
                    compiler.path, others})};
  const bool known = situation.machine.system.variables.has_value();
  return {"compiler", "Compiler",
          !accepted.empty() ? State::ok
          : known           ? State::absent
                            : State::unknown,
          listed({known ? "no cl.exe on PATH" : "PATH is unknown", others})};
}

}  // namespace gpuready
