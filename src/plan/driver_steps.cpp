#include "base/format.hpp"
#include "base/list.hpp"
#include "plan/choices.hpp"
#include "plan/package_manager.hpp"
#include "plan/system_steps.hpp"

namespace gpuready {
namespace {

using remedy::Action;

Step restart_wsl() {
  return in_windows(as_user("Stop WSL, which closes every distribution, and open it again", {"wsl.exe", "--shutdown"}));
}

std::string spelled(const DriverChoice& choice) {
  return choice.branch ? strf("NVIDIA driver {}", *choice.branch) : "the newest NVIDIA driver";
}

bool has_nvswitch(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  return kernel && kernel->fabric_manager;
}

/// Ubuntu has two lines of driver packages, and Fabric Manager follows the server one.
const char* server_suffix(const Situation& situation) {
  const auto is_server = [](const std::string& name) { return contains(name, "-server"); };
  return has_nvswitch(situation) || any_of(PackageManager(situation).driver_packages(), is_server) ? "-server" : "";
}

Step kernel_headers(const Situation& situation, const PackageManager& packages) {
  const std::string& kernel = situation.machine.system.kernel;
  if (kernel.empty()) return manual("Install the headers of the running kernel.");
  return packages.install("Install this kernel's headers", {"linux-headers-" + kernel}, {"kernel-devel-" + kernel});
}

/// Nothing if no repository that gpuready knows has this driver.
Steps from_nvidia_repository(const Situation& situation, const PackageManager& packages, const DriverChoice& choice) {
  const Distribution* distribution = packages.distribution();
  const int preferred = situation.knowledge.platforms.preferred_driver;
  if (distribution == nullptr || (choice.branch && *choice.branch < preferred)) return {};
  const bool pinned =
      choice.branch && distribution->has_preferred_driver && (packages.apt() || distribution->driver_streams);
  if (!choice.open && !pinned) return {};  // the newest branches have no proprietary modules
  const std::string summary = "Install " + (pinned ? spelled(choice) : spelled({}));
  const std::string package = choice.open ? "nvidia-open" : "cuda-drivers";
  Steps steps{kernel_headers(situation, packages)};
  if (situation.machine.system.family == "debian")
    steps.push_back(manual("Enable the contrib component in your apt sources, if it is not yet."));
  if (situation.machine.system.family == "rhel")
    steps.push_back(manual("Enable the EPEL repository, which has DKMS, if it is not yet."));
  append(steps, packages.add_nvidia_repository());
  if (packages.dnf() && distribution->driver_streams) {
    steps.push_back(as_admin(summary, {"dnf", "module", "reset", "nvidia-driver"}));
    const std::string stream = pinned ? strf("{}-{}", preferred, choice.open ? "open" : "dkms") : "open-dkms";
    steps.push_back(as_admin(summary, {"dnf", "module", "enable", "nvidia-driver:" + stream}));
  }
  steps.push_back(packages.install(summary, {pinned ? strf("{}-{}", package, preferred) : package}, {package}));
  return steps;
}

Steps driver_packages(const Situation& situation, const DriverChoice& choice) {
  const PackageManager packages(situation);
  const std::string summary = "Install " + spelled(choice);
  const std::string offered = packages.distribution() == nullptr ? ">=470" : packages.distribution()->drivers;
  if (situation.machine.system.family == "ubuntu" && choice.branch && satisfies(Version{*choice.branch}, offered)) {
    Strings names{strf("nvidia-driver-{}{}{}", *choice.branch, server_suffix(situation), choice.open ? "-open" : "")};
    if (has_nvswitch(situation)) names.push_back(strf("nvidia-fabricmanager-{}", *choice.branch));
    return {as_admin(summary, {"apt-get", "update"}), packages.install(summary, names, {})};
  }
  if (Steps steps = from_nvidia_repository(situation, packages, choice); !steps.empty()) {
    if (has_nvswitch(situation))
      steps.push_back(manual("Install the Fabric Manager of exactly that driver's version."));
    return steps;
  }
  const auto own = packages.distribution() == nullptr ? std::nullopt : packages.distribution()->own_driver;
  if (own && choice.branch >= own && !choice.open) {
    return {manual("Enable contrib, non-free and non-free-firmware in your apt sources, if they are not yet."),
            kernel_headers(situation, packages),
            packages.install(strf("Install Debian's driver {}", *own), {"nvidia-driver"}, {})};
  }
  return {manual(strf("{}, with the {} kernel modules, from your distribution's packages.", summary,
                      choice.open ? "open" : "proprietary"))};
}

Steps reinstall_driver(const Situation& situation) {
  Strings command = PackageManager(situation).driver_packages();
  const Machine& machine = situation.machine;
  if (command.empty() || machine.system.driver_from_runfile || machine.wsl || machine.system.in_container)
    return steps_for(situation, remedy::InstallDriver{});
  command.insert(command.begin(), {"apt-get", "install", "--reinstall"});
  return {as_admin("Install the driver's packages again", command), reboot()};
}

Steps install_driver_libraries(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!situation.driver.version || machine.system.driver_from_runfile)
    return steps_for(situation, remedy::InstallDriver{});
  const int branch = situation.driver.version->major_part();
  // NVIDIA's own packages lost their branch suffix with branch 590.
  const bool plain = branch >= 590 && machine.system.packages.contains("cuda-keyring");
  const std::string for_ubuntu =
      plain ? "libnvidia-compute" : strf("libnvidia-compute-{}{}", branch, server_suffix(situation));
  const bool akmods = machine.driver.kernel && machine.driver.kernel->uses_akmods;
  return {
      PackageManager(situation).install(strf("Install the CUDA library of driver {}", situation.driver.version->str()),
                                        {machine.system.family == "ubuntu" ? for_ubuntu : "libcuda1"},
                                        {akmods ? "xorg-x11-drv-nvidia-cuda" : "nvidia-driver-cuda"})};
}

Step load_module() { return as_admin("Load the module; if that fails, its message says why", {"modprobe", "nvidia"}); }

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
  if (kernel.uses_akmods || !kernel.dkms.empty()) {
    return {kernel_headers(situation, packages),
            as_admin("Build the module for this kernel",
                     kernel.uses_akmods ? Strings{"akmods", "--force"} : Strings{"dkms", "autoinstall"}),
            finish};
  }
  if (const auto stem = prebuilt_module_stem(machine.system))
    return {packages.install("Install the module for this kernel", {*stem + machine.system.kernel}, {}), finish};
  return steps_for(situation, remedy::InstallDriver{});
}

