// Container engines, and whether they can give a container the GPU.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using What = EngineAction::What;

struct Setup {
  const Containers& containers;
  const Engine& engine;

  [[nodiscard]] Remedy to(What what) const { return EngineAction{what, engine.kind}; }
  /// Docker Desktop and the snap bring a toolkit of their own.
  [[nodiscard]] bool uses_system_toolkit() const {
    return engine.kind != Engine::Kind::desktop && engine.kind != Engine::Kind::snap;
  }
  [[nodiscard]] bool older_than(const Version& version) const { return engine.version && *engine.version < version; }
  [[nodiscard]] std::string title() const {
    return engine.name() + (engine.version ? " " + engine.version->str() : "");
  }
};

Verdict desktop_unsupported(const Situation& situation, const Setup& setup) {
  const Machine& machine = situation.machine;
  const bool server = machine.windows && machine.windows->server;
  if (setup.engine.kind != Engine::Kind::desktop ||
      (!server && (machine.system.windows || machine.wsl || machine.system.in_container)))
    return std::nullopt;
  return Finding{"container.desktop-unsupported",
                 server ? "Docker does not support Docker Desktop on Windows Server"
                        : "Docker Desktop for Linux has no GPU support",
                 {server ? "this is Windows Server, and Docker Desktop is installed"
                         : "the docker command leads to Docker Desktop"},
                 {Advice{server ? "Remove Docker Desktop, and use Docker Engine inside a WSL distribution."
                                : "Use Docker Engine instead: docker context use default"},
                  EngineAction{What::install}}};
}

Verdict desktop_without_wsl(const Situation& /*situation*/, const Setup& setup) {
  if (!setup.engine.on_hyper_v) return std::nullopt;
  return Finding{"container.desktop-unsupported",
                 "Docker Desktop has a GPU only with its WSL 2 engine",
                 {"its settings choose Hyper-V"},
                 {Advice{"In Docker Desktop, under Settings and General, turn on the WSL 2 based engine."}}};
}

Verdict config_invalid(const Situation& /*situation*/, const Setup& setup) {
  const auto& config = setup.engine.config;
  if (!config || config->faults.empty()) return std::nullopt;
  const bool runs = setup.engine.state == Engine::State::answers;
  Finding finding{"container.config-invalid",
                  runs ? "daemon.json will stop Docker at its next start" : "Docker cannot start with this daemon.json",
                  {},
                  {setup.to(What::mend_config), setup.to(What::restart)},
                  runs ? Severity::warning : Severity::error};
  for (const auto& fault : config->faults) finding.evidence.push_back(fault.str());
  return finding;
}

Verdict unreachable(const Situation& situation, const Setup& setup) {
  const Engine& engine = setup.engine;
  if (engine.state == Engine::State::denied)
    return Finding{"container.permission",
                   "This user may not use " + engine.name(),
                   {engine.detail},
                   {setup.to(What::join_group)}};
  if (engine.state != Engine::State::down) return std::nullopt;
  if (engine.kind != Engine::Kind::docker || engine.installed_here || situation.machine.system.in_container)
    return Finding{
        "container.daemon-down", engine.name() + " does not answer", {engine.detail}, {setup.to(What::start)}};
  return Finding{"container.daemon-down",
                 "The docker command has no engine to talk to",
                 {engine.detail, "there is no dockerd here"},
                 {setup.to(What::install)}};
}

