// What Windows must offer for WSL to start and to get a GPU.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

/// Returns the same finding for a cause whether the registry or wsl.exe has shown it.
Finding wsl_obstacle(const std::string& id, const Message& evidence) {
  if (id == "windows.build-too-old")
    return make_finding(id, msg::windows_too_old(), evidence, Advice{msg::update_windows()});
  if (id == "windows.virtualization-off")
    return make_finding(id, msg::virtualization_off(), evidence, WindowsAction::start_hypervisor);
  if (id == "windows.feature-missing")
    return make_finding(id, msg::wsl_feature_off(), evidence, WindowsAction::enable_features);
  if (id == "wsl.kernel-outdated")
    return make_finding(id, msg::wsl_has_no_kernel(), evidence, WindowsAction::update_wsl);
  if (id == "windows.winsock-conflict")
    return make_finding(id, msg::winsock_conflict(), evidence, WindowsAction::update_wsl,
                        Advice{msg::remove_winsock_provider()});
  return make_finding(id, msg::distribution_not_starting(), evidence, WindowsAction::update_wsl,
                      Advice{msg::open_distribution()});
}

Verdict virtualization_off(const Situation& situation) {
  const Windows& windows = *situation.machine.windows;
  const char* id = "windows.virtualization-off";
  if (windows.hypervisor_switched_off) return wsl_obstacle(id, msg::hypervisor_off_at_boot());
  if (windows.hypervisor_runs != false) return std::nullopt;
  if (windows.firmware_allows_virtualization == false) return wsl_obstacle(id, msg::firmware_virtualization_off());
  if (windows.has_vm_platform != true || !windows.pending_restart.empty()) return std::nullopt;
  return wsl_obstacle(id, msg::no_hypervisor());
}

Verdict features_off(const Situation& situation) {
  const Windows& windows = *situation.machine.windows;
  Strings missing;
  if (windows.has_vm_platform == false) missing.emplace_back("Virtual Machine Platform");
  const int one_feature = situation.knowledge.windows.one_feature_build;
  if (windows.has_wsl_feature == false && situation.machine.system.windows_build.value_or(one_feature) < one_feature)
    missing.emplace_back("Windows Subsystem for Linux");
  if (missing.empty()) return std::nullopt;
  Finding finding = wsl_obstacle("windows.feature-missing",
                                 msg::features_off({.count = missing.size(), .names = list_and(verbatim(missing))}));
  if (!windows.pending_restart.empty()) extend(finding, msg::restart_may_be_enough());
  return finding;
}

Verdict kernel_missing(const Situation& situation) {
  if (situation.machine.windows->wsl.has_kernel != false) return std::nullopt;
  return wsl_obstacle("wsl.kernel-outdated", msg::built_in_wsl());
}

Verdict winsock_providers(const Situation& situation) {
  const Strings& providers = situation.machine.windows->winsock_layers;
  if (providers.empty()) return std::nullopt;
  const Message evidence = msg::sockets_pass_through(list_and(verbatim(providers)));
  return with_severity(Severity::warning, wsl_obstacle("windows.winsock-conflict", evidence));  // many do no harm
}

Verdict gpus_not_passed(const Situation& situation) {
  return not_passed_to_wsl(situation, situation.machine.gpus.value_or(std::vector<Gpu>()), situation.driver.version);
}

/// The distribution that was asked for, else the default one.
const WslDistribution* main_distribution(const WslInstall& wsl) {
  if (!wsl.distributions || wsl.distributions->empty()) return nullptr;
  const auto* chosen = first_where(*wsl.distributions, [&](const WslDistribution& one) {
    return wsl.wanted.empty() ? one.is_default : one.name == wsl.wanted;
  });
  return chosen != nullptr ? chosen : wsl.distributions->data();
}

