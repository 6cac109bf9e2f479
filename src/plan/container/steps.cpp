#include "plan/system/steps.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "plan/choices.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

using Kind = Engine::Kind;

Containers containers_of(const Situation& situation) { return situation.machine.containers.value_or(Containers()); }

Engine engine_of(const Situation& situation, Kind kind) {
  const Containers containers = containers_of(situation);
  const auto* engine = first_where(containers.engines, [&](const Engine& one) { return one.kind == kind; });
  return engine == nullptr ? Engine{kind} : *engine;
}

Steps control(const Situation& situation, Kind kind, bool restart) {
  const std::string summary =
      restart ? "Restart Docker, which stops its containers" : "Start Docker, now and at every boot";
  const Machine& machine = situation.machine;
  if (kind == Kind::desktop)
    return {manual(
        strf("{} Docker Desktop{}.", restart ? "Restart" : "Open",
             machine.wsl
                 ? ", and under Resources turn on its integration with this distribution. Install no second Docker here"
                 : ""))};
  if (kind == Kind::podman) return restart ? Steps() : Steps{as_user("See Podman's whole message", {"podman", "info"})};
  if (kind == Kind::snap) return {automatic(summary, Verb::docker_snap, {restart ? "restart" : "start"})};
  if (machine.system.in_container && !engine_of(situation, kind).installed_here)
    return {manual("Start the engine on the host, and give this container its socket.")};
  if (kind == Kind::rootless)
    return {as_user(summary, restart ? Strings{"systemctl", "--user", "restart", "docker"}
                                     : Strings{"systemctl", "--user", "enable", "--now", "docker"})};
  if ((machine.wsl || machine.workplace) && !containers_of(situation).has_systemd)
    return {automatic(restart ? summary
                      : machine.wsl
                          ? "Start Docker; with systemd=true under [boot] in /etc/wsl.conf it starts by itself"
                          : "Start Docker",
                      Verb::docker_service, {restart ? "restart" : "start"})};
  return {restart ? automatic(summary, Verb::restart_docker) : automatic(summary, Verb::enable_service, {"docker"})};
}

Steps join_group(const Situation& situation, Kind kind) {
  const System& system = situation.machine.system;
  if (system.windows) return {manual("Ask the administrator to add you to the docker-users group, and sign in again.")};
  const std::string group = engine_of(situation, kind).socket_group;
  const std::string summary =
      "Join the engine's group, which is as powerful as root. Do not open the socket to everyone";
  if (system.user.empty()) return {manual(summary + ". The command is: sudo usermod -aG docker NAME")};
  Steps steps;
  if (group.empty() && kind == Kind::snap)
    steps.push_back(automatic("Make the group, which the snap does not", Verb::add_docker_group));
  append(steps,
         {automatic(summary, Verb::join_group, {group.empty() ? "docker" : group, system.user}), log_in_again()});
  return steps;
}

/// Renamed, not removed: neither package manager reads a file with another ending.
Steps drop_retired_repositories(const Situation& situation) {
  Steps steps;
  for (const auto& file : containers_of(situation).retired_repositories) {
    Strings edit{"sed", "-i.bak"};
    for (const auto& address : situation.knowledge.containers.retired_repositories)
      append(edit, {"-e", strf("\\#{}#s/^/# /", address)});
    edit.push_back(file);
    // The projects' own lists also hold an old address of the toolkit's. Any other list may hold lines that are needed.
    const bool whole = matches_any({"*/nvidia-docker*", "*/nvidia-container-runtime*", "*.repo"}, file);
    Strings arguments{file};
    if (!whole) append(arguments, situation.knowledge.containers.retired_repositories);
    steps.push_back(automatic("Put the retired package lists aside", whole ? Verb::rename_source : Verb::comment_source,
                              arguments));
    if (!whole) steps.back().command = edit;
  }
  return steps;
}

