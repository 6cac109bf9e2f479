// Native Windows: its devices, and settings that break CUDA programs.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

/// The account keeps its name. It does no harm once nothing that CUDA's tools touch lies under it.
Verdict outside_ascii(const Machine& machine, const Windows& windows) {
  const System& system = machine.system;
  const bool caches_in_profile = machine.framework("cupy") != nullptr && !system.variable("CUPY_CACHE_DIR");
  if (windows.outside_ascii.empty() ||
      (windows.outside_ascii == Strings{"USERPROFILE"} && system.variable("PYTHONUTF8") == "1" && !caches_in_profile))
    return std::nullopt;
  Finding finding{"windows.non-ascii-path",
                  has(windows.outside_ascii, "USERPROFILE") ? "The user's folder has a name outside ASCII"
                                                            : "A folder that CUDA's tools use has a name outside ASCII",
                  {},
                  {WindowsAction::move_to_ascii},
                  Severity::warning};
  for (const auto& name : windows.outside_ascii) {
    finding.evidence.push_back(name == "python" && machine.python
                                   ? "Python is in " + machine.python->prefix
                                   : strf("{} is {}", name, system.variable(name).value_or("")));
  }
  if (windows.code_page)
    finding.evidence.push_back(strf("nvcc and older Pythons read such names in code page {}", *windows.code_page));
  return finding;
}

/// Each process that imports a framework commits some GiB for its DLLs, whether or not it touches them.
Verdict paging_file(const Windows& windows) {
  constexpr std::uint64_t ample_file = 8ULL << 30U;
  constexpr std::uint64_t ample_total = 32ULL << 30U;
  if (!windows.paging_limit || *windows.paging_limit >= ample_file) return std::nullopt;
  const bool tight = windows.memory.value_or(0) + *windows.paging_limit < ample_total;
  return Finding{
      "windows.paging-file",
      *windows.paging_limit == 0 ? "Windows has no paging file"
                                 : "The paging file cannot grow past " + format_size(*windows.paging_limit),
      {strf("the machine has {} of memory, and each data-loader worker reserves room for the CUDA DLLs again",
            format_size(windows.memory.value_or(0)))},
      {Advice{"Run SystemPropertiesPerformance.exe. Under Advanced and Virtual memory, let Windows manage the paging "
              "file."},
       Action::reboot},
      tight ? Severity::warning : Severity::note};
}

Verdict pending_restart(const Windows& windows) {
  if (windows.pending_restart.empty()) return std::nullopt;
  return Finding{"windows.reboot-pending",
                 "Windows is waiting for a restart",
                 {"it is for " + join_and(windows.pending_restart)},
                 {Action::reboot},
                 Severity::note};
}

}  // namespace

Finding device_problem(const Situation& situation, const Gpu& gpu) {
  const DeviceProblem problem = situation.knowledge.windows.problem(gpu.problem);
  const std::string name = situation.describe(gpu);
  Finding finding{problem.cause,
                  strf("Windows cannot use {}", name),
                  {strf("{} (Device Manager's code {})", problem.meaning, problem.code)}};
  if (problem.cause == "driver.missing") {
    finding.summary = "No working NVIDIA driver is installed for " + name;
    finding.remedies = {InstallDriver{}};
  } else if (problem.cause == "gpu.disabled") {
    finding.summary = name + " is disabled";
    finding.remedies = {gpu.problem == Gpu::disabled_by_the_user
                            ? Remedy(WindowsAction::enable_gpus)
                            : Advice{"Switch it on in the firmware settings, or in the laptop's own program."}};
  } else {
    finding.remedies = {Action::reboot};
    if (problem.cause == "gpu.lost")
      finding.remedies.emplace_back(
          Advice{"If it stays so, install the driver again, and check the GPU's power cables and its seat."});
  }
  return finding;
}

Verdict windows_driver_missing(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!machine.system.windows || !machine.windows || !machine.system.variables || machine.driver.cuda ||
      machine.driver.assumed || machine.driver.cuda_call)
    return std::nullopt;
  return Finding{"driver.missing",
                 "The driver's CUDA library is not installed",
                 {"System32 has no nvcuda.dll"},
                 {InstallDriver{}}};
}

Findings windows_findings(const Situation& situation) {
  const Machine& machine = situation.machine;
  Findings findings;
  if (!machine.system.windows || !machine.windows) return findings;
  add(findings, outside_ascii(machine, *machine.windows));
  add(findings, paging_file(*machine.windows));
  add(findings, pending_restart(*machine.windows));
  return findings;
}

}  // namespace gpuready
