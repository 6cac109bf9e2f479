// Mending a Linux driver that is installed.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/driver/steps.hpp"
#include "plan/system/package_manager.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

using remedy::Action;

Steps reinstall_driver(const Situation& situation) {
  Strings command = PackageManager(situation).driver_packages();
  const Machine& machine = situation.machine;
  if (command.empty() || machine.system.driver_from_runfile || machine.wsl || machine.system.in_container)
    return steps_for(situation, remedy::InstallDriver{});
  command.insert(command.begin(), "--reinstall");
  return {automatic("Install the driver's packages again", Verb::apt_install, command), reboot()};
}

Steps install_driver_libraries(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!situation.driver.version || machine.system.driver_from_runfile)
    return steps_for(situation, remedy::InstallDriver{});
  const int branch = situation.driver.version->major_part();
  // NVIDIA's own packages lost their branch suffix with branch 590.
  const bool plain =
      branch >= 590 &&
      !machine.system.packages.contains(strf("nvidia-kernel-common-{}{}", branch, server_suffix(situation))) &&
      PackageManager(situation).has_nvidia_repository();
  const std::string for_ubuntu =
      plain ? "libnvidia-compute" : strf("libnvidia-compute-{}{}", branch, server_suffix(situation));
  const bool akmods = machine.driver.kernel && machine.driver.kernel->uses_akmods;
  return {
      PackageManager(situation).install(strf("Install the CUDA library of driver {}", situation.driver.version->str()),
                                        {machine.system.family == "ubuntu" ? for_ubuntu : "libcuda1"},
                                        {akmods ? "xorg-x11-drv-nvidia-cuda" : "nvidia-driver-cuda"})};
}

Step load_module() {
  return automatic("Load the module; if that fails, its message says why", Verb::load_module, {"nvidia"});
}

/// "linux-modules-nvidia-580-open-", from a package such as linux-modules-nvidia-580-open-6.8.0-40-generic.
std::optional<std::string> prebuilt_module_stem(const System& system) {
  for (const auto& entry : system.packages) {
    if (!entry.first.starts_with("linux-modules-nvidia-")) continue;
    const Strings parts = split(entry.first, "-");
    std::string stem;
    for (std::size_t i = 0; i < parts.size() && (i < 4 || parts[i] == "server" || parts[i] == "open"); ++i)
      stem += parts[i] + "-";
    return stem;
  }
  return std::nullopt;
}

Steps rebuild_module(const Situation& situation) {
  const PackageManager packages(situation);
  const Machine& machine = situation.machine;
  const Kernel kernel = machine.driver.kernel.value_or(Kernel());
  const Step finish = kernel.nouveau_loaded ? reboot() : load_module();
  Strings unfinished;
  for (const auto& entry : packages.state().unfinished) {
    if (situation.knowledge.platforms.belongs_to_driver(entry.name)) unfinished.push_back(entry.name);
  }
  if (!unfinished.empty())
    return {kernel_headers(situation), packages.install("Finish installing the driver's packages", unfinished, {}),
            finish};
  if (kernel.uses_akmods || !kernel.dkms.empty()) {
    return {kernel_headers(situation),
            automatic("Build the module for this kernel", kernel.uses_akmods ? Verb::akmods : Verb::dkms_autoinstall),
            finish};
  }
  if (const auto stem = prebuilt_module_stem(machine.system))
    return {packages.install("Install the module for this kernel", {*stem + machine.system.kernel}, {}), finish};
  return steps_for(situation, remedy::InstallDriver{});
}

Steps remove_linux_driver(const Situation& situation) {
  Steps steps;
  if (situation.machine.system.driver_from_runfile) steps.push_back(remove_runfile_driver());
  if (const Strings names = PackageManager(situation).driver_packages(); !names.empty()) {
    steps.push_back(
        automatic("Remove the Linux driver's packages; read the list before you agree", Verb::apt_purge, names));
  }
  if (steps.empty())
    steps.push_back(
        manual("Remove the packages that own those files, or the files if none does. Leave /usr/lib/wsl as it is."));
  append(steps, {automatic("Rebuild the loader's cache", Verb::ldconfig), restart_wsl()});
  return steps;
}

Steps enroll_key(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  if (!kernel || kernel->signing_key.empty()) {
    steps.push_back(automatic("Make a signing key",
                              situation.machine.system.family == "ubuntu" ? Verb::make_shim_key : Verb::make_dkms_key));
    for (const auto& module : kernel ? kernel->dkms : std::vector<DkmsModule>()) {
      for (const char* verb : {"build", "install"})
        steps.push_back(
            automatic("Sign the module with it", Verb::dkms_again, {verb, module.name + "/" + module.version.str()}));
    }
  }
  append(steps, enroll_signing_key(situation));
  return steps;
}

Steps disable_nouveau(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  if (!kernel || !kernel->nouveau_blacklisted) {
    steps.push_back(
        automatic("As root, create /etc/modprobe.d/blacklist-nouveau.conf with the lines \"blacklist nouveau\" and "
                  "\"options nouveau modeset=0\".",
                  Verb::blacklist_nouveau));
  }
  const PackageManager packages(situation);
  const std::string summary = "Rebuild the initial RAM disk, which loads nouveau";
  steps.push_back(packages.apt()   ? automatic(summary, Verb::update_initramfs)
                  : packages.dnf() ? automatic(summary, Verb::dracut)
                                   : manual(summary + "."));
  steps.push_back(reboot());
  return steps;
}