Verdict toolkit_missing(const Situation& situation, const Setup& setup) {
  const Containers& containers = setup.containers;
  const Engine& engine = setup.engine;
  if (!setup.uses_system_toolkit() || !containers.has_toolkit) return std::nullopt;
  const bool podman = engine.kind == Engine::Kind::podman;
  const bool has_cdi = !containers.cdi_specs.empty();
  Finding finding{"container.toolkit-missing",
                  "The NVIDIA Container Toolkit is not installed",
                  {},
                  {setup.to(What::install_toolkit), setup.to(podman ? What::generate_cdi : What::register_runtime)}};
  if (!*containers.has_toolkit && !has_cdi) {
    finding.evidence = {strf("{} is here, and nvidia-ctk is not", engine.name())};
    // The engine may have another PATH.
    if (engine.runtimes && has(*engine.runtimes, "nvidia")) finding.severity = Severity::warning;
  } else if (podman && !has_cdi && containers.oci_hook.empty()) {
    return Finding{finding.id,
                   "Podman has no CDI file for the GPU",
                   {"neither /etc/cdi nor /var/run/cdi describes nvidia.com/gpu"},
                   {setup.to(What::generate_cdi)}};
  } else if (!podman && !containers.has_hook &&
             (!has_cdi || !(engine.version >= situation.knowledge.containers.docker_gpus_by_cdi))) {
    finding.summary = "Only a part of the NVIDIA Container Toolkit is installed";
    finding.evidence = {"--gpus needs nvidia-container-runtime-hook"};
    if (has_cdi) finding.severity = Severity::warning;
  } else if (engine.config && engine.config->nvidia_program_exists == false &&
             engine.config->nvidia_program.starts_with('/')) {
    return Finding{finding.id,
                   "The nvidia runtime leads nowhere",
                   {strf("{} names {}, which does not exist", engine.config->file, engine.config->nvidia_program)},
                   {setup.to(What::register_runtime)},
                   engine.default_runtime == "nvidia" ? Severity::error : Severity::warning};
  } else {
    return std::nullopt;
  }
  return finding;
}

Verdict too_old_for_driver(const Situation& situation, const Setup& setup) {
  const ContainerTable& table = situation.knowledge.containers;
  const auto& driver = situation.driver.version;
  if (situation.driver.platform != DriverPlatform::windows || !driver || driver->major_part() < table.wsl_driver)
    return std::nullopt;
  const bool desktop = setup.engine.kind == Engine::Kind::desktop;
  const auto& version = desktop ? setup.engine.version : setup.containers.toolkit_version;
  const Version& needed = desktop ? table.wsl_desktop : table.wsl_toolkit;
  if (!version || *version >= needed || setup.engine.kind == Engine::Kind::snap) return std::nullopt;
  return Finding{
      "container.toolkit-outdated",
      strf("{} {} is too old for driver {}", desktop ? "Docker Desktop" : "The Container Toolkit", version->str(),
           driver->str()),
      {strf("from driver {} on, {} or later is needed, or CUDA fails with error 500", table.wsl_driver, needed.str())},
      desktop ? std::vector<Remedy>{Advice{"Update Docker Desktop."}}
              : std::vector{setup.to(What::install_toolkit), setup.to(What::restart)}};
}

Verdict engine_too_old(const Situation& situation, const Setup& setup) {
  const ContainerTable& table = situation.knowledge.containers;
  const bool podman = setup.engine.kind == Engine::Kind::podman;
  const Version& needed = podman ? table.podman_cdi : table.docker_gpus;
  if (setup.engine.kind == Engine::Kind::desktop || !setup.older_than(needed) ||
      (podman && !setup.containers.oci_hook.empty()))
    return std::nullopt;
  return Finding{"container.toolkit-outdated",
                 setup.title() + " is too old to pass a GPU",
                 {needed.str() + " or later is needed"},
                 {Advice{strf("Update {}.", setup.engine.name())}}};
}

/// Podman always goes by the CDI file. Docker does for --device, and lately for --gpus too.
Verdict cdi_unusable(const Situation& situation, const Setup& setup) {
  const ContainerTable& table = situation.knowledge.containers;
  const bool podman = setup.engine.kind == Engine::Kind::podman;
  const bool decides = podman || setup.engine.version >= table.docker_gpus_by_cdi;
  for (const auto& spec : setup.uses_system_toolkit() ? setup.containers.cdi_specs : std::vector<CdiSpec>()) {
    Finding finding{"container.toolkit-outdated",
                    "",
                    {},
                    {setup.to(What::generate_cdi)},
                    decides ? Severity::error : Severity::warning};
    if (!spec.lost_files.empty()) {
      finding.summary = "The CDI file was made for another driver";
      finding.evidence = {strf("{} names {}, which is gone", spec.file, spec.lost_files.front())};
      return finding;
    }
    if (spec.version >= table.cdi_version && setup.older_than(podman ? table.cdi_podman : table.cdi_docker)) {
      finding.summary = strf("{} cannot read the CDI file", setup.title());
      finding.evidence = {strf("{} is of version {}", spec.file, spec.version.value_or(Version()).str())};
      return as(podman ? Severity::error : Severity::note, finding);
    }
  }
  return std::nullopt;
}

