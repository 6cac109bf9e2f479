#include "plan/driver/modules.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "msg/plan.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

Kernel kernel_of(const Situation& situation) { return situation.machine.driver.kernel.value_or(Kernel()); }

Strings dkms_options(const Situation& situation, const std::string& release) {
  return release == situation.machine.system.kernel ? Strings() : Strings{"--kernelver=" + release};
}

/// DKMS builds and signs a module again only if it is forced to.
Steps build_again(const Situation& situation, const std::string& release, const Message& summary) {
  Steps steps;
  const Kernel kernel = kernel_of(situation);
  for (const auto& module : kernel.dkms) {
    if (!has(kernel.has_emptied_module(release) ? module.emptied_kernels : module.kernels, release)) continue;
    for (const auto action : {change::DkmsAgain::Action::build, change::DkmsAgain::Action::install})
      steps.push_back(automatic(summary, change::DkmsAgain{action, module.name + "/" + module.version.str(),
                                                           dkms_options(situation, release)}));
  }
  return steps;
}

/// Returns the steps that remove the reason for which the last build has failed.
Steps prepare_build(const Situation& situation, const std::string& release) {
  const Kernel kernel = kernel_of(situation);
  const DkmsModule* failed = kernel.failed_build(release);
  switch (failed == nullptr ? BuildFailure::Reason::unknown : failed->failure->reason) {
    case BuildFailure::Reason::compiler:
      return {PackageManager(situation).install(msg::install_kernel_compiler(),
                                                failed->failure->gcc ? Purpose::cxx_of_gcc : Purpose::compiler,
                                                std::to_string(failed->failure->gcc.value_or(0)))};
    case BuildFailure::Reason::disk_full:
      return {advice(msg::free_space_for_build())};
    case BuildFailure::Reason::out_of_memory:
      return {advice(msg::free_memory_for_build())};
    default:
      return {};
  }
}

/// Returns nothing if the installed driver has no way to get a module for this kernel.
std::optional<Steps> build_module(const Situation& situation, const std::string& release) {
  const PackageManager packages(situation);
  const Kernel kernel = kernel_of(situation);
  Strings unfinished;
  for (const auto& entry : packages.state().unfinished) {
    if (situation.knowledge.platforms.belongs_to_driver(entry.name)) unfinished.push_back(entry.name);
  }
  Steps steps = unblock_packages(situation);
  if (unfinished.empty() && !kernel.uses_akmods && kernel.dkms.empty()) {
    // Finds "linux-modules-nvidia-580-open-" in a package such as linux-modules-nvidia-580-open-6.8.0-40-generic.
    static const Pattern prebuilt("^(linux-modules-nvidia-[^-]*-(?:(?:server|open)-)*)");
    for (const auto& entry : situation.machine.system.packages) {
      const auto stem = prebuilt.first(entry.first + "-");
      if (!stem) continue;
      steps.push_back(packages.install(msg::install_module_for(release), {stem->groups[0] + release}));
      return steps;
    }
    return std::nullopt;
  }
  append(steps, prepare_build(situation, release));
  steps.push_back(kernel_headers(situation));
  if (!unfinished.empty()) steps.push_back(packages.install(msg::finish_driver(), unfinished));
  // The new kernel that comes with the headers gets its module as they are installed.
  if (kernel.headers_withdrawn && release == situation.machine.system.kernel) return steps;
  const Message summary = release.empty() ? msg::build_module() : msg::build_module_for(release);
  const Strings options = dkms_options(situation, release);
  if (kernel.uses_akmods) {
    steps.push_back(automatic(summary, change::Akmods{options.empty() ? options : Strings{"--kernels", release}}));
  } else if (const Steps again = build_again(situation, release, summary); !again.empty()) {
    append(steps, again);  // DKMS believes in a module that has been lost
  } else if (unfinished.empty()) {
    steps.push_back(automatic(summary, change::DkmsAutoinstall{options}));
  }
  return steps;
}

