// What Windows must offer for WSL to start and to get a GPU.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

/// One wording and one cure for each cause, whether the registry or wsl.exe has shown it.
Finding obstacle(const std::string& id, std::string evidence) {
  Finding finding{id, "", {std::move(evidence)}};
  const auto say = [&](const char* summary, std::vector<Remedy> remedies) {
    finding.summary = summary;
    finding.remedies = std::move(remedies);
    return finding;
  };
  if (id == "windows.build-too-old")
    return say("This Windows is too old to pass a GPU to WSL",
               {Advice{"Update Windows to Windows 11, to Windows 10 21H2 or later, or to Server 2022 or later."}});
  if (id == "windows.virtualization-off")
    return say("Virtualization is off, so WSL 2 cannot start", {WindowsAction::start_hypervisor});
  if (id == "windows.feature-missing")
    return say("A Windows feature that WSL 2 needs is off", {WindowsAction::enable_features});
  if (id == "wsl.kernel-outdated") return say("WSL has no kernel that can use a GPU", {WindowsAction::update_wsl});
  if (id == "windows.winsock-conflict")
    return say(
        "A Winsock provider gets in the way of WSL",
        {WindowsAction::update_wsl, Advice{"That exempts WSL from such providers. If it still fails, update or remove "
                                           "the proxy, VPN or game booster that added one. "
                                           "\"netsh winsock reset\" is the last resort: it breaks that program."}});
  return say("WSL could not run gpuready in this distribution",
             {WindowsAction::update_wsl,
              Advice{"Open the distribution by hand, and give any error that it prints to gpuready explain."}});
}

Verdict virtualization_off(const Windows& windows) {
  const char* id = "windows.virtualization-off";
  if (windows.hypervisor_switched_off) return obstacle(id, "the boot entry has hypervisorlaunchtype off");
  if (windows.hypervisor_runs != false) return std::nullopt;
  if (windows.firmware_allows_virtualization == false)
    return obstacle(id, "no hypervisor runs, and the firmware has VT-x or SVM off");
  if (windows.has_vm_platform != true || !windows.pending_restart.empty()) return std::nullopt;
  return obstacle(id, "Virtual Machine Platform is on, and no hypervisor runs");
}

Verdict features_off(const Situation& situation, const Windows& windows) {
  Strings missing;
  if (windows.has_vm_platform == false) missing.emplace_back("Virtual Machine Platform");
  const int one_feature = situation.knowledge.windows.one_feature_build;
  if (windows.has_wsl_feature == false && situation.machine.system.windows_build.value_or(one_feature) < one_feature)
    missing.emplace_back("Windows Subsystem for Linux");
  if (missing.empty()) return std::nullopt;
  Finding finding =
      obstacle("windows.feature-missing", strf("{} {} off", join_and(missing), missing.size() == 1 ? "is" : "are"));
  if (!windows.pending_restart.empty()) {
    finding.evidence.emplace_back("Windows is waiting for a restart, which may be all that is needed");
  }
  return finding;
}

/// The distribution that was asked for, else the default one.
const WslDistribution* main_distribution(const WslInstall& wsl) {
  if (!wsl.distributions || wsl.distributions->empty()) return nullptr;
  const auto* chosen = first_where(*wsl.distributions, [&](const WslDistribution& one) {
    return wsl.wanted.empty() ? one.is_default : one.name == wsl.wanted;
  });
  return chosen != nullptr ? chosen : wsl.distributions->data();
}

Verdict distribution_unfit(const WslInstall& wsl) {
  if (!wsl.distributions) return std::nullopt;
  const WslDistribution* main = main_distribution(wsl);
  if (main == nullptr)
    return Finding{"wsl.missing",
                   "No WSL distribution is installed",
                   {"this user's registry lists none"},
                   {WindowsAction::update_wsl, WindowsAction::install_distribution}};
  if (main->version != 1) return std::nullopt;
  const bool has_other =
      wsl.wanted.empty() && any_of(*wsl.distributions, [](const WslDistribution& one) { return one.version == 2; });
  return Finding{"wsl.version-1",
                 main->name + " runs under WSL 1",
                 {"only WSL 2 has a GPU"},
                 {ConvertDistribution{main->name}},
                 has_other ? Severity::warning : Severity::error};
}

/// wsl.exe's own word outweighs what the registry suggests, and comes first.
void add_failure(const Situation& situation, const WslInstall& wsl, Findings& findings) {
  const std::string known = situation.knowledge.windows.cause_of_wsl_error(wsl.failure);
  Finding failure = obstacle(known.empty() ? "wsl.not-starting" : known, "wsl.exe: " + wsl.failure);
  if (const auto* same = first_where(findings, [&](const Finding& finding) { return finding.id == failure.id; })) {
    append(failure.evidence, same->evidence);
    failure.remedies = same->remedies;
    std::erase_if(findings, [&](const Finding& finding) { return finding.id == failure.id; });
  }
  findings.insert(known.empty() ? findings.end() : findings.begin(), std::move(failure));
}

}  // namespace

Verdict windows_too_old(const Situation& situation) {
  const auto build = situation.machine.system.windows_build;
  const WindowsTable& table = situation.knowledge.windows;
  if (!build || *build >= table.wsl_gpu_build) return std::nullopt;
  return obstacle("windows.build-too-old",
                  strf("it is build {}{}, and {} is needed", *build,
                       *build < table.wsl2_build ? ", which has no WSL 2 at all" : "", table.wsl_gpu_build));
}