/// The hook writes the device rules itself, which a rootless engine may not, and which nothing else does for it.
Verdict device_rules(const Situation& situation, const Setup& setup) {
  const Containers& containers = setup.containers;
  const Engine::Kind kind = setup.engine.kind;
  const bool by_cdi =
      !containers.cdi_specs.empty() && setup.engine.version >= situation.knowledge.containers.docker_gpus_by_cdi;
  if (!containers.has_hook || by_cdi || situation.machine.wsl) return std::nullopt;
  const char* id = "container.lost-gpu";
  const std::string file = container_toolkit_config;
  if (kind == Engine::Kind::docker && containers.no_cgroups)
    return Finding{id,
                   "Containers get the GPU's device nodes, and may not use them",
                   {file + " sets no-cgroups = true, which suits only a rootless engine"},
                   {setup.to(What::manage_cgroups)}};
  if (kind == Engine::Kind::rootless && !containers.no_cgroups)
    return Finding{id,
                   "Rootless Docker cannot write the device rules for --gpus",
                   {file + " does not set no-cgroups = true"},
                   {setup.to(What::leave_cgroups_alone)}};
  if (kind != Engine::Kind::docker || !setup.engine.systemd_cgroups) return std::nullopt;
  return Finding{
      id,
      "A running container can lose the GPU when systemd reloads",
      {"Docker uses systemd's cgroups, and --gpus goes through the NVIDIA hook"},
      {setup.to(What::generate_cdi), Advice{"Start long jobs with --device nvidia.com/gpu=all instead of --gpus all."}},
      Severity::note};
}

Verdict clashing_parts(const Situation& situation, const Setup& setup) {
  const Containers& containers = setup.containers;
  const char* id = "container.config-invalid";
  if (setup.engine.kind == Engine::Kind::podman && !containers.oci_hook.empty() && !containers.cdi_specs.empty())
    return Finding{id,
                   "Podman has both NVIDIA's old hook and a CDI file",
                   {containers.oci_hook + " exists"},
                   {Advice{"Move that file away."}},
                   Severity::warning};
  if (setup.engine.kind != Engine::Kind::snap || containers.has_toolkit != true ||
      !(setup.engine.version >= situation.knowledge.containers.docker_gpus_by_cdi))
    return std::nullopt;
  return Finding{id,
                 "The system's Container Toolkit clashes with the snap's own",
                 {setup.title() + " brings one"},
                 {Advice{"Remove the nvidia-container-toolkit packages, or start containers with "
                         "--gpus=\"all,driver=nvidia.runtime-hook\"."}},
                 Severity::warning};
}

Verdict runtime_unlisted(const Situation& /*situation*/, const Setup& setup) {
  const Engine& engine = setup.engine;
  if (!setup.uses_system_toolkit() || setup.containers.has_toolkit != true || engine.has_runtime("nvidia") != false)
    return std::nullopt;
  if (engine.config && has(engine.config->runtimes, "nvidia"))
    return Finding{"container.toolkit-missing",
                   "Docker has not been restarted since the nvidia runtime was added",
                   {engine.config->file + " has it, and the running engine does not"},
                   {setup.to(What::restart)},
                   Severity::warning};
  return Finding{
      "container.toolkit-missing",
      "The nvidia runtime is not registered. --gpus works without it; runtime: nvidia and dev containers do not",
      {"Docker does not list it"},
      {setup.to(What::register_runtime)},
      Severity::note};
}