Verdict distribution_unusable(const WslInstall& wsl) {
  if (!wsl.distributions) return std::nullopt;
  const WslDistribution* main = main_distribution(wsl);
  if (main == nullptr)
    return make_finding("wsl.missing", msg::no_distribution(), msg::registry_lists_none(), WindowsAction::update_wsl,
                        WindowsAction::install_distribution);
  if (main->version != 1) return std::nullopt;
  const bool has_other =
      wsl.wanted.empty() && any_of(*wsl.distributions, [](const WslDistribution& one) { return one.version == 2; });
  return make_finding("wsl.version-1", msg::distribution_is_wsl1(main->name), msg::only_wsl2_has_gpu(),
                      ConvertDistribution{main->name}, error_if(!has_other));
}

/// wsl.exe's own error outweighs what the registry suggests, and comes first.
void add_failure(const Situation& situation, const WslInstall& wsl, Findings& findings) {
  const std::string known = situation.knowledge.windows.cause_of_wsl_error(wsl.failure.pattern());
  Finding failure = wsl_obstacle(known.empty() ? "wsl.not-starting" : known, msg::wsl_exe_says(wsl.failure));
  if (const auto* same = first_where(findings, [&](const Finding& finding) { return finding.id == failure.id; })) {
    append(failure.evidence, same->evidence);
    failure.remedies = same->remedies;

    std::erase_if(findings, [&](const Finding& finding) { return finding.id == failure.id; });
  }
  findings.insert(known.empty() ? findings.end() : findings.begin(), std::move(failure));
}

Verdict settings_invalid(const Machine& /*machine*/, const WslSettings& settings) {
  if (settings.faults.empty()) return std::nullopt;
  Messages evidence;
  for (const auto& fault : settings.faults) evidence.push_back(fault.describe());
  return make_finding("wsl.config-invalid", msg::wslconfig_invalid(), evidence, Advice{msg::correct_lines()},
                      Action::restart_wsl, Severity::warning);
}

Verdict memory_limited(const Machine& machine, const WslSettings& settings) {
  // Importing a framework and starting CUDA takes 2 to 3 GiB before any data is loaded. The kernel keeps a little.
  constexpr std::uint64_t least_comfortable = 3584ULL << 20U;
  const auto measured = machine.wsl ? machine.wsl->memory : std::nullopt;
  const auto memory = measured ? measured : settings.memory;
  const auto swap = settings.swap || !machine.wsl ? settings.swap : machine.wsl->swap;
  const bool little = memory && *memory < least_comfortable;
  if (!little && swap != 0) return std::nullopt;
  Finding finding =
      make_finding("wsl.memory-limit", little ? msg::wsl_memory_small(format_size(*memory)) : msg::wsl_has_no_swap());
  if (settings.memory)
    extend(finding, msg::file_sets_memory({.file = settings.file, .size = format_size(*settings.memory)}));
  if (settings.swap == 0) extend(finding, msg::file_sets({.file = settings.file, .setting = "swap=0"}));
  if (measured)
    extend(finding,
           msg::meminfo_shows({.memory = format_size(*measured), .swap = format_size(machine.wsl->swap.value_or(0))}));
  if (little) finding.remedies = {Advice{msg::raise_wsl_memory()}};
  if (swap == 0) extend(finding, DropWslSetting{"wsl2.swap"});
  return extend(finding, Action::restart_wsl, Severity::warning);
}

}  // namespace

Verdict windows_too_old(const Situation& situation) {
  const auto build = situation.machine.system.windows_build;
  const WindowsTable& table = situation.knowledge.windows;
  if (!build || *build >= table.wsl_gpu_build) return std::nullopt;
  const int needed = table.wsl_gpu_build;
  return wsl_obstacle("windows.build-too-old", *build < table.wsl2_build
                                                   ? msg::build_without_wsl2({.build = *build, .needed = needed})
                                                   : msg::build_too_old({.build = *build, .needed = needed}));
}

