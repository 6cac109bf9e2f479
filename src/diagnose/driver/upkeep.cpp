// What would keep the driver from starting after a restart, and what stands in the way of changing its packages.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

Verdict next_boot(const Situation& situation, const Kernel& kernel) {
  if (!kernel.next) return std::nullopt;
  const NextKernel& next = *kernel.next;
  const Message which = msg::next_kernel_is(next.release);
  const auto warning = [&](Message summary, Messages evidence,
                           std::vector<Remedy> remedies = {Action::prepare_next_boot}) {
    return make_finding("driver.next-boot", std::move(summary), which, std::move(evidence), std::move(remedies),
                        Severity::warning);
  };
  if (!next.module_built) {
    if (kernel.uses_akmods && next.headers_installed) return std::nullopt;  // akmods builds it as the machine starts
    Messages evidence = dkms_evidence(kernel, next.release);
    if (!next.headers_installed && !kernel.dkms.empty()) evidence.push_back(msg::next_kernel_lacks_headers());
    // A prebuilt module may need a later release of the driver.
    const Action action =
        kernel.dkms.empty() && !kernel.uses_akmods ? Action::install_next_module : Action::prepare_next_boot;
    return warning(msg::next_kernel_lacks_module(next.release), evidence,
                   module_remedies(kernel, next.release, action));
  }
  const auto& cuda = situation.machine.driver.cuda;
  const bool packaged = cuda && cuda->kind == DriverLibrary::Kind::driver && cuda->found_by != FoundBy::library_path;
  if (packaged && cuda->version && next.module_version && cuda->version != next.module_version)
    return warning(msg::next_module_differs({.library = *cuda->version, .module = *next.module_version}),
                   dkms_evidence(kernel, next.release), {Action::update_driver});
  if (next.rejection == NextKernel::Rejection::not_signed)
    return warning(msg::next_module_rejected(), {msg::module_not_signed()});
  if (next.rejection == NextKernel::Rejection::key_not_enrolled)
    return warning(msg::next_module_rejected(), {msg::key_not_enrolled(kernel.signing_key)});
  return std::nullopt;
}

bool replaces_driver(const Finding& finding) {
  return has_remedy<InstallDriver>(finding) || asks_for(finding.remedies, Action::update_driver) ||
         asks_for(finding.remedies, Action::reinstall_driver);
}

bool changes_packages(const Finding& finding) {
  using enum Action;
  return replaces_driver(finding) || any_of(std::array{rebuild_module, prepare_next_boot, install_next_module,
                                                       install_driver_libraries, disable_nouveau, finish_packages},
                                            [&](Action action) { return asks_for(finding.remedies, action); });
}

/// Whether the fix of a driver that does not start now also gives the next kernel its module.
bool covers_next_boot(const Machine& machine, const Finding& fault) {
  const auto& next = machine.driver.kernel->next;
  return replaces_driver(fault) ||
         (next && next->release == machine.system.kernel && asks_for(fault.remedies, Action::rebuild_module)) ||
         (next && next->module_built && asks_for(fault.remedies, Action::enroll_signing_key));
}

/// Such a kernel's package builds the module as it is set up, and so fails every time.
Remedy finishing_remedy(const PackageState& state, const Kernel& kernel) {
  for (const auto& package : state.unfinished) {
    const std::string release(after(package.name, package.name.starts_with("linux-image-") ? "-image-" : "-headers-"));
    if (!state.interrupted && !release.empty() &&
        asks_for(module_remedies(kernel, release, Action::finish_packages), Action::update_driver))
      return Advice{msg::kernel_cannot_be_finished(release)};
  }
  return Action::finish_packages;
}

Verdict unfinished_packages(const PackageState& state, const Kernel& kernel) {
  if (state.locked_by || (!state.interrupted && state.unfinished.empty())) return std::nullopt;
  constexpr std::size_t most_shown = 5;
  Finding finding = make_finding("system.packages-unfinished", msg::packages_unfinished(),
                                 finishing_remedy(state, kernel), Severity::warning);
  if (state.interrupted) extend(finding, msg::dpkg_was_interrupted());
  for (const auto& package : state.unfinished) {
    if (finding.evidence.size() < most_shown)
      extend(finding, msg::package_state_is({.package = package.name, .state = package.state}));
  }
  return finding;
}

Verdict full_boot(const Kernel& kernel) {
  if (!kernel.full_boot) return std::nullopt;
  return make_finding(
      "system.boot-full", msg::boot_is_full(),
      msg::boot_space({.free = format_size(kernel.full_boot->free), .needed = format_size(kernel.full_boot->needed)}),
      Action::make_room_in_boot, Severity::warning);
}

Verdict held_driver(const Situation& situation) {
  const Strings held = held_driver_packages(situation);
  if (held.empty()) return std::nullopt;
  return make_finding("system.package-held", msg::driver_on_hold(), msg::apt_holds(list_and(verbatim(held))),
                      Action::release_holds);
}

Verdict busy_package_manager(const PackageState& state) {
  if (!state.locked_by) return std::nullopt;
  return make_finding("system.package-manager-busy", msg::apt_is_busy(),
                      msg::lock_held_by({.process = state.locked_by->process, .program = state.locked_by->program}),
                      Advice{msg::wait_for_apt()}, Severity::warning);
}

}  // namespace

Strings held_driver_packages(const Situation& situation) {
  const auto& state = situation.machine.system.package_state;
  Strings held = state ? state->held : Strings();
  std::erase_if(held, [&](const std::string& name) { return !situation.knowledge.platforms.belongs_to_driver(name); });
  return held;
}

Findings driver_upkeep_findings(const Situation& situation, const Verdict& fault) {
  const Machine& machine = situation.machine;
  if (!machine.driver.kernel || machine.system.in_container || machine.from_text) return {};
  const Kernel& kernel = *machine.driver.kernel;
  const PackageState state = machine.system.package_state.value_or(PackageState());
  const bool broken = fault && is_error(*fault);
  Findings findings;
  if (!broken || !covers_next_boot(machine, *fault)) add(findings, next_boot(situation, kernel));
  add(findings, unfinished_packages(state, kernel));
  Findings to_fix = findings;
  if (broken) to_fix.insert(to_fix.begin(), *fault);
  // A hold, a lock and a full /boot are no faults as long as no package has to change.
  if (!any_of(to_fix, changes_packages)) return findings;
  add(findings, busy_package_manager(state));
  add(findings, full_boot(kernel));
  if (const Finding* blocked = first_where(to_fix, replaces_driver))
    add(findings, blocked->severity, held_driver(situation));
  return findings;
}

}  // namespace gpuready
