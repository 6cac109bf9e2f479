// Faults of the kernel module, and of what it depends on.
#include <array>

#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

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
std::optional<Message> sign_of_driver(const Driver& driver, const Kernel& kernel) {
  const auto real = [](const DriverLibrary& library) { return library.kind == DriverLibrary::Kind::driver; };
  if (driver.cuda && (real(*driver.cuda) || driver.cuda->kind == DriverLibrary::Kind::compat))
    return msg::file_is_installed(driver.cuda->path);
  if (const auto* copy = first_where(driver.copies, real)) return msg::file_is_installed(copy->path);
  if (!kernel.dkms.empty())
    return msg::dkms_has({.name = kernel.dkms.back().name, .version = kernel.dkms.back().version});
  if (kernel.module_built == true) return msg::module_on_disk();
  if (driver.nvml_call && driver.nvml_call->end == DriverCall::End::returned && !driver.nvml)
    return msg::file_is_installed("nvidia-smi");
  if (kernel.module_exists_for_another_kernel == true) return msg::module_for_other_kernel();
  return std::nullopt;
}

/// The module knows of models and flavours that the tables do not.
Verdict refused_by_module(const Situation& situation, const Kernel& kernel) {
  const Driver& driver = situation.machine.driver;
  if (is_loaded(situation, kernel) && !(driver.cuda_call && !driver.proven())) return std::nullopt;
  const auto refusal = [](const char* id, Message summary, const std::string& line) {
    return make_finding(id, std::move(summary), verbatim(line), InstallDriver{});
  };
  for (const char* words : {"not supported by open", "requires use of the NVIDIA open kernel modules"}) {
    if (const auto* line = logged(kernel, words))
      return refusal("driver.wrong-module-flavour", msg::needs_other_modules(), *line);
  }
  if (const auto* line = logged(kernel, "Legacy drivers"))
    return refusal("driver.dropped-gpu", msg::driver_dropped_this_gpu(), *line);
  if (const auto* line = logged(kernel, "is not supported by the"))
    return refusal("driver.too-old", msg::driver_lacks_this_gpu(), *line);
  return std::nullopt;
}

Verdict not_installed(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel) || sign_of_driver(situation.machine.driver, kernel)) return std::nullopt;
  return make_finding("driver.missing", msg::no_driver(), msg::nvidia_module_absent(), msg::no_libcuda(),
                      InstallDriver{});
}

Verdict secure_boot(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel) || kernel.secure_boot == false || kernel.module_built == false) return std::nullopt;
  Messages evidence{msg::secure_boot_is_on()};
  // The kernel's message does not say which module it has rejected.
  if (logged(kernel, no_gpu_found) != nullptr) return std::nullopt;
  if (const auto* line = logged(kernel, "is rejected")) {
    evidence.push_back(verbatim(*line));
  } else if (kernel.secure_boot != true || kernel.module_presigned || kernel.signing_key_enrolled == true ||
             !kernel.blocked_by.empty()) {
    return std::nullopt;
  }
  if (kernel.signing_key_enrolled == false) evidence.push_back(msg::key_not_enrolled(kernel.signing_key));
  return make_finding("driver.secure-boot", msg::secure_boot_blocks_module(), evidence, Action::enroll_signing_key);
}

Verdict not_loaded(const Situation& situation, const Kernel& kernel) {
  if (is_loaded(situation, kernel)) return std::nullopt;
  const System& system = situation.machine.system;
  Finding finding = make_finding("driver.module-not-loaded", msg::module_not_loaded(),
                                 sign_of_driver(situation.machine.driver, kernel).value_or(Message()),
                                 situation.machine.from_text ? msg::smi_finds_no_driver() : msg::kernel_lacks_module());
  if (system.in_container) return extend(finding, Advice{msg::load_driver_on_host()});
  if (kernel.module_built == false) {
    finding.summary =
        system.kernel.empty() ? msg::no_module_for_this_kernel() : msg::no_module_for_kernel(system.kernel);
    extend(finding, dkms_evidence(kernel, system.kernel));
    if (kernel.headers_installed == false) extend(finding, msg::no_kernel_headers());
    return extend(finding, module_remedies(kernel, system.kernel, Action::rebuild_module));
  }
  if (const auto* line = logged(kernel, no_gpu_found); line != nullptr && situation.gpus_are_named()) {
    if (auto fault = driver_library_fault(situation)) return fault;
    return make_finding("driver.module-not-loaded", msg::module_finds_no_gpu(), verbatim(*line),
                        Advice{msg::fit_the_gpu()}, Severity::note);
  }
  const std::string& file = kernel.blocked_by;
  if (file.empty()) return extend(finding, Action::load_module);
  return extend(finding, msg::file_disables_module(file), Advice{msg::unblock_module(file)}, Action::reboot);
}