Verdict gpu_switched_off(const Situation& situation) {
  const auto& windows = situation.machine.windows;
  if (!windows || windows->wsl.settings.gpu_off.empty()) return std::nullopt;
  const WslSettings& settings = windows->wsl.settings;
  return make_finding("wsl.gpu-not-forwarded", msg::wslconfig_disables_gpu(),
                      msg::file_sets({.file = settings.file, .setting = settings.gpu_off}),
                      DropWslSetting{"wsl2." + std::string(before(settings.gpu_off, "="))}, Action::restart_wsl);
}

Verdict not_passed_to_wsl(const Situation& situation, const std::vector<Gpu>& gpus,
                          const std::optional<Version>& driver) {
  const WindowsTable& table = situation.knowledge.windows;
  const char* id = "wsl.gpu-not-forwarded";
  Messages left_out;
  bool in_tcc = false;
  for (const auto& gpu : gpus) {
    const bool too_old = gpu.capability && *gpu.capability < table.wsl_capability;
    if (!too_old && gpu.tcc != true) continue;
    Message name = situation.describe(gpu);
    if (!gpu.address.empty()) name = msg::gpu_at_address({.address = gpu.address, .gpu = name});
    left_out.push_back(too_old ? msg::gpu_too_old_for_wsl(name) : msg::gpu_in_tcc_mode(name));
    in_tcc |= !too_old;
  }
  const bool all = left_out.size() == gpus.size();
  if (!all && driver && driver->major_part() < table.wsl_driver)
    return make_finding(id, msg::driver_too_old_for_wsl(),
                        msg::version_too_old({.needed = table.wsl_driver, .version = *driver}), InstallDriver{});
  if (left_out.empty()) return std::nullopt;
  return make_finding(
      id, all ? msg::no_gpu_for_wsl() : msg::some_gpus_not_for_wsl({.kept = left_out.size(), .total = gpus.size()}),
      left_out, in_tcc ? Remedy(WindowsAction::use_wddm) : Advice{msg::use_gpu_outside_wsl()}, error_if(all));
}

bool is_no_gpu_for_wsl(const Finding& finding) { return finding.summary.id() == msg::no_gpu_for_wsl().id(); }

Findings wsl_settings_findings(const Situation& situation) {
  const Machine& machine = situation.machine;
  return each_of({settings_invalid, memory_limited}, machine,
                 machine.windows ? machine.windows->wsl.settings : WslSettings());
}

Findings wsl_host_findings(const Situation& situation, Asked asked) {
  const Machine& machine = situation.machine;
  if (!machine.system.windows || !machine.windows) return {};
  const WslInstall& wsl = machine.windows->wsl;
  Findings findings;
  const bool for_the_user = asked == Asked::yes || main_distribution(wsl) != nullptr;
  if (for_the_user || wsl.has_desktop_distribution) {
    findings = each_of({windows_too_old, virtualization_off, features_off, kernel_missing}, situation);
    if (for_the_user) add(findings, distribution_unusable(wsl));
    append(findings, each_of({gpu_switched_off, gpus_not_passed, winsock_providers}, situation));
  }
  if (!wsl.failure.empty()) add_failure(situation, wsl, findings);
  append(findings, wsl_settings_findings(situation));
  return findings;
}

LayerStatus distributions_line(const WslInstall& wsl) {
  const Message name = verbatim("WSL");
  if (!wsl.distributions) return {Layer::wsl, name, LineState::unknown, msg::not_examined()};
  if (wsl.distributions->empty()) return {Layer::wsl, name, LineState::absent, msg::no_distributions()};
  Messages names;
  for (const auto& one : *wsl.distributions)
    names.push_back(one.is_default ? msg::default_distribution({.name = one.name, .version = one.version})
                                   : msg::other_distribution({.name = one.name, .version = one.version}));
  const Message list =
      wsl.version ? msg::wsl_with_distributions({.names = list_of(names), .version = *wsl.version}) : list_of(names);
  return {Layer::wsl, name, LineState::ok, list_of_groups({list, only_if(wsl.wanted.empty(), msg::wsl_option_hint())})};
}

}  // namespace gpuready
