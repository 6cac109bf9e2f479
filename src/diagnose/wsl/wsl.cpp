// WSL from inside.
#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

Verdict version_1(const Situation& situation, const Wsl& wsl) {
  if (wsl.version != 1) return std::nullopt;
  return Finding{"wsl.version-1",
                 "This distribution runs under WSL 1",
                 {situation.machine.system.kernel.empty() ? "wsl -l -v shows version 1"
                                                          : "the kernel is " + situation.machine.system.kernel},
                 {ConvertDistribution{wsl.distribution}}};
}

Verdict host_too_old(const Situation& situation, const Wsl& /*wsl*/) {
  return situation.machine.driver.proven() ? std::nullopt : windows_too_old(situation);
}

/// Nothing inside WSL can make up for a GPU that Windows lacks, cannot drive or keeps to itself.
Verdict host_fault(const Situation& situation, const Wsl& /*wsl*/) {
  const Machine& machine = situation.machine;
  const Host* host = machine.windows_host();
  if (machine.gpus && !machine.gpus->empty()) return std::nullopt;
  if (host == nullptr) return gpu_switched_off(situation);
  const auto gpus = host->gpus.value_or(std::vector<Gpu>());
  if (gpus.empty())
    return Finding{"gpu.none",
                   "This machine has no NVIDIA GPU",
                   {"Windows lists none"},
                   {Advice{"If one is fitted, check its power and that the firmware has not switched it off."}}};
  if (all_of(gpus, [](const Gpu& gpu) { return gpu.problem != 0; })) return device_problem(situation, gpus.front());
  const Verdict kept = not_passed_to_wsl(situation, gpus, host->driver);
  return kept && kept->severity == Severity::error ? kept : gpu_switched_off(situation);
}

Verdict older_kernel_than(const Situation& situation, const Version& needed) {
  const std::string& kernel = situation.machine.system.kernel;
  const auto version = Version::parse_prefix(kernel);
  if (!version || *version >= needed) return std::nullopt;
  return Finding{
      "wsl.kernel-outdated",
      "WSL's kernel is too old for a GPU",
      {strf("it is {}, and Microsoft asks for {}", kernel, situation.knowledge.windows.wsl_kernel_advised.str())},
      {WindowsAction::update_wsl, Action::restart_wsl}};
}

/// Between the oldest kernel that can work and the advised one, it is blamed only for a failure.
Verdict kernel_too_old(const Situation& situation, const Wsl& wsl) {
  const Driver& driver = situation.machine.driver;
  const WindowsTable& table = situation.knowledge.windows;
  if (driver.proven()) return std::nullopt;
  return older_kernel_than(situation,
                           driver.cuda_call || wsl.has_dxg == false ? table.wsl_kernel_advised : table.wsl_kernel);
}

std::size_t gpus_for_wsl(const Machine& machine) {
  const Host* host = machine.windows_host();
  const auto gpus = host == nullptr ? std::vector<Gpu>() : host->gpus.value_or(std::vector<Gpu>());
  const std::size_t passed =
      std::count_if(gpus.begin(), gpus.end(), [](const Gpu& gpu) { return gpu.problem == 0 && gpu.tcc != true; });
  return std::max(passed, machine.gpus ? machine.gpus->size() : 0);
}

Finding several_gpus_lost(const Situation& situation, std::string summary) {
  return {"wsl.multi-gpu-init",
          std::move(summary),
          {describe_counts(gpu_counts(situation))},
          {WindowsAction::update_wsl,
           Advice{"Update the Windows driver, and turn SLI off in the NVIDIA Control Panel."}, Action::restart_wsl,
           Advice{"If that does not help, start with CUDA_VISIBLE_DEVICES=0 and add the others one by one."},
           Advice{"Some users cure it by disabling and enabling each GPU while WSL is stopped. No vendor confirms "
                  "that, and the screen may go dark meanwhile. In Windows, gpuready fix --restart-gpus does it."}}};
}

Verdict none_of_several(const Situation& situation, const Wsl& /*wsl*/) {
  const Machine& machine = situation.machine;
  const auto& call = machine.driver.cuda_call;
  const std::size_t count = gpus_for_wsl(machine);
  if (!call || count < 2 || situation.all_hidden ||
      !(call->returned(2) || call->returned(100) || offers_no_gpu(machine)))
    return std::nullopt;
  Finding finding = several_gpus_lost(situation, strf("CUDA in WSL gets none of the {} GPUs", count));
  if (!call->succeeded()) finding.evidence.push_back(strf("cuInit fails with error {}", call->code));
  return finding;
}

Verdict some_left_out(const Situation& situation) {
  const Machine& machine = situation.machine;
  const Host* host = machine.windows_host();
  if (host == nullptr || !host->gpus) return std::nullopt;
  if (Verdict kept = not_passed_to_wsl(situation, *host->gpus, std::nullopt))
    return kept->severity == Severity::warning ? kept : std::nullopt;
  if (!machine.driver.proven() || offers_no_gpu(machine) || machine.system.variable("CUDA_VISIBLE_DEVICES") ||
      situation.gpus.size() >= gpus_for_wsl(machine))
    return std::nullopt;
  return as(Severity::warning, several_gpus_lost(situation, strf("CUDA in WSL gets {} of the {} GPUs",
                                                                 situation.gpus.size(), gpus_for_wsl(machine))));
}

