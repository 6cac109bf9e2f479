// Faults of the kernel module, and of what it needs round it.
#include <array>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

const std::string* logged(const Kernel& kernel, std::string_view words) {
  return first_where(kernel.log, [&](const std::string& line) { return contains(line, words); });
}

bool is_loaded(const Situation& situation, const Kernel& kernel) {
  // These answers can only come from a kernel module, even one that a sandbox keeps out of sight.
  const auto& call = situation.machine.driver.cuda_call;
  const bool answered =
      call &&
      (call->broke() || (call->end == DriverCall::End::returned && has(std::array{2, 46, 802, 803, 804}, call->code)));
  const auto& nvml = situation.machine.driver.nvml_call;
  return kernel.module || answered || (nvml && nvml->succeeded()) ||
         any_of(situation.gpus, [](const Gpu& gpu) { return gpu.bound_to == "nvidia"; });
}

/// What shows that a driver is installed; nothing if none is.
std::optional<std::string> sign_of_driver(const Driver& driver, const Kernel& kernel) {
  const auto real = [](const DriverLibrary& library) { return library.kind == DriverLibrary::Kind::driver; };
  if (driver.cuda && (real(*driver.cuda) || driver.cuda->kind == DriverLibrary::Kind::compat))
    return driver.cuda->path + " is installed";
  if (const auto* copy = first_where(driver.copies, real)) return copy->path + " is installed";
  if (!kernel.dkms.empty()) return strf("DKMS has {} {}", kernel.dkms.back().name, kernel.dkms.back().version.str());
  if (kernel.module_built == true) return "the module is on disk";
  if (driver.nvml_call && driver.nvml_call->end == DriverCall::End::returned && !driver.nvml)
    return "nvidia-smi is installed";
  if (kernel.module_exists_for_another_kernel == true) return "the module is installed for another kernel";
  return std::nullopt;
}

/// The module knows of models and flavours that the tables do not.
Verdict refused_by_module(const Situation& situation, const Kernel& kernel) {
  const Driver& driver = situation.machine.driver;
  if (is_loaded(situation, kernel) && !(driver.cuda_call && !driver.proven())) return std::nullopt;
  for (const char* words : {"not supported by open", "requires use of the NVIDIA open kernel modules"}) {
    if (const auto* line = logged(kernel, words)) {
      return Finding{
          "driver.wrong-module-flavour", "The GPU needs the other kind of kernel module", {*line}, {InstallDriver{}}};
    }
  }
  if (const auto* line = logged(kernel, "Legacy drivers")) {
    return Finding{"driver.dropped-gpu", "The driver no longer supports this GPU", {*line}, {InstallDriver{}}};
  }
  if (const auto* line = logged(kernel, "is not supported by the")) {
    return Finding{"driver.too-old", "The driver does not know this model of GPU", {*line}, {InstallDriver{}}};
  }
  return std::nullopt;
}

Verdict not_installed(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel) || sign_of_driver(situation.machine.driver, kernel)) return std::nullopt;
  return Finding{"driver.missing",
                 "No NVIDIA driver is installed",
                 {"the nvidia kernel module is not loaded", "the loader finds no libcuda.so.1"},
                 {InstallDriver{}}};
}

Verdict secure_boot(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel) || kernel.secure_boot == false || kernel.module_built == false) return std::nullopt;
  Strings evidence{"Secure Boot is on, and the nvidia module is not loaded"};
  if (const auto* line = logged(kernel, "is rejected")) {
    evidence.push_back(*line);
  } else if (kernel.secure_boot != true || kernel.module_presigned || kernel.signing_key_enrolled == true ||
             !kernel.blocked_by.empty()) {
    return std::nullopt;
  }
  if (kernel.signing_key_enrolled == false) evidence.push_back(kernel.signing_key + " is not among the enrolled keys");
  return Finding{"driver.secure-boot",
                 "Secure Boot keeps the driver's module from loading",
                 evidence,
                 {Action::enroll_signing_key}};
}

Verdict not_loaded(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel)) return std::nullopt;
  const System& system = situation.machine.system;
  Finding finding{
      "driver.module-not-loaded",
      "The driver is installed, but its kernel module is not loaded",
      {sign_of_driver(situation.machine.driver, kernel).value_or(""),
       situation.machine.from_text ? "nvidia-smi finds no running driver" : "the kernel has no nvidia module loaded"},
      {Action::load_module}};
  if (system.in_container) {
    finding.remedies = {Advice{"A container cannot load it. Install or load the driver on the host."}};
  } else if (kernel.module_built == false) {
    finding.summary =
        "The driver has no module for " + (system.kernel.empty() ? "the running kernel" : "kernel " + system.kernel);
    for (const auto& module : kernel.dkms) {
      finding.evidence.push_back(strf("DKMS has built {} {} for {}", module.name, module.version.str(),
                                      module.kernels.empty() ? "no kernel" : join_and(module.kernels)));
      if (!module.failure_log.empty()) finding.evidence.push_back("the last build failed: see " + module.failure_log);
    }
    if (kernel.headers_installed == false) finding.evidence.emplace_back("this kernel's headers are not installed");
    finding.remedies = {Action::rebuild_module};
  } else if (!kernel.blocked_by.empty()) {
    finding.evidence.push_back(kernel.blocked_by + " switches it off");
    finding.remedies = {
        Advice{strf("Remove the nvidia lines from {}. If prime-select wrote them, run: sudo prime-select on-demand",
                    kernel.blocked_by)},
        Action::reboot};
  }
  return finding;
}