Verdict gpu_switched_off(const Situation& situation) {
  const auto& windows = situation.machine.windows;
  if (!windows || windows->wsl.settings.gpu_off.empty()) return std::nullopt;
  const WslSettings& settings = windows->wsl.settings;
  return Finding{"wsl.gpu-not-forwarded",
                 ".wslconfig keeps the GPU out of WSL",
                 {strf("{} sets {}", settings.file, settings.gpu_off)},
                 {DropWslSetting{"wsl2." + std::string(before(settings.gpu_off, "="))}, Action::restart_wsl}};
}

Verdict not_passed_to_wsl(const Situation& situation, const std::vector<Gpu>& gpus,
                          const std::optional<Version>& driver) {
  const WindowsTable& table = situation.knowledge.windows;
  Finding finding{"wsl.gpu-not-forwarded"};
  std::size_t in_tcc = 0;
  for (const auto& gpu : gpus) {
    const bool too_old = gpu.capability && *gpu.capability < table.wsl_capability;
    if (too_old || gpu.tcc == true)
      finding.evidence.push_back(
          strf("{}{} {}", situation.describe(gpu), gpu.address.empty() ? "" : " at " + gpu.address,
               too_old ? "is older than any GPU that WSL takes" : "is in TCC mode, which WSL does not take"));
    in_tcc += !too_old && gpu.tcc == true ? 1 : 0;
  }
  const std::size_t left_out = finding.evidence.size();
  if (left_out < gpus.size() && driver && driver->major_part() < table.wsl_driver) {
    return Finding{finding.id,
                   "The Windows driver is too old for WSL",
                   {strf("it is {}, and {} is needed", driver->str(), table.wsl_driver)},
                   {InstallDriver{}}};
  }
  if (left_out == 0) return std::nullopt;
  finding.summary = left_out == gpus.size() ? no_gpu_for_wsl
                                            : strf("Windows keeps {} of its {} GPUs from WSL", left_out, gpus.size());
  finding.remedies = {in_tcc > 0 ? Remedy(WindowsAction::use_wddm)
                                 : Advice{"Use such a GPU in Windows itself, or in Linux without Windows."}};
  finding.severity = left_out == gpus.size() ? Severity::error : Severity::warning;
  return finding;
}

Findings wsl_settings_findings(const Situation& situation) {
  const Machine& machine = situation.machine;
  const WslSettings settings = machine.windows ? machine.windows->wsl.settings : WslSettings();
  Findings findings;
  if (!settings.faults.empty()) {
    findings.push_back({"wsl.config-invalid",
                        "WSL passes over some of .wslconfig",
                        {},
                        {Advice{"Correct those lines."}, Action::restart_wsl},
                        Severity::warning});
    for (const auto& fault : settings.faults) findings.back().evidence.push_back(fault.str());
  }
  // Importing a framework and starting CUDA takes 2 to 3 GiB before any data is loaded. The kernel keeps a little.
  constexpr std::uint64_t least_comfortable = 3584ULL << 20U;
  const auto memory = machine.wsl && machine.wsl->memory ? machine.wsl->memory : settings.memory;
  const auto swap = settings.swap || !machine.wsl ? settings.swap : machine.wsl->swap;
  const bool little = memory && *memory < least_comfortable;
  if (!little && swap != 0) return findings;
  Finding finding{"wsl.memory-limit", little ? strf("WSL has only {} of memory", format_size(*memory))
                                             : "WSL has no swap, so a peak of memory ends the program"};
  if (settings.memory)
    finding.evidence.push_back(
        strf("{} sets memory to {}; a number with no unit means bytes", settings.file, format_size(*settings.memory)));
  if (settings.swap == 0) finding.evidence.push_back(settings.file + " sets swap=0");
  if (machine.wsl && machine.wsl->memory)
    finding.evidence.push_back(strf("/proc/meminfo shows {} of memory and {} of swap",
                                    format_size(*machine.wsl->memory), format_size(machine.wsl->swap.value_or(0))));
  if (little)
    finding.remedies.emplace_back(Advice{
        "If Windows has more to spare, raise memory= under [wsl2] in %UserProfile%\\.wslconfig, and keep the swap."});
  if (swap == 0) finding.remedies.emplace_back(DropWslSetting{"wsl2.swap"});
  finding.remedies.emplace_back(Action::restart_wsl);
  findings.push_back(as(Severity::warning, finding));
  return findings;
}

Findings wsl_host_findings(const Situation& situation, bool wanted) {
  const Machine& machine = situation.machine;
  if (!machine.system.windows || !machine.windows) return {};
  const Windows& windows = *machine.windows;
  Findings findings;
  const bool for_the_user = wanted || main_distribution(windows.wsl) != nullptr;
  if (for_the_user || windows.wsl.has_desktop_distribution) {
    add(findings, windows_too_old(situation));
    add(findings, virtualization_off(windows));
    add(findings, features_off(situation, windows));
    if (windows.wsl.has_kernel == false)
      findings.push_back(
          obstacle("wsl.kernel-outdated", "this is the WSL that is built into Windows, without its kernel update"));
    if (for_the_user) add(findings, distribution_unfit(windows.wsl));
    add(findings, gpu_switched_off(situation));
    add(findings, not_passed_to_wsl(situation, machine.gpus.value_or(std::vector<Gpu>()), situation.driver.version));
    // Many providers do no harm.
    if (!windows.winsock_layers.empty())
      findings.push_back(
          as(Severity::warning,
             obstacle("windows.winsock-conflict", "every socket passes through " + join_and(windows.winsock_layers))));
  }
  if (!windows.wsl.failure.empty()) add_failure(situation, windows.wsl, findings);
  append(findings, wsl_settings_findings(situation));
  return findings;
}

}  // namespace gpuready
