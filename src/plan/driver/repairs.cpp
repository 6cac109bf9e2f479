// Steps that fix a Linux driver that is installed.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "msg/plan.hpp"
#include "plan/subjects.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

Steps reinstall_driver(const Situation& situation) {
  Strings command = PackageManager(situation).driver_packages();
  const Machine& machine = situation.machine;
  if (command.empty() || machine.system.driver_from_runfile || machine.wsl || machine.system.in_container)
    return steps_for(situation, remedy::InstallDriver{});
  command.insert(command.begin(), "--reinstall");
  return {automatic(msg::reinstall_driver(), change::AptInstall{command}), reboot()};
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
  return {PackageManager(situation).install(msg::install_libcuda(situation.driver.version->str()),
                                            {machine.system.family == "ubuntu" ? for_ubuntu : "libcuda1"},
                                            {akmods ? "xorg-x11-drv-nvidia-cuda" : "nvidia-driver-cuda"})};
}

Step load_module() { return automatic(msg::load_module(), change::LoadModule{"nvidia"}); }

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
    return {kernel_headers(situation), packages.install(msg::finish_driver(), unfinished, {}), finish};
  if (kernel.uses_akmods || !kernel.dkms.empty()) {
    return {kernel_headers(situation),
            automatic(msg::build_module(), kernel.uses_akmods ? Change(change::Akmods{}) : change::DkmsAutoinstall{}),
            finish};
  }
  // Finds "linux-modules-nvidia-580-open-" in a package such as linux-modules-nvidia-580-open-6.8.0-40-generic.
  static const Pattern prebuilt("^(linux-modules-nvidia-[^-]*-(?:(?:server|open)-)*)");
  for (const auto& entry : machine.system.packages) {
    if (const auto stem = prebuilt.first(entry.first + "-"))
      return {packages.install(msg::install_module(), {stem->groups[0] + machine.system.kernel}, {}), finish};
  }
  return steps_for(situation, remedy::InstallDriver{});
}

Steps remove_linux_driver(const Situation& situation) {
  Steps steps;
  if (situation.machine.system.driver_from_runfile) steps.push_back(remove_runfile_driver());
  if (const Strings names = PackageManager(situation).driver_packages(); !names.empty())
    steps.push_back(automatic(msg::remove_linux_driver(), change::AptPurge{names}));
  if (steps.empty()) steps.push_back(manual(msg::remove_linux_driver_by_hand()));
  append(steps, {automatic(msg::rebuild_loader_cache(), change::Ldconfig{}), restart_wsl()});
  return steps;
}

Steps enroll_key(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  if (!kernel || kernel->signing_key.empty()) {
    steps.push_back(automatic(msg::make_signing_key(), situation.machine.system.family == "ubuntu"
                                                           ? Change(change::MakeShimKey{})
                                                           : change::MakeDkmsKey{}));
    for (const auto& module : kernel ? kernel->dkms : std::vector<DkmsModule>()) {
      for (const auto action : {change::DkmsAgain::Action::build, change::DkmsAgain::Action::install})
        steps.push_back(
            automatic(msg::sign_module(), change::DkmsAgain{action, module.name + "/" + module.version.str()}));
    }
  }
  append(steps, enroll_signing_key(situation));
  return steps;
}

Steps disable_nouveau(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  Steps steps;
  if (!kernel || !kernel->nouveau_blacklisted)
    steps.push_back(automatic(msg::blacklist_nouveau(), change::BlacklistNouveau{}));
  const PackageManager packages(situation);
  const Message summary = msg::rebuild_initramfs();
  Step rebuild = manual(summary);
  if (packages.apt()) rebuild = automatic(summary, change::UpdateInitramfs{});
  if (packages.dnf()) rebuild = automatic(summary, change::Dracut{});
  append(steps, {rebuild, reboot()});
  return steps;
}

Step start_fabric_manager() {
  return automatic(msg::start_fabric_manager(), change::EnableService{"nvidia-fabricmanager"});
}