Verdict nouveau(const Situation& situation, const Kernel& kernel) {
  const auto held = [&](const Gpu& gpu) { return situation.obstacle(gpu) == Obstacle::nouveau; };
  const auto* gpu = first_where(situation.gpus, held);
  if (gpu == nullptr && (!kernel.nouveau_loaded || is_loaded(situation, kernel))) return std::nullopt;
  Finding finding =
      gpu != nullptr
          ? obstacle_finding(situation, *gpu)
          : Finding{
                "driver.nouveau", "nouveau holds the GPU", {"the nouveau module is loaded"}, {Action::disable_nouveau}};
  if (!kernel.module && !sign_of_driver(situation.machine.driver, kernel)) {
    finding.summary += ", and NVIDIA's driver is not installed";
    finding.remedies = {InstallDriver{}};  // its packages switch nouveau off
    return finding;
  }
  // nouveau also steps in where NVIDIA's module cannot load, and then switching it off would only cost the display.
  const bool refused = logged(kernel, "is rejected") != nullptr || kernel.signing_key_enrolled == false;
  Verdict deeper = kernel.module_built == false ? not_loaded(situation, kernel)
                   : refused                    ? secure_boot(situation, kernel)
                                                : std::nullopt;
  if (!deeper) return finding;
  deeper->evidence.emplace_back("nouveau has taken the GPU in its place");
  if (!kernel.nouveau_blacklisted) deeper->remedies.insert(deeper->remedies.begin(), Action::disable_nouveau);
  return deeper;
}

Verdict permissions(const Situation& /*situation*/, const Kernel& kernel) {
  const auto usable = [&](const std::string& node) {
    return !node.empty() && is_digit(node.back()) && !contains(node, "-") && !has(kernel.denied_nodes, node);
  };
  const bool control_denied = has(kernel.denied_nodes, "/dev/nvidiactl") || has(kernel.denied_nodes, "/dev/nvidia-uvm");
  // Clusters deny the GPUs of other users on purpose.
  if (kernel.denied_nodes.empty() || (!control_denied && any_of(kernel.nodes, usable))) return std::nullopt;
  return Finding{"gpu.device-permissions",
                 "This user cannot open the GPU",
                 {"no read and write access to " + join_and(kernel.denied_nodes)},
                 {Action::join_device_group}};
}

/// The module and its node are made on first use, so their absence is a fault only where nothing can make them.
Verdict uvm_missing(const Situation& situation, const Kernel& kernel) {
  const System& system = situation.machine.system;
  const bool has_node = has(kernel.nodes, "/dev/nvidia-uvm");
  if (!has(kernel.nodes, "/dev/nvidiactl") || (has_node && kernel.uvm_loaded != false)) return std::nullopt;
  const auto& call = situation.machine.driver.cuda_call;
  const bool made_on_demand = (kernel.has_modprobe_helper || system.administrator) && !system.in_container;
  if (made_on_demand && !(call && call->returned(999))) return std::nullopt;
  Strings evidence{has_node ? "nvidia_uvm is not in /proc/modules" : "/dev/nvidia-uvm does not exist"};
  evidence.emplace_back(made_on_demand ? "cuInit fails with error 999"
                                       : "nvidia-modprobe is not there to load it on demand");
  return Finding{
      "driver.uvm-broken", "The nvidia_uvm module, which CUDA needs, is not ready", evidence, {Action::load_uvm}};
}

Verdict fabric_manager(const Situation& situation, const Kernel& kernel) {
  const auto& manager = kernel.fabric_manager;
  if (!manager || situation.machine.system.in_container) return std::nullopt;  // it runs on the host, out of sight
  const std::string has_switch = "this machine has an NVSwitch";
  const auto version = kernel.module ? kernel.module->version : std::nullopt;
  if (!manager->installed) {
    return Finding{"driver.fabric-manager",
                   "Fabric Manager is not installed",
                   {has_switch, "/usr/bin/nv-fabricmanager does not exist"},
                   {Action::install_fabric_manager}};
  }
  if (manager->running == true) return std::nullopt;
  if (manager->version && version && manager->version != version) {
    return Finding{
        "driver.fabric-manager",
        "Fabric Manager does not match the driver",
        {has_switch, strf("Fabric Manager is {}, and the driver is {}", manager->version->str(), version->str())},
        {Action::install_fabric_manager}};
  }
  if (manager->running != false) return std::nullopt;
  return Finding{"driver.fabric-manager",
                 "Fabric Manager is not running",
                 {has_switch, "there is no nv-fabricmanager process"},
                 {Action::start_fabric_manager}};
}

Verdict libraries(const Situation& situation, const Kernel& /*kernel*/) { return driver_library_fault(situation); }

}  // namespace

Verdict module_fault(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  if (!kernel) return driver_library_fault(situation);
  if (situation.machine.from_text) return first_of({nouveau, secure_boot, not_loaded}, situation, *kernel);
  return first_of({refused_by_module, nouveau, not_installed, secure_boot, not_loaded, libraries, permissions,
                   uvm_missing, fabric_manager},
                  situation, *kernel);
}

}  // namespace gpuready