Steps remove_linux_driver(const Situation& situation) {
  Steps steps;
  if (situation.machine.system.driver_from_runfile)
    steps.push_back(as_admin("Remove the driver that a .run file installed", {"nvidia-uninstall"}));
  if (Strings command = PackageManager(situation).driver_packages(); !command.empty()) {
    command.insert(command.begin(), {"apt-get", "purge"});
    steps.push_back(as_admin("Remove the Linux driver's packages; read the list before you agree", command));
  }
  if (steps.empty())
    steps.push_back(
        manual("Remove the packages that own those files, or the files if none does. Leave /usr/lib/wsl as it is."));
  append(steps, {as_admin("Rebuild the loader's cache", {"ldconfig"}), restart_wsl()});
  return steps;
}

Steps enroll_key(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  std::string key = kernel ? kernel->signing_key : "";
  if (key.empty()) {
    const bool ubuntu = situation.machine.system.family == "ubuntu";
    key = ubuntu ? "/var/lib/shim-signed/mok/MOK.der" : "/var/lib/dkms/mok.pub";
    steps.push_back(as_admin("Make a signing key", ubuntu ? Strings{"update-secureboot-policy", "--new-key"}
                                                          : Strings{"dkms", "generate_mok"}));
    for (const auto& module : kernel ? kernel->dkms : std::vector<DkmsModule>()) {
      for (const char* verb : {"build", "install"}) {
        steps.push_back(
            as_admin("Sign the module with it", {"dkms", verb, "--force", module.name + "/" + module.version.str()}));
      }
    }
  }
  append(steps, {as_admin("Ask for the key to be enrolled; choose a one-time password", {"mokutil", "--import", key}),
                 reboot(), manual("On the blue screen at start-up choose Enroll MOK, and type that password.")});
  return steps;
}