Verdict nouveau(const Situation& situation, const Kernel& kernel) {
  const auto held = [&](const Gpu& gpu) { return situation.obstacle(gpu) == Obstacle::nouveau; };
  const auto* gpu = first_where(situation.gpus, held);
  if (gpu == nullptr && (!kernel.nouveau_loaded || is_loaded(situation, kernel))) return std::nullopt;
  Finding finding = gpu != nullptr ? obstacle_finding(situation, *gpu)
                                   : make_finding("driver.nouveau", msg::nouveau_uses_gpu(), msg::nouveau_is_loaded(),
                                                  Action::disable_nouveau);
  if (!kernel.module && !sign_of_driver(situation.machine.driver, kernel)) {
    finding.summary =
        gpu != nullptr ? msg::nouveau_without_driver_for(situation.describe(*gpu)) : msg::nouveau_without_driver();
    finding.remedies = {InstallDriver{}};  // its packages switch nouveau off
    return finding;
  }
  // nouveau also takes over where NVIDIA's module cannot load, and then switching it off would only cost the display.
  const bool refused = logged(kernel, "is rejected") != nullptr || kernel.signing_key_enrolled == false;
  if (kernel.module_built != false && !refused) return finding;
  Verdict deeper = kernel.module_built == false ? not_loaded(situation, kernel) : secure_boot(situation, kernel);
  if (!deeper) return finding;
  deeper->evidence.push_back(msg::nouveau_took_over());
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
  return make_finding("gpu.device-permissions", msg::gpu_permission_denied(),
                      msg::nodes_denied(list_and(verbatim(kernel.denied_nodes))), Action::join_device_group);
}

/// The module and its node are made on first use, so their absence is a fault only where nothing can make them.
Verdict uvm_missing(const Situation& situation, const Kernel& kernel) {
  const System& system = situation.machine.system;
  const bool has_node = has(kernel.nodes, "/dev/nvidia-uvm");
  if (!has(kernel.nodes, "/dev/nvidiactl") || (has_node && kernel.uvm_loaded != false)) return std::nullopt;
  const auto& call = situation.machine.driver.cuda_call;
  const bool made_on_demand = (kernel.has_modprobe_helper || system.administrator) && !system.in_container;
  if (made_on_demand && !(call && call->returned(999))) return std::nullopt;
  const Messages evidence{has_node ? msg::uvm_not_loaded() : msg::file_absent("/dev/nvidia-uvm"),
                          made_on_demand ? msg::cuinit_fails(999) : msg::no_modprobe_helper()};
  return make_finding("driver.uvm-broken", msg::uvm_not_ready(), evidence, Action::load_uvm);
}

Verdict fabric_manager(const Situation& situation, const Kernel& kernel) {
  const auto& manager = kernel.fabric_manager;
  if (!manager || situation.machine.system.in_container) return std::nullopt;  // it runs on the host, out of sight
  const auto fault = [](Message summary, Message evidence, Action action) {
    return make_finding("driver.fabric-manager", std::move(summary), msg::has_nvswitch(), std::move(evidence), action);
  };
  if (!manager->installed)
    return fault(msg::fabric_not_installed(), msg::file_absent("/usr/bin/nv-fabricmanager"),
                 Action::install_fabric_manager);
  if (manager->running == true) return std::nullopt;
  const auto version = kernel.module ? kernel.module->version : std::nullopt;
  if (manager->version && version && manager->version != version)
    return fault(msg::fabric_mismatch(), msg::fabric_versions({.driver = *version, .fabric = *manager->version}),
                 Action::install_fabric_manager);
  if (manager->running != false) return std::nullopt;
  return fault(msg::fabric_not_running(), msg::no_fabric_process(), Action::start_fabric_manager);
}

Verdict libraries(const Situation& situation, const Kernel& /*kernel*/) { return driver_library_fault(situation); }

}  // namespace

Messages dkms_evidence(const Kernel& kernel, const std::string& release) {
  using Reason = BuildFailure::Reason;
  Messages evidence;
  for (const auto& module : kernel.dkms) {
    const Message name = versioned(module.name, module.version);
    const Message kernels = list_and(verbatim(module.kernels));
    evidence.push_back(kernels.empty() ? msg::dkms_built_nothing(name)
                                       : msg::dkms_built_for({.kernels = kernels, .module = name}));
    if (has(module.emptied_kernels, release)) evidence.push_back(msg::dkms_module_empty(name));
    const BuildFailure failure = module.failure.value_or(BuildFailure());
    if (module.failure_log.empty() || (!failure.kernel.empty() && failure.kernel != release)) continue;
    evidence.push_back(msg::dkms_build_failed(module.failure_log));
    if (failure.reason == Reason::disk_full) evidence.push_back(msg::build_lacked_space());
    if (failure.reason == Reason::out_of_memory) evidence.push_back(msg::build_lacked_memory());
    if (failure.reason == Reason::compiler) evidence.push_back(msg::build_lacked_compiler());
    if (failure.reason == Reason::kernel_too_new) evidence.push_back(msg::build_kernel_too_new(module.version));
    if (!failure.line.empty()) evidence.push_back(verbatim(failure.line));
  }
  return evidence;
}

std::vector<Remedy> module_remedies(const Kernel& kernel, const std::string& release, Action build) {
  const DkmsModule* failed = kernel.failed_build(release);
  if (failed == nullptr || failed->failure->reason != BuildFailure::Reason::kernel_too_new) return {build};
  return {Action::update_driver};
}

Verdict module_fault(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  if (!kernel) return driver_library_fault(situation);
  if (situation.machine.from_text) return first_of({nouveau, secure_boot, not_loaded}, situation, *kernel);
  return first_of({refused_by_module, nouveau, not_installed, secure_boot, not_loaded, libraries, permissions,
                   uvm_missing, fabric_manager},
                  situation, *kernel);
}

}  // namespace gpuready