Steps sign_module_of(const Situation& situation, const std::string& release) {
  const Kernel kernel = kernel_of(situation);
  Steps steps;
  // Elsewhere DKMS makes its key as it builds a module.
  if (kernel.signing_key.empty() && situation.machine.system.family == "ubuntu")
    steps.push_back(automatic(msg::make_signing_key(), change::MakeShimKey{}));
  const bool not_signed = kernel.next && kernel.next->rejection == NextKernel::Rejection::not_signed;
  if (kernel.signing_key.empty() || kernel.signing_key_enrolled == true || not_signed)
    append(steps, build_again(situation, release, msg::build_signed_module()));
  if (kernel.signing_key_enrolled != true || steps.empty()) {
    append(steps, enroll_signing_key(situation));
  } else if (!kernel.module) {
    steps.push_back(kernel.nouveau_loaded ? reboot() : load_module());
  }
  return steps;
}

}  // namespace

Step load_module() { return automatic(msg::load_module(), change::LoadModule{"nvidia"}); }

Steps rebuild_module(const Situation& situation) {
  const Kernel kernel = kernel_of(situation);
  auto steps = build_module(situation, situation.machine.system.kernel);
  if (!steps) return steps_for(situation, remedy::InstallDriver{});
  if (kernel.secure_boot == true && kernel.signing_key_enrolled == false && !kernel.dkms.empty()) {
    append(*steps, enroll_signing_key(situation));
  } else {
    steps->push_back(kernel.nouveau_loaded || kernel.headers_withdrawn ? reboot() : load_module());
  }
  return *steps;
}

Steps prepare_next_boot(const Situation& situation) {
  const NextKernel next = kernel_of(situation).next.value_or(NextKernel());
  if (next.module_built) return sign_module_of(situation, next.release);
  return build_module(situation, next.release).value_or(Steps{manual(msg::install_driver_for_kernel(next.release))});
}

Steps sign_module(const Situation& situation) { return sign_module_of(situation, situation.machine.system.kernel); }

Steps update_driver(const Situation& situation) {
  Strings names = PackageManager(situation).driver_packages();
  Steps steps;
  if (names.empty() || situation.machine.system.driver_from_runfile) {
    steps = steps_for(situation, remedy::InstallDriver{});
  } else {
    names.insert(names.begin(), "--only-upgrade");
    steps = unblock_driver_change(situation);
    append(steps, {refresh_packages(), kernel_headers(situation),
                   automatic(msg::update_driver(), change::AptInstall{names}), reboot()});
  }
  for (const auto& module : kernel_of(situation).dkms) {
    if (module.failure && module.failure->reason == BuildFailure::Reason::kernel_too_new && !module.kernels.empty())
      steps.insert(steps.begin(), advice(msg::or_start_older_kernel({.failed = module.failure->kernel,
                                                                     .kernels = list_and(verbatim(module.kernels))})));
  }
  return steps;
}

Steps make_room_in_boot(const Situation& situation) {
  const auto boot = kernel_of(situation).full_boot;
  if (!boot) return {};
  if (boot->old_kernels.empty()) return {manual(msg::make_room_in_boot(format_size(boot->needed - boot->free)))};
  return {automatic(msg::remove_old_kernels(), change::RemoveKernels{boot->old_kernels})};
}

Steps finish_packages(const Situation& situation) {
  Steps steps = make_room_in_boot(situation);
  steps.push_back(automatic(msg::finish_dpkg(), change::FinishDpkg{}));
  return steps;
}

Steps release_holds(const Situation& situation) {
  const Strings held = held_driver_packages(situation);
  return held.empty() ? Steps() : Steps{automatic(msg::release_holds(), change::ReleaseHolds{held})};
}

Steps unblock_packages(const Situation& situation) {
  const PackageState state = PackageManager(situation).state();
  // apt itself sets up what is only half configured, or unpacked along with all that it needs.
  const auto may_stop_apt = [](const UnfinishedPackage& one) {
    return one.state == "half-installed" || one.state == "unpacked";
  };
  const bool build_failed = any_of(kernel_of(situation).dkms,
                                   [](const DkmsModule& one) { return one.failure && !one.failure->line.empty(); });
  return state.interrupted || (!build_failed && any_of(state.unfinished, may_stop_apt)) ? finish_packages(situation)
                                                                                        : make_room_in_boot(situation);
}

Steps unblock_driver_change(const Situation& situation) {
  Steps steps = unblock_packages(situation);
  append(steps, release_holds(situation));
  // Installing the same driver again would leave such a module as it is.
  const Kernel kernel = kernel_of(situation);
  if (kernel.next && kernel.has_emptied_module(kernel.next->release))
    append(steps, build_again(situation, kernel.next->release, msg::build_module_for(kernel.next->release)));
  return steps;
}

}  // namespace gpuready