Steps install_fabric_manager(const Situation& situation) {
  if (!situation.driver.version) return {manual(msg::install_fabric_manager_by_hand()), start_fabric_manager()};
  const Version& driver = *situation.driver.version;
  // NVIDIA's packages lost their branch suffix with branch 580. Ubuntu's own keep it.
  const bool suffixed = driver.major_part() < 580 ||
                        situation.machine.system.packages.contains(strf("nvidia-utils-{}-server", driver.major_part()));
  const std::string name = suffixed ? strf("nvidia-fabricmanager-{}", driver.major_part()) : "nvidia-fabricmanager";
  return {PackageManager(situation).install(msg::install_fabric_manager(driver), {strf("{}={}-*", name, driver.str())},
                                            {"nvidia-fabric*manager-" + driver.str()}),
          start_fabric_manager()};
}

Steps join_device_group(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  const std::string& user = situation.machine.system.user;
  if (!kernel || kernel->node_group.empty() || user.empty()) return {manual(msg::ask_for_device_access())};
  return {automatic(msg::join_device_group(), change::JoinGroup{kernel->node_group, user}), log_in_again()};
}

Steps reset_gpu_modes(const Situation& situation, remedy::Action action) {
  Steps steps;
  for (const auto& gpu : situation.gpus) {
    if (action == remedy::Action::share_gpus && gpu.mode == Gpu::Mode::prohibited)
      steps.push_back(automatic(msg::allow_compute(), change::ShareGpu{gpu.address}));
    if (action == remedy::Action::disable_mig && gpu.mig_without_instances)
      steps.push_back(automatic(msg::disable_mig(), change::DisableMig{gpu.address}));
  }
  return steps;
}

}  // namespace

Steps steps_for(const Situation& /*situation*/, const remedy::HideFromLoader& wanted) {
  const std::string directory = parent_path(wanted.path);
  if (wanted.whole_directory)
    return {automatic(msg::drop_loader_directory(directory), change::DropLoaderDirectory{directory})};
  return {automatic(msg::disable_stub(wanted.path), change::DisableStub{wanted.path})};
}

Steps steps_for(const Situation& situation, remedy::Action action) {
  if (auto steps = situation.machine.system.windows ? windows_steps_for(situation, action) : std::nullopt)
    return std::move(*steps);
  using remedy::Action;
  const PackageManager packages(situation);
  switch (action) {
    case Action::reboot:
      return {situation.machine.wsl ? restart_wsl() : reboot()};
    case Action::load_module:
      return {load_module()};
    case Action::rebuild_module:
      return rebuild_module(situation);
    case Action::load_uvm:
      if (situation.machine.system.in_container) return {manual(msg::load_uvm_on_host())};
      return {automatic(msg::load_uvm(), change::LoadModule{"nvidia_uvm"}),
              packages.install(msg::install_modprobe_helper(), {"nvidia-modprobe"}, {"nvidia-modprobe"})};
    case Action::reload_uvm:
      return {advice(msg::close_cuda_programs()), automatic(msg::reload_uvm(), change::UnloadUvm{}),
              automatic(msg::reload_uvm(), change::LoadModule{"nvidia_uvm"})};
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
    case Action::disable_mig:
      return reset_gpu_modes(situation, action);
    case Action::list_gpu_processes:
      return {as_user(msg::list_gpu_processes(), {"nvidia-smi"})};
    case Action::read_kernel_log:
      return {as_admin(msg::read_kernel_log(), {"dmesg", "--level=err,warn"})};
    case Action::refresh_loader_cache:
      return {automatic(msg::rebuild_loader_cache(), change::Ldconfig{})};
    case Action::install_zlib:
      return {packages.install(msg::install_zlib(), {"zlib1g"}, {"zlib"})};
    case Action::remove_linux_driver:
      return remove_linux_driver(situation);
    case Action::restart_wsl:
      return {restart_wsl()};
    case Action::rebuild_environment:
      return {manual(msg::rebuild_environment())};
  }
  return {};
}

}  // namespace gpuready
