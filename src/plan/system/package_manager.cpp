#include "plan/system/package_manager.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"

namespace gpuready {
namespace {

/// apt's priority for a repository with no pin.
constexpr int usual_priority = 500;

}  // namespace

PackageManager::PackageManager(const Situation& situation)
    : situation_(situation),
      family_(situation.machine.system.family),
      distribution_(
          situation.knowledge.platforms.distribution(family_, situation.machine.system.release.value_or(Version()))),
      state_(situation.machine.system.package_state.value_or(PackageState())) {}

Step PackageManager::install(const std::string& summary, Strings for_apt, const Strings& for_dnf) const {
  if (!apt() && !dnf()) return manual(summary + ", with your distribution's package manager.");
  // A version that is asked for may be older than the installed one.
  const auto replaces_version = [&](const std::string& name) {
    return contains(name, "=") && situation_.machine.system.packages.contains(std::string(before(name, "=")));
  };
  if (any_of(for_apt, replaces_version)) for_apt.insert(for_apt.begin(), "--allow-downgrades");
  return automatic(summary, apt() ? Verb::apt_install : Verb::dnf_install, apt() ? for_apt : for_dnf);
}

std::string PackageManager::nvidia_directory() const {
  return strf("{}/{}", distribution_->directory,
              situation_.machine.system.architecture == "aarch64" ? "sbsa" : "x86_64");
}

bool PackageManager::has_nvidia_repository() const {
  const System& system = situation_.machine.system;
  if (!system.package_state) return system.packages.contains("cuda-keyring");
  return distribution_ != nullptr && usable_source(state_.sources, "cuda/" + nvidia_directory()) != nullptr;
}

bool PackageManager::keeps_distributions_driver() const {
  const Machine& machine = situation_.machine;
  if (machine.wsl || machine.system.in_container) return false;
  const auto& planned = situation_.driver.version;
  if (planned != machine.driver.version())
    return planned && (family_ == "ubuntu" ? satisfies(planned->first(1), distribution_->drivers)
                                           : planned->major_part() == distribution_->own_driver);
  if (machine.system.driver_from_runfile) return false;
  if (!apt()) return machine.driver.kernel && machine.driver.kernel->uses_akmods;
  const Strings names = driver_packages();
  if (any_of(names, [](const std::string& name) {
        return matches_any({"cuda-drivers*", "nvidia-open", "nvidia-open-5*", "nvidia-driver-pinning*"}, name);
      }))
    return false;
  // Both sources use the same names. Only the distributions put their release into the version.
  return !has_nvidia_repository() || any_of(names, [&](const std::string& name) {
    return matches_any({"*ubuntu0.*", "*deb*u*"}, machine.system.packages.at(name));
  });
}

Steps PackageManager::prefer_driver(DriverFrom origin) const {
  const Strings installed = driver_packages();
  const bool outranked = all_of(installed.empty() ? Strings{"nvidia-driver"} : installed, [&](const std::string& name) {
    return state_.nvidia_priority(std::string(before(name, ":"))).value_or(usual_priority) < usual_priority;
  });
  if (outranked == (origin == DriverFrom::distribution)) return {};
  const std::string where = apt() ? "apt" : "cuda/" + nvidia_directory();
  if (origin == DriverFrom::nvidia)
    return {automatic(strf("Let the driver come from NVIDIA's repository: {}",
                           apt() ? strf("empty {}", driver_pin_file) : "take its packages out of excludepkgs"),
                      Verb::prefer_driver, {"nvidia", where})};
  return {automatic(strf("Keep NVIDIA's repository from replacing the distribution's driver: {}",
                         apt() ? strf("pin its driver packages to priority 50, in {}", driver_pin_file)
                               : "add its driver packages to excludepkgs"),
                    Verb::prefer_driver, {"distribution", where})};
}

Steps PackageManager::add_nvidia_repository(const std::optional<Version>& toolkit) const {
  const std::string for_wsl = "cuda/wsl-ubuntu/x86_64";
  if (distribution_ == nullptr) return {};
  if (toolkit && satisfies(*toolkit, situation_.knowledge.platforms.wsl_toolkits) && !has_nvidia_repository() &&
      usable_source(state_.sources, for_wsl) != nullptr)
    return disable_clashing_sources(for_wsl);
  return enable_nvidia_repository(keeps_distributions_driver() ? prefer_driver(DriverFrom::distribution) : Steps());
}

Steps PackageManager::add_nvidia_repository_for_driver() const {
  return enable_nvidia_repository(prefer_driver(DriverFrom::nvidia));
}

Steps PackageManager::enable_nvidia_repository(const Steps& preference) const {
  const PlatformTable& platforms = situation_.knowledge.platforms;
  const std::string repository = "cuda/" + nvidia_directory();
  const std::string base = strf("{}/{}", platforms.repository, nvidia_directory());
  const std::string summary = "Add NVIDIA's package repository";
  Steps steps = apt() ? disable_clashing_sources(repository)
                      : add_dnf_source(summary, repository, strf("{}/cuda-{}.repo", base, distribution_->directory));
  append(steps, preference);
  if (!apt() || has_nvidia_repository()) return steps;
  steps.insert(steps.begin(), automatic("Download the key of NVIDIA's packages", Verb::fetch_keyring,
                                        {base + "/" + platforms.keyring}));
  steps.push_back(automatic(summary, Verb::install_keyring, {platforms.keyring}));
  // dpkg neither replaces a list that was edited nor brings back one that was deleted.
  const std::string list = strf("/etc/apt/sources.list.d/cuda-{}.list", replace_all(nvidia_directory(), "/", "-"));
  const std::string line = strf("deb [signed-by=/usr/share/keyrings/cuda-archive-keyring.gpg] {}/ /", base);
  if (situation_.machine.system.packages.contains("cuda-keyring") || state_.keyring_removed ||
      any_of(state_.sources, [&](const PackageSource& source) { return source.file == list; }))
    steps.push_back(automatic(strf("See that {} has the line: {}", list, line), Verb::add_apt_source, {list, line}));
  steps.push_back(automatic("Read the lists of NVIDIA's packages", Verb::refresh_packages));
  return steps;
}

Steps PackageManager::disable_clashing_sources(const std::string& repository) const {
  Strings files;
  for (const auto& source : state_.sources) {
    if (source.repository == repository && clashes(state_.sources, source)) add_once(files, source.file);
  }
  if (files.empty()) return {};
  return {automatic(strf("Disable the older entry for {} in {}: two entries with different keys stop apt", repository,
                         join_and(files)),
                    Verb::disable_apt_sources, {repository})};
}

void PackageManager::unblock_apt(Steps& steps) const {
  const auto first = std::find_if(steps.begin(), steps.end(), [](const Step& step) {
    return step.does(Verb::apt_install) || step.does(Verb::apt_download) || step.does(Verb::apt_purge) ||
           step.does(Verb::refresh_packages) || step.does(Verb::enable_components) || step.does(Verb::install_keyring);
  });
  if (first == steps.end()) return;
  Steps repairs;
  for (const auto& source : state_.sources) {
    if (!source.usable()) continue;
    for (auto& step : disable_clashing_sources(source.repository)) {
      const auto same = [&](const Step& other) { return other.change == step.change; };
      if (std::none_of(steps.begin(), first, same)) add_once(repairs, std::move(step));
    }
  }
  if (state_.interrupted)
    repairs.push_back(automatic("Finish the work of dpkg, which was interrupted", Verb::finish_dpkg));
  repairs = as_part(repairs, first->part);
  steps.insert(first, repairs.begin(), repairs.end());
}

Steps PackageManager::add_apt_source(const std::string& summary, const std::string& repository, const std::string& name,
                                     const std::string& key, const std::string& entry) const {
  const std::string key_file = strf("/etc/apt/keyrings/{}.asc", name);
  const std::string list = strf("/etc/apt/sources.list.d/{}.list", name);
  const std::string line = strf("deb [signed-by={}] {}", key_file, entry);
  Steps steps = disable_clashing_sources(repository);
  const PackageSource* present = usable_source(state_.sources, repository);
  // A retired list is renamed by an earlier step.
  const auto& containers = situation_.machine.containers;
  if (present == nullptr || (containers && has(containers->retired_repositories, present->file))) {
    steps.insert(steps.begin(), automatic(summary, Verb::fetch_source, {key_file, key}));
    steps.push_back(automatic(strf("Write {} with the line: {}", list, line), Verb::add_apt_source, {list, line}));
  }
  steps.push_back(automatic("Read the lists of " + name, Verb::refresh_packages));
  return steps;
}

Steps PackageManager::add_dnf_source(const std::string& summary, const std::string& repository,
                                     const std::string& url) const {
  if (usable_source(state_.sources, repository) != nullptr) return {};
  const auto* disabled = first_where(
      state_.sources, [&](const PackageSource& source) { return source.repository == repository && !source.mirror; });
  if (disabled != nullptr)
    return {automatic(strf("Set enabled=1 for {} in {}", repository, disabled->file), Verb::enable_dnf_source,
                      {repository})};
  return {automatic(summary, Verb::fetch_source, {"/etc/yum.repos.d/" + file_name(url), url})};
}

Step PackageManager::enable_components(Strings components) const {
  const std::string summary = strf("Enable {} in Debian's apt sources, if that is not done yet", join_and(components));
  const System& system = situation_.machine.system;
  if (system.codename.empty()) return manual(summary + ".");
  components.insert(components.begin(), system.codename);
  return automatic(summary, Verb::enable_components, std::move(components));
}

Strings PackageManager::driver_packages() const {
  Strings names;
  for (const auto& entry : situation_.machine.system.packages) {
    if (matches_any(situation_.knowledge.platforms.driver_packages, before(entry.first, ":")))
      names.push_back(entry.first);
  }
  return names;
}

}  // namespace gpuready
