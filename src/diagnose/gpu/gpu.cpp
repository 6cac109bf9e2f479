#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

std::vector<Remedy> hardware_remedies() {
  return {Action::reboot, Advice{"If it comes back, check the GPU's power cables, cooling and seat in its slot."}};
}

Verdict hidden_by_variable(const Situation& situation) {
  const System& system = situation.machine.system;
  const auto& kernel = situation.machine.driver.kernel;
  if (system.in_container && system.variable("NVIDIA_VISIBLE_DEVICES") == "none" && kernel &&
      !has(kernel->nodes, "/dev/nvidia0")) {
    return Finding{"gpu.hidden-by-env",
                   "NVIDIA_VISIBLE_DEVICES keeps every GPU out of this container",
                   {"NVIDIA_VISIBLE_DEVICES=none"},
                   {Advice{"Start the container again with NVIDIA_VISIBLE_DEVICES=all."}}};
  }
  if (!situation.all_hidden) return std::nullopt;
  Strings evidence{strf("CUDA_VISIBLE_DEVICES=\"{}\"", system.variable("CUDA_VISIBLE_DEVICES").value_or(""))};
  if (const auto count = situation.gpus.size(); count > 0) {
    evidence.push_back(count == 1 ? "the only GPU is number 0" : strf("the GPUs are numbered 0 to {}", count - 1));
  }
  return Finding{"gpu.hidden-by-env",
                 "CUDA_VISIBLE_DEVICES hides every GPU",
                 evidence,
                 {ChangeVariable{ChangeVariable::How::unset, "CUDA_VISIBLE_DEVICES"}}};
}

Verdict occupied(const Situation& situation, const Gpu& gpu) {
  const std::string name = situation.describe(gpu);
  if (gpu.mode == Gpu::Mode::prohibited) {
    return Finding{
        "gpu.busy", name + " refuses all compute work", {"its compute mode is Prohibited"}, {Action::share_gpus}};
  }
  if (gpu.mode == Gpu::Mode::exclusive && gpu.processes > 0) {
    return Finding{"gpu.busy",
                   name + " is held by another process",
                   {"its compute mode is Exclusive Process, and a process is using it"},
                   {Action::list_gpu_processes, Advice{"Wait for that process, or end it if it is yours."}}};
  }
  if (gpu.mig_without_instances) {
    return Finding{"gpu.busy",
                   name + " is in MIG mode with no instance",
                   {"MIG is enabled, and no MIG device exists"},
                   {Action::disable_mig}};
  }
  // A CUDA context alone takes about this much.
  constexpr std::uint64_t least_useful = 200U << 20U;
  if (gpu.free_memory && gpu.memory && *gpu.free_memory<least_useful&& * gpu.memory> 0) {
    return Finding{"gpu.out-of-memory",
                   name + " has almost no free memory",
                   {strf("{} of {} is free", format_size(*gpu.free_memory), format_size(*gpu.memory))},
                   {Action::list_gpu_processes, Advice{"Wait for those processes, or end the ones that are yours."}}};
  }
  return std::nullopt;
}

/// Errors that the GPU has got over, or that hit a GPU which this program does not need.
Verdict past_hardware_errors(const Situation& situation) {
  Strings evidence;
  const auto& kernel = situation.machine.driver.kernel;
  for (const auto& xid : kernel ? kernel->xids : std::vector<Xid>()) {
    if (const XidInfo* info = situation.knowledge.platforms.hardware_xid(xid.number))
      evidence.push_back(strf("{}: {}", info->meaning, xid.line));
  }
  for (const auto& gpu : situation.machine.gpus.value_or(std::vector<Gpu>())) {
    if (gpu.lost) evidence.push_back("NVML cannot reach " + situation.describe(gpu));
  }
  if (evidence.empty() || gpu_lost(situation)) return std::nullopt;
  return Finding{"gpu.lost", "A GPU has reported a hardware error since the last boot", evidence, hardware_remedies(),
                 Severity::warning};
}

}  // namespace

Verdict no_gpu(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!machine.gpus || !machine.gpus->empty()) return std::nullopt;
  Finding finding{
      "gpu.none",
      "This machine has no NVIDIA GPU",
      {"the PCI bus has no display or 3D controller of vendor 10de"},
      {Advice{"If one is fitted, check its power and that the firmware has not switched it off. A virtual machine "
              "needs it passed through."},
       Advice{"To judge this software for another machine, add for example: --gpu \"RTX 4090\" --driver 580"}}};
  // A laptop in its power-saving mode takes the GPU off the bus.
  if (const auto& kernel = machine.driver.kernel; kernel && !kernel->blocked_by.empty()) {
    finding.evidence.push_back(kernel->blocked_by + " switches the driver off");
    finding.remedies = {Advice{"Switch the GPU on again, on Ubuntu with: sudo prime-select on-demand"}, Action::reboot};
  }
  return finding;
}