Step start_fabric_manager() {
  return automatic("Start Fabric Manager, now and at every boot", Verb::enable_service, {"nvidia-fabricmanager"});
}

Steps install_fabric_manager(const Situation& situation) {
  if (!situation.driver.version)
    return {manual("Install the Fabric Manager of exactly the driver's version."), start_fabric_manager()};
  const Version& driver = *situation.driver.version;
  // NVIDIA's packages lost their branch suffix with branch 580. Ubuntu's own keep it.
  const bool suffixed = driver.major_part() < 580 ||
                        situation.machine.system.packages.contains(strf("nvidia-utils-{}-server", driver.major_part()));
  const std::string name = suffixed ? strf("nvidia-fabricmanager-{}", driver.major_part()) : "nvidia-fabricmanager";
  return {
      PackageManager(situation).install("Install Fabric Manager " + driver.str(), {strf("{}={}-*", name, driver.str())},
                                        {"nvidia-fabric*manager-" + driver.str()}),
      start_fabric_manager()};
}

Steps join_device_group(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  const std::string& user = situation.machine.system.user;
  if (!kernel || kernel->node_group.empty() || user.empty()) {
    return {
        manual("Ask the administrator for access. NVreg_DeviceFileMode and NVreg_DeviceFileGID in /etc/modprobe.d set "
               "the nodes' permissions.")};
  }
  return {automatic("Join the group that owns the nodes", Verb::join_group, {kernel->node_group, user}),
          log_in_again()};
}

Steps for_each_gpu(const Situation& situation, bool (*affected)(const Gpu&), const std::string& summary, Verb verb) {
  Steps steps;
  for (const auto& gpu : situation.gpus) {
    if (affected(gpu)) steps.push_back(automatic(summary, verb, {gpu.address}));
  }
  return steps;
}

}  // namespace

Steps steps_for(const Situation& /*situation*/, const remedy::HideFromLoader& wanted) {
  const std::string directory = parent_path(wanted.path);
  if (wanted.whole_directory)
    return {automatic(strf("Take {} out of the file in /etc/ld.so.conf.d that names it.", directory),
                      Verb::drop_loader_directory, {directory})};
  return {
      automatic(strf("Move {} out of the loader's way, by giving it a name that does not start with lib.", wanted.path),
                Verb::disable_stub, {wanted.path})};
}

Steps steps_for(const Situation& situation, remedy::Action action) {
  if (auto steps = situation.machine.system.windows ? windows_steps_for(situation, action) : std::nullopt)
    return std::move(*steps);
  const PackageManager packages(situation);
  switch (action) {
    case Action::reboot:
      return {situation.machine.wsl ? restart_wsl() : reboot()};
    case Action::load_module:
      return {load_module()};
    case Action::rebuild_module:
      return rebuild_module(situation);
    case Action::load_uvm:
      if (situation.machine.system.in_container)
        return {manual("Run nvidia-modprobe -u -c=0 on the host, and start the container again.")};
      return {
          automatic("Load the module", Verb::load_module, {"nvidia_uvm"}),
          packages.install("Install the helper that makes its device node", {"nvidia-modprobe"}, {"nvidia-modprobe"})};
    case Action::reload_uvm:
      return {advice("Close every program that uses CUDA."), automatic("Load the module afresh", Verb::unload_uvm),
              automatic("Load the module afresh", Verb::load_module, {"nvidia_uvm"})};
    case Action::enroll_signing_key:
      return enroll_key(situation);
    case Action::disable_nouveau:
      return disable_nouveau(situation);
    case Action::reinstall_driver:
      return reinstall_driver(situation);
    case Action::install_driver_libraries:
      return install_driver_libraries(situation);
    case Action::install_fabric_manager:
      return install_fabric_manager(situation);
    case Action::start_fabric_manager:
      return {start_fabric_manager()};
    case Action::join_device_group:
      return join_device_group(situation);
    case Action::share_gpus:
      return for_each_gpu(
          situation, [](const Gpu& gpu) { return gpu.mode == Gpu::Mode::prohibited; }, "Allow compute work",
          Verb::share_gpu);
    case Action::disable_mig:
      return for_each_gpu(
          situation, [](const Gpu& gpu) { return gpu.mig_without_instances; },
          "Turn MIG off, unless you mean to create instances", Verb::disable_mig);
    case Action::list_gpu_processes:
      return {as_user("See which processes use the GPU", {"nvidia-smi"})};
    case Action::read_kernel_log:
      return {as_admin("Read the driver's messages, which start with NVRM", {"dmesg", "--level=err,warn"})};
    case Action::refresh_loader_cache:
      return {automatic("Rebuild the loader's cache", Verb::ldconfig)};
    case Action::install_zlib:
      return {packages.install("Install zlib", {"zlib1g"}, {"zlib"})};
    case Action::remove_linux_driver:
      return remove_linux_driver(situation);
    case Action::restart_wsl:
      return {restart_wsl()};
    case Action::rebuild_environment:
      return {manual("Make the environment again with the present Python; its other packages are stranded too.")};
  }
  return {};
}

}  // namespace gpuready