Steps disable_nouveau(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  if (!kernel || !kernel->nouveau_blacklisted) {
    steps.push_back(
        manual("As root, create /etc/modprobe.d/blacklist-nouveau.conf with the lines \"blacklist nouveau\" and "
               "\"options nouveau modeset=0\"."));
  }
  const PackageManager packages(situation);
  const std::string summary = "Rebuild the initial RAM disk, which loads nouveau";
  steps.push_back(packages.apt()   ? as_admin(summary, {"update-initramfs", "-u"})
                  : packages.dnf() ? as_admin(summary, {"dracut", "--force"})
                                   : manual(summary + "."));
  steps.push_back(reboot());
  return steps;
}

Step start_fabric_manager() {
  return as_admin("Start Fabric Manager, now and at every boot",
                  {"systemctl", "enable", "--now", "nvidia-fabricmanager"});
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
  return {as_admin("Join the group that owns the nodes", {"usermod", "-aG", kernel->node_group, user}),
          manual("Log out and in again.")};
}

Steps for_each_gpu(const Situation& situation, bool (*affected)(const Gpu&), const std::string& summary,
                   const Strings& options) {
  Steps steps;
  for (const auto& gpu : situation.gpus) {
    if (!affected(gpu)) continue;
    steps.push_back(as_admin(summary, {"nvidia-smi", "-i", gpu.address}));
    append(steps.back().command, options);
  }
  return steps;
}

}  // namespace

Steps steps_for(const Situation& situation, const remedy::InstallDriver& wanted) {
  const Machine& machine = situation.machine;
  const DriverChoice choice = choose_driver(situation, wanted.cuda);
  if (!choice.conflict.empty()) return {manual(choice.conflict + ". Use software built for an older CUDA.")};
  const bool legacy = choice.branch && !choice.open;
  if (machine.wsl || machine.system.windows) {
    Steps steps{in_windows(
        manual(strf("In Windows, install {} from https://www.nvidia.com/drivers. Install no driver inside WSL.",
                    legacy ? spelled(choice) : spelled({}))))};
    if (machine.wsl) steps.push_back(restart_wsl());
    return steps;
  }
  if (machine.system.in_container)
    return {manual(strf("On the host, not in this container, install {}.", spelled(choice)))};
  if (machine.system.tegra) return {manual("On a Jetson the driver comes with the system: update JetPack.")};
  Steps steps;
  if (!choice.left_out.empty()) {
    steps.push_back(
        manual(strf("No one driver serves all these GPUs. This one leaves out {}, so move any display off it first.",
                    join_and(choice.left_out))));
  }
  if (machine.system.driver_from_runfile)
    steps.push_back(as_admin("Remove the driver that a .run file installed", {"nvidia-uninstall"}));
  append(steps, driver_packages(situation, choice));
  if (machine.driver.kernel && machine.driver.kernel->secure_boot == true) {
    steps.push_back(
        manual("Secure Boot is on: if the installer asks for a password, choose Enroll MOK at the next start and type "
               "it there."));
  }
  steps.push_back(reboot());
  return steps;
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
          as_admin("Load the module", {"modprobe", "nvidia_uvm"}),
          packages.install("Install the helper that makes its device node", {"nvidia-modprobe"}, {"nvidia-modprobe"})};
    case Action::reload_uvm:
      return {manual("Close every program that uses CUDA."),
              as_admin("Load the module afresh", {"modprobe", "-r", "nvidia_uvm"}),
              as_admin("Load the module afresh", {"modprobe", "nvidia_uvm"})};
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
      return for_each_gpu(situation, [](const Gpu& gpu) { return gpu.mode == Gpu::Mode::prohibited; },
                          "Allow compute work", {"-c", "DEFAULT"});
    case Action::disable_mig:
      return for_each_gpu(situation, [](const Gpu& gpu) { return gpu.mig_without_instances; },
                          "Turn MIG off, unless you mean to create instances", {"-mig", "0"});
    case Action::list_gpu_processes:
      return {as_user("See which processes use the GPU", {"nvidia-smi"})};
    case Action::read_kernel_log:
      return {as_admin("Read the driver's messages, which start with NVRM", {"dmesg", "--level=err,warn"})};
    case Action::refresh_loader_cache:
      return {as_admin("Rebuild the loader's cache", {"ldconfig"})};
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