Verdict gpu_lost(const Situation& situation) {
  const Machine& machine = situation.machine;
  const auto gpus = machine.gpus.value_or(std::vector<Gpu>());
  if (machine.driver.proven() && all_of(gpus, [](const Gpu& gpu) { return !gpu.lost; })) return std::nullopt;
  Strings evidence;
  for (const auto& xid : machine.driver.kernel ? machine.driver.kernel->xids : std::vector<Xid>()) {
    const XidInfo* info = situation.knowledge.platforms.hardware_xid(xid.number);
    const auto hidden_one = [&](const Gpu& gpu) {
      return gpu.address.starts_with(xid.address) && machine.system.variable("CUDA_VISIBLE_DEVICES") &&
             !situation.is_visible(gpu);
    };
    if (info != nullptr && info->fatal && !any_of(gpus, hidden_one))
      evidence.push_back(strf("{}: {}", info->meaning, xid.line));
  }
  for (const auto& line : machine.driver.kernel ? machine.driver.kernel->log : Strings()) {
    if (contains(line, "fallen off the bus") && evidence.empty()) evidence.push_back(line);
  }
  for (const auto& gpu : gpus) {
    if (gpu.lost) evidence.push_back("NVML cannot reach " + situation.describe(gpu));
  }
  if (evidence.empty()) return std::nullopt;
  return Finding{"gpu.lost", "A GPU has stopped responding", evidence, hardware_remedies()};
}

Finding obstacle_finding(const Situation& situation, const Gpu& gpu) {
  const std::string name = situation.describe(gpu);
  const Obstacle obstacle = situation.obstacle(gpu);
  if (obstacle == Obstacle::device_problem) return device_problem(situation, gpu);
  const std::string binding = strf("{} is bound to {}", gpu.address, gpu.bound_to);
  if (obstacle == Obstacle::passed_to_vm) {
    return {"gpu.busy",
            name + " is reserved for a virtual machine",
            {binding},
            {Advice{"Take its id out of the vfio-pci options in /etc/modprobe.d and on the kernel command line."},
             Action::reboot}};
  }
  const Architecture* architecture = gpu.capability ? situation.knowledge.gpus.architecture(*gpu.capability) : nullptr;
  if (obstacle == Obstacle::nouveau || architecture == nullptr) {
    return {"driver.nouveau", "nouveau holds " + name, {binding}, {Action::disable_nouveau}};
  }
  const std::string installed = "this machine has " + situation.describe_driver();
  if (obstacle == Obstacle::driver_too_old) {
    return {"driver.too-old",
            "The driver is older than " + name,
            {strf("{} needs driver {} or later", architecture->name, architecture->first_driver), installed},
            {InstallDriver{}}};
  }
  if (obstacle == Obstacle::dropped) {
    return {
        "driver.dropped-gpu",
        "The driver no longer supports " + name,
        {strf("the last branch for {} is {}", architecture->name, architecture->last_driver.value_or(0)), installed},
        {InstallDriver{}}};
  }
  return {"driver.wrong-module-flavour",
          strf("{} needs the {} kernel modules", name, architecture->module),
          {strf("the {} ones are installed", architecture->module == "open" ? "proprietary" : "open")},
          {InstallDriver{}}};
}

Findings gpu_findings(const Situation& situation) {
  Findings findings;
  add(findings, hidden_by_variable(situation));
  const bool none_free = all_of(situation.gpus, [&](const Gpu& gpu) { return occupied(situation, gpu).has_value(); });
  for (const auto& gpu : situation.gpus) {
    if (auto finding = occupied(situation, gpu))
      findings.push_back(as(none_free ? Severity::error : Severity::warning, *finding));
  }
  // A GPU that the driver leaves out, beside one that works, is often meant for the display or a virtual machine.
  const auto gpus = situation.machine.gpus.value_or(std::vector<Gpu>());
  const auto works = [&](const Gpu& gpu) { return situation.obstacle(gpu) == Obstacle::none; };
  for (const auto& gpu : any_of(gpus, works) ? gpus : std::vector<Gpu>()) {
    if (works(gpu)) continue;
    Finding finding = as(situation.obstacle(gpu) == Obstacle::passed_to_vm ? Severity::note : Severity::warning,
                         obstacle_finding(situation, gpu));
    finding.evidence.emplace_back("CUDA uses the other GPUs");
    findings.push_back(std::move(finding));
  }
  add(findings, past_hardware_errors(situation));
  return findings;
}

}  // namespace gpuready