Verdict linux_driver(const Situation& situation, const Wsl& wsl) {
  const Machine& machine = situation.machine;
  if (machine.system.in_container) return std::nullopt;  // the engine mounts the driver's files in those same places
  Strings evidence = wsl.linux_driver_files;
  for (const auto& copy : machine.driver.copies) {
    if (copy.kind == DriverLibrary::Kind::driver) add_once(evidence, copy.path);
  }
  if (evidence.empty()) return std::nullopt;
  for (auto& file : evidence) file += " belongs to a Linux driver";
  if (const auto& cuda = machine.driver.cuda; cuda && cuda->kind == DriverLibrary::Kind::driver) {
    evidence.push_back(strf("the loader takes {} {}", cuda->loaded_as, through(cuda->found_by)));
  }
  return Finding{"wsl.linux-driver-installed",
                 "A Linux NVIDIA driver is installed inside WSL",
                 evidence,
                 {Action::remove_linux_driver}};
}

Verdict not_forwarded(const Situation& situation, const Wsl& wsl) {
  const Machine& machine = situation.machine;
  if (machine.driver.proven()) return std::nullopt;
  if (machine.system.in_container && wsl.has_dxg == false) {
    return Finding{"container.no-gpu-requested",
                   "This container has no GPU",
                   {"/dev/dxg is missing"},
                   {Advice{"Start the container with --gpus all."}}};
  }
  Finding finding{"wsl.gpu-not-forwarded", "WSL has no access to the GPU"};
  if (wsl.gpu_disabled) {
    finding.evidence = {"/etc/wsl.conf sets enabled=false under [gpu]"};
    finding.remedies = {DropWslSetting{"gpu.enabled"}, Action::restart_wsl};
  } else if (wsl.has_dxg == false) {
    finding.evidence = {"/dev/dxg is missing"};
    finding.remedies = {Advice{"Check that Windows is build 19044 or later (winver), and that .wslconfig sets neither "
                               "gpuSupport=false nor safeMode=true."},
                        InstallDriver{}};
  } else if (!wsl.has_libcuda && !machine.driver.assumed && (!machine.system.in_container || !machine.driver.cuda)) {
    finding.evidence = {wsl.has_lib_directory
                            ? "/usr/lib/wsl/lib has no libcuda.so.1, so Windows has no NVIDIA driver that supports WSL"
                            : "/usr/lib/wsl/lib is missing or empty"};
    finding.remedies = {InstallDriver{}};
  } else {
    return std::nullopt;
  }
  return finding;
}

Verdict lib_not_found(const Situation& situation, const Wsl& wsl) {
  const Driver& driver = situation.machine.driver;
  if (!wsl.has_libcuda || driver.cuda || driver.assumed || driver.assumed_absent || driver.proven())
    return std::nullopt;
  Finding finding{"wsl.lib-not-found",
                  "Programs cannot find the driver in /usr/lib/wsl/lib",
                  {"/usr/lib/wsl/lib/libcuda.so.1 exists, and is not in the loader's cache"}};
  if (wsl.ldconfig_disabled) {
    finding.evidence.emplace_back("/etc/wsl.conf sets ldconfig=false under [automount]");
    finding.remedies.emplace_back(DropWslSetting{"automount.ldconfig"});
  }
  finding.remedies.emplace_back(Action::restart_wsl);
  return finding;
}

}  // namespace

Finding on_windows_drive(const std::string& what, const std::string& directory) {
  return {"wsl.project-on-windows-drive",
          what + " is on a Windows drive",
          {directory + " is mounted from Windows"},
          {Advice{"Keep code, data and environments under your Linux home folder. Windows reaches it as \\\\wsl$."}},
          Severity::warning};
}

Verdict wsl_fault(const Situation& situation) {
  if (!situation.machine.wsl) return std::nullopt;
  if (situation.machine.from_text) return first_of({version_1, host_too_old}, situation, *situation.machine.wsl);
  return first_of({version_1, host_too_old, host_fault, linux_driver, kernel_too_old, not_forwarded, lib_not_found,
                   none_of_several},
                  situation, *situation.machine.wsl);
}

Findings wsl_findings(const Situation& situation) {
  Findings findings;
  const auto& wsl = situation.machine.wsl;
  if (!wsl || wsl->version == 1) return findings;
  if (!wsl->project_on_windows.empty()) {
    findings.push_back(on_windows_drive("The current folder", wsl->project_on_windows));
  }
  add(findings, some_left_out(situation));
  if (const auto kernel = older_kernel_than(situation, situation.knowledge.windows.wsl_kernel_advised);
      kernel && !wsl_fault(situation))
    findings.push_back(as(Severity::warning, *kernel));
  append(findings, wsl_settings_findings(situation));
  return findings;
}

}  // namespace gpuready