Steps install_toolkit(const Situation& situation) {
  const PackageManager packages(situation);
  const std::string& base = situation.knowledge.containers.repository;
  const std::string summary = "Add the repository of the NVIDIA Container Toolkit";
  Steps steps = drop_retired_repositories(situation);
  const std::string install = "Install the current NVIDIA Container Toolkit";
  // NVIDIA's CUDA repository has the same packages.
  if (packages.apt() && packages.has_nvidia_repository()) {
    append(steps, packages.disable_clashing_sources("container-toolkit/deb"));
    append(steps, packages.add_nvidia_repository());
    steps.push_back(automatic("Read the package lists", Verb::refresh_packages));
  } else if (packages.apt()) {
    append(steps, packages.add_apt_source(summary, "container-toolkit/deb", "nvidia-container-toolkit",
                                          base + "/gpgkey", base + "/stable/deb/$(ARCH) /"));
  } else if (packages.dnf()) {
    append(steps, packages.add_dnf_source(summary, "container-toolkit/rpm",
                                          base + "/stable/rpm/nvidia-container-toolkit.repo"));
  }
  steps.push_back(packages.install(install, {"nvidia-container-toolkit"}, {"--best", "nvidia-container-toolkit"}));
  return steps;
}

Steps register_runtime(const Situation& situation, Kind kind) {
  if (kind == Kind::desktop || kind == Kind::snap)
    return {manual(strf("Update {}, which brings the runtime.", Engine{kind}.name()))};
  const std::string summary = "Register the nvidia runtime; this keeps the other keys of daemon.json";
  Steps steps{automatic(summary, Verb::register_runtime)};
  if (kind == Kind::rootless) {
    const auto config = engine_of(situation, kind).config;
    steps[0] = as_user(summary, steps[0].command);
    steps[0].command.push_back("--config=" + (config ? config->file : ".config/docker/daemon.json"));
    if (!config) steps[0].summary += ". Run it in your home folder";
  }
  append(steps, control(situation, kind, true));
  return steps;
}

Steps generate_cdi(const Situation& situation, Kind kind) {
  const ContainerTable& table = situation.knowledge.containers;
  const Containers containers = containers_of(situation);
  const auto engine = engine_of(situation, kind).version;
  const bool old_engine = engine && *engine < (kind == Kind::podman ? table.cdi_podman : table.cdi_docker);
  const bool new_format =
      containers.has_toolkit != true || containers.toolkit_version >= table.cdi_toolkit ||
      any_of(containers.cdi_specs, [&](const CdiSpec& spec) { return spec.version >= table.cdi_version; });
  Strings files;
  for (const auto& spec : containers.cdi_specs) files.push_back(spec.file);
  Steps steps;
  // /var/run is emptied at boot, and only newer toolkits fill it again.
  for (const auto& file : files.empty() ? Strings{"/etc/cdi/nvidia.yaml"} : files) {
    Strings arguments{file};
    if (old_engine && new_format) append(arguments, {"--feature-flag", "no-additional-gids-for-device-nodes"});
    steps.push_back(automatic("Describe the GPUs to the engine; repeat this after each driver update",
                              Verb::generate_cdi, arguments));
  }
  return steps;
}

Steps set_no_cgroups(bool value) {
  return {automatic(
      value
          ? "Leave the device rules alone. This holds for every engine here, and breaks --gpus in one that runs as root"
          : "Let the toolkit write the device rules again. This holds for every engine here",
      Verb::set_no_cgroups, {strf("{}", value)})};
}

Steps mend_config(Kind kind) {
  return {kind == Kind::docker
              ? automatic("Correct those lines of /etc/docker/daemon.json, and keep the file's other keys.",
                          Verb::mend_daemon_json)
              : manual("Correct those lines, and keep the file's other keys.")};
}