/// Up to the first error: the rest would only be its consequences.
Findings judge(const Situation& situation, const Setup& setup) {
  Findings findings;
  if (setup.engine.state == Engine::State::elsewhere) return findings;
  for (const auto rule :
       {desktop_unsupported, desktop_without_wsl, config_invalid, unreachable, engine_too_old, toolkit_missing,
        too_old_for_driver, cdi_unusable, device_rules, clashing_parts, runtime_unlisted}) {
    add(findings, rule(situation, setup));
    if (!findings.empty() && findings.back().severity == Severity::error &&
        findings.back().id != "container.permission")
      break;
  }
  return findings;
}

/// Docker is installed for many things. Its faults count only where someone has begun to give it the GPU.
void weigh_unasked(const Containers& containers, const Engine& engine, Findings& findings) {
  const bool meant_for_gpu = containers.has_toolkit == true || !containers.cdi_specs.empty() ||
                             !containers.retired_repositories.empty() ||
                             (engine.config && engine.config->mentions_nvidia);
  const bool bare_client =
      engine.kind == Engine::Kind::podman || (engine.kind == Engine::Kind::docker && !engine.installed_here &&
                                              !engine.config && engine.state != Engine::State::answers);
  if (!meant_for_gpu && bare_client) findings.clear();
  for (auto& finding : findings) {
    // Docker Desktop is opened when it is needed, and many people type sudo on purpose.
    const bool everyday =
        finding.id == "container.permission" || (!meant_for_gpu && finding.id != "container.config-invalid");
    if (everyday)
      finding.severity =
          std::max(finding.severity, finding.id == "container.daemon-down" ? Severity::note : Severity::warning);
  }
}

/// Not just a client that has no engine behind it.
bool is_real(const Engine& engine) {
  return engine.kind != Engine::Kind::docker || engine.installed_here || engine.config ||
         engine.state != Engine::State::down;
}

/// Whoever types docker is not helped by a Podman that works.
Findings faults_beside(const Situation& situation, const Containers& containers, const Engine& chosen) {
  Findings faults;
  for (const auto& engine : containers.engines) {
    if (&engine == &chosen || engine.kind == Engine::Kind::podman || !is_real(engine)) continue;
    for (auto& finding : judge(situation, {containers, engine})) {
      finding.evidence.push_back(strf("this concerns {}; {} is ready", engine.name(), chosen.name()));
      if (finding.severity == Severity::error) faults.push_back(as(Severity::warning, finding));
    }
  }
  return faults;
}

}  // namespace

Verdict cdi_fault(const Situation& situation, const Engine& engine) {
  const auto& containers = situation.machine.containers;
  return containers ? cdi_unusable(situation, {*containers, engine}) : std::nullopt;
}

const Engine* chosen_engine(const Situation& situation) {
  const auto& containers = situation.machine.containers;
  if (!containers || containers->engines.empty()) return nullptr;
  if (const auto* fine = first_where(containers->engines, [&](const Engine& engine) {
        return !any_of(judge(situation, {*containers, engine}), is_error);
      }))
    return fine;
  const auto* real = first_where(containers->engines, is_real);
  return real != nullptr ? real : containers->engines.data();
}

Findings engine_findings(const Situation& situation, bool asked) {
  const auto& containers = situation.machine.containers;
  Findings findings;
  if (!containers) return findings;
  if (const Engine* engine = chosen_engine(situation)) {
    findings = judge(situation, {*containers, *engine});
    if (!any_of(findings, is_error)) append(findings, faults_beside(situation, *containers, *engine));
    if (!asked) weigh_unasked(*containers, *engine, findings);
  } else if (asked) {
    findings.push_back({"container.engine-missing",
                        "No container engine is installed",
                        {"there is neither docker nor podman"},
                        {EngineAction{What::install}}});
  }
  if (!containers->retired_repositories.empty()) {
    findings.push_back(
        {"container.toolkit-outdated",
         "The package lists of the retired nvidia-docker are still in place",
         {join_and(containers->retired_repositories) + " get no updates, and can stop apt with a Signed-By conflict"},
         {EngineAction{What::drop_retired_repositories}},
         Severity::warning});
  }
  return findings;
}

}  // namespace gpuready