/// With all that a GPU needs in it.
Steps install_engine(const Situation& situation) {
  const System& system = situation.machine.system;
  if (system.windows) return steps_for(situation, remedy::UseWsl{"docker"});
  const InstallTable& table = situation.knowledge.install;
  const PackageManager packages(situation);
  if (system.in_container || (packages.apt() ? system.codename.empty() : !packages.dnf()))
    return {
        manual("Install Docker Engine as https://docs.docker.com/engine/install describes, and then run gpuready "
               "doctor docker.")};
  const std::string summary = "Add Docker's package repository";
  const std::string base = strf("{}/{}", table.docker, system.family);
  Steps steps = packages.apt()
                    ? packages.add_apt_source(summary, strf("docker/{}/{}", system.family, system.codename), "docker",
                                              base + "/gpg", strf("{} {} stable", base, system.codename))
                    : packages.add_dnf_source(summary, "docker/rpm", base + "/docker-ce.repo");
  steps.push_back(packages.install("Install Docker Engine", table.docker_packages, table.docker_packages));
  append(steps, control(situation, Kind::docker, false));
  if (containers_of(situation).has_toolkit != true) append(steps, install_toolkit(situation));
  append(steps, register_runtime(situation, Kind::docker));
  if (!system.administrator) append(steps, join_group(situation, Kind::docker));
  return steps;
}

}  // namespace

Steps steps_for(const Situation& situation, const remedy::EngineAction& action) {
  switch (action.what) {
    case remedy::EngineAction::What::install:
      return install_engine(situation);
    case remedy::EngineAction::What::start:
    case remedy::EngineAction::What::restart:
      return control(situation, action.engine, action.what == remedy::EngineAction::What::restart);
    case remedy::EngineAction::What::join_group:
      return join_group(situation, action.engine);
    case remedy::EngineAction::What::install_toolkit:
      return install_toolkit(situation);
    case remedy::EngineAction::What::register_runtime:
      return register_runtime(situation, action.engine);
    case remedy::EngineAction::What::mend_config:
      return mend_config(action.engine);
    case remedy::EngineAction::What::generate_cdi:
      return generate_cdi(situation, action.engine);
    case remedy::EngineAction::What::leave_cgroups_alone:
    case remedy::EngineAction::What::manage_cgroups:
      return set_no_cgroups(action.what == remedy::EngineAction::What::leave_cgroups_alone);
    case remedy::EngineAction::What::drop_retired_repositories:
      return drop_retired_repositories(situation);
  }
  return {};
}

Steps steps_for(const Situation& situation, const remedy::ChooseImage& wanted) {
  // An image brings its own C library and its own Python.
  Machine machine = situation.machine;
  machine.system.glibc.reset();
  machine.python.reset();
  const Situation inside(situation.knowledge, machine);
  const FrameworkInfo* info = situation.knowledge.frameworks.find(wanted.framework);
  if (const auto choice = info == nullptr ? std::nullopt : choose_build(inside, *info);
      choice && !choice->needs_newer_driver) {
    return {manual(strf("Use {} {} for CUDA {}, in an image of its own or installed{}.", info->name,
                        choice->version.str(), choice->build->cuda.str(),
                        choice->build->index.empty() ? " with pip" : " from " + choice->build->index))};
  }
  // The engine compares even the minor version with the driver's.
  const std::string limit = inside.driver.cuda ? "<=" + inside.driver.cuda->str() : ">=11";
  auto cuda = wanted.cuda ? choose_toolkit(inside, strf("=={},{}", wanted.cuda->str(), limit)) : std::nullopt;
  if (!cuda || !situation.knowledge.containers.cuda_image(*cuda, "")) cuda = choose_toolkit(inside, limit);
  const auto name = cuda ? situation.knowledge.containers.cuda_image(*cuda, wanted.parts) : std::nullopt;
  if (!name)
    return {
        manual("No nvidia/cuda image that gpuready knows suits these GPUs under this driver. Update the driver, or "
               "build on a plain image.")};
  return {manual(strf("Use {}{}", *name,
                      info == nullptr ? "" : strf(", and install a build of {} for that CUDA in it", info->name)))};
}

}  // namespace gpuready
