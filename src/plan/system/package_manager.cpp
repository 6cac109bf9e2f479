#include "plan/system/package_manager.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "msg/plan.hpp"
#include "plan/system/immutable.hpp"

namespace gpuready {
namespace {

SystemFamily family_of(const Situation& situation) {
  const System& system = situation.machine.system;
  const SystemFamily* family = situation.knowledge.platforms.family(system.family, system.release);
  return family == nullptr || !system.immutable.empty() ? SystemFamily() : *family;
}

}  // namespace

bool is_branch_pin(const std::string& name) { return name.starts_with("nvidia-driver-pinning"); }

PackageManager::PackageManager(const Situation& situation)
    : situation_(situation),
      family_(family_of(situation)),
      distribution_(distribution_of(situation)),
      state_(situation.machine.system.package_state.value_or(PackageState())) {}

Strings PackageManager::names_for(Purpose purpose, const std::string& value) const {
  const auto& table = situation_.knowledge.packages().names;
  const auto row = table.find(spelling_of(purpose));
  for (const auto& key : {situation_.machine.system.derivative, family_.id, family_.manager}) {
    if (row != table.end() && row->second.contains(key)) return words(replace_all(row->second.at(key), "{}", value));
  }
  return {};
}

Step PackageManager::install(const Message& summary, Purpose purpose, const std::string& value) const {
  return install(summary, names_for(purpose, value));
}

Step PackageManager::install(const Message& summary, Strings arguments) const {
  if (const ImmutableAdvice* immutable = immutable_advice(situation_))
    return manual(msg::immutable_package({.advice = immutable->for_packages, .step = summary}));
  if (!known() || arguments.empty()) return manual(msg::use_package_manager(summary));
  if (dnf()) return automatic(summary, change::DnfInstall{arguments});
  if (zypper()) return automatic(summary, change::ZypperInstall{arguments});
  if (pacman()) {
    arguments.insert(arguments.begin(), "--needed");
    return automatic(summary, change::PacmanInstall{arguments});
  }
  // A version that is asked for may be older than the installed one.
  const auto replaces_version = [&](const std::string& name) {
    return contains(name, "=") && situation_.machine.system.packages.contains(std::string(before(name, "=")));
  };
  if (any_of(arguments, replaces_version)) arguments.insert(arguments.begin(), "--allow-downgrades");
  return automatic(summary, change::AptInstall{arguments});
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
  if (planned != machine.driver.version()) {
    if (!planned || !own_drivers().empty()) return planned.has_value();
    return planned->major_part() == distribution_->own_driver || !ubuntu_driver(planned->major_part()).empty();
  }
  if (machine.system.driver_from_runfile) return false;
  if (zypper()) return true;
  if (!apt()) return machine.driver.kernel && machine.driver.kernel->uses_akmods;
  const Strings names = driver_packages();
  if (any_of(names, is_branch_pin)) return false;
  return names.empty() ? !has_nvidia_repository() : !has_nvidias_driver();
}

bool PackageManager::has_nvidias_driver() const {
  const auto& versions = situation_.machine.system.packages;
  Strings names = apt() && distribution_ != nullptr ? driver_packages() : Strings();
  std::erase_if(names, is_branch_pin);
  const auto is_nvidias = [](const std::string& name) {
    return matches_any({"cuda-drivers*", "nvidia-open", "nvidia-open-5*"}, name);
  };
  // Both sources use the same names. An update of a distribution's has its release in the version, but not so the
  // version that the release came with.
  const auto is_distributions = [&](const std::string& name) {
    const int branch = branch_of_package(versions.at(name));
    const bool nvidia_names_it = branch < first_unnamed_branch && distribution_->has_preferred_driver;
    return matches_any({"*ubuntu*.*", "*deb*u*", "*pop*", "*~*"}, versions.at(name)) ||
           branch == distribution_->own_driver || contains(name, "-server") ||
           (!nvidia_names_it && branch >= situation_.knowledge.platforms.preferred_driver &&
            contains(name, strf("-{}", branch)));
  };
  const auto has_nvidias_version = [&](const std::string& name) { return versions.at(name).ends_with("-1ubuntu1"); };
  if (any_of(names, is_nvidias)) return true;
  return !names.empty() && !any_of(names, is_distributions) &&
         (has_nvidia_repository() || any_of(names, has_nvidias_version));
}

std::string PackageManager::ubuntu_driver(int branch) const {
  if (family_.id != "ubuntu") return "";
  if (distribution_ == nullptr) return Distribution{.drivers = ">=470"}.ubuntu_driver(branch);
  // NVIDIA's packages of this branch have Ubuntu's names and later versions, and apt would not go back from those.
  const bool same_names =
      branch == situation_.knowledge.platforms.preferred_driver && distribution_->has_preferred_driver;
  return same_names && has_nvidias_driver() ? "" : distribution_->ubuntu_driver(branch);
}

Steps PackageManager::prefer_driver(Origin origin) const {
  constexpr int usual_priority = 500;  // apt's, for a repository with no pin
  const Strings installed = apt() ? driver_packages() : Strings();
  const bool outranked = all_of(installed.empty() ? Strings{"nvidia-driver"} : installed, [&](const std::string& name) {
    return state_.nvidia_priority(std::string(before(name, ":"))).value_or(usual_priority) < usual_priority;
  });
  if (outranked == (origin == Origin::distribution)) return {};
  const change::PreferDriver prefer{origin, apt() ? "apt" : "cuda/" + nvidia_directory()};
  if (origin == Origin::nvidia)
    return {automatic(apt() ? msg::unpin_driver_apt(driver_pin_file) : msg::unpin_driver_dnf(), prefer)};
  if (zypper()) return {automatic(msg::pin_driver_zypper(), prefer)};
  return {automatic(apt() ? msg::pin_driver_apt(driver_pin_file) : msg::pin_driver_dnf(), prefer)};
}

Steps PackageManager::install_from_cuda(const Message& summary, const std::string& stem, const Version& cuda) const {
  const std::string package = stem + "-" + replace_all(cuda.str(), ".", "-");
  Steps steps = add_nvidia_repository(cuda);
  steps.push_back(install(summary, {package}));
  return steps;
}

Steps PackageManager::add_nvidia_repository(const std::optional<Version>& toolkit) const {
  const std::string for_wsl = "cuda/wsl-ubuntu/x86_64";
  if (distribution_ == nullptr) return {};
  if (toolkit && satisfies(*toolkit, situation_.knowledge.platforms.wsl_toolkits) && !has_nvidia_repository() &&
      usable_source(state_.sources, for_wsl) != nullptr)
    return disable_clashing_sources(for_wsl);
  return enable_nvidia_repository(keeps_distributions_driver() ? prefer_driver(Origin::distribution) : Steps());
}

Steps PackageManager::enable_nvidia_repository(const Steps& preference) const {
  const PlatformTable& platforms = situation_.knowledge.platforms;
  const std::string repository = "cuda/" + nvidia_directory();
  const std::string base = strf("{}/{}", platforms.repository, nvidia_directory());
  const Message summary = msg::add_nvidia_repository();
  Steps steps = apt() ? disable_clashing_sources(repository)
                      : add_rpm_source(summary, repository, strf("{}/cuda-{}.repo", base, distribution_->directory));
  append(steps, preference);
  if (!apt() || has_nvidia_repository()) return steps;
  steps.insert(steps.begin(), automatic(msg::download_keyring(), change::FetchKeyring{base + "/" + platforms.keyring}));
  steps.push_back(automatic(summary, change::InstallKeyring{platforms.keyring}));
  // dpkg neither replaces a list that was edited nor brings back one that was deleted.
  const std::string list = strf("/etc/apt/sources.list.d/cuda-{}.list", replace_all(nvidia_directory(), "/", "-"));
  const std::string line = strf("deb [signed-by=/usr/share/keyrings/cuda-archive-keyring.gpg] {}/ /", base);
  if (situation_.machine.system.packages.contains("cuda-keyring") || state_.keyring_removed ||
      any_of(state_.sources, [&](const PackageSource& source) { return source.file == list; }))
    steps.push_back(
        automatic(msg::restore_source_line({.file = list, .line = line}), change::AddAptSource{list, line}));
  steps.push_back(automatic(msg::refresh_nvidia_packages(), change::RefreshPackages{}));
  return steps;
}

Steps PackageManager::disable_clashing_sources(const std::string& repository) const {
  Strings files;
  for (const auto& source : state_.sources) {
    if (source.repository == repository && clashes(state_.sources, source)) add_once(files, source.file);
  }
  if (files.empty()) return {};
  return {automatic(msg::disable_clashing_sources({.files = list_and(verbatim(files)), .repository = repository}),
                    change::DisableAptSources{repository})};
}

void PackageManager::unblock_apt(Steps& steps) const {
  const auto first = std::find_if(steps.begin(), steps.end(), [](const Step& step) {
    return step.does<change::AptInstall, change::AptDownload, change::AptPurge, change::RefreshPackages,
                     change::EnableComponents, change::InstallKeyring>();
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
  if (state_.interrupted) repairs.push_back(automatic(msg::finish_dpkg(), change::FinishDpkg{}));
  repairs = as_part(repairs, first->part);
  steps.insert(first, repairs.begin(), repairs.end());
}

Steps PackageManager::add_apt_source(const Message& summary, const std::string& repository, const std::string& name,
                                     const std::string& key, const std::string& entry) const {
  const std::string key_file = strf("/etc/apt/keyrings/{}.asc", name);
  const std::string list = strf("/etc/apt/sources.list.d/{}.list", name);
  const std::string line = strf("deb [signed-by={}] {}", key_file, entry);
  Steps steps = disable_clashing_sources(repository);
  const PackageSource* present = usable_source(state_.sources, repository);
  // A retired list is renamed by an earlier step.
  const auto& containers = situation_.machine.containers;
  if (present == nullptr || (containers && has(containers->retired_repositories, present->file))) {
    steps.insert(steps.begin(), automatic(summary, change::FetchSource{key_file, key}));
    steps.push_back(automatic(msg::write_source({.file = list, .line = line}), change::AddAptSource{list, line}));
  }
  steps.push_back(automatic(msg::refresh_source(name), change::RefreshPackages{}));
  return steps;
}

Steps PackageManager::enable_rpm_source(const std::string& repository) const {
  const auto* disabled = first_where(
      state_.sources, [&](const PackageSource& source) { return source.repository == repository && !source.mirror; });
  if (disabled == nullptr || usable_source(state_.sources, repository) != nullptr) return {};
  return {automatic(msg::enable_dnf_source({.file = disabled->file, .repository = repository}),
                    change::EnableDnfSource{repository})};
}

Steps PackageManager::add_rpm_source(const Message& summary, const std::string& repository,
                                     const std::string& url) const {
  if (usable_source(state_.sources, repository) != nullptr) return {};
  if (Steps enable = enable_rpm_source(repository); !enable.empty()) return enable;
  if (!zypper()) return {automatic(summary, change::FetchSource{"/etc/yum.repos.d/" + file_name(url), url})};
  return {
      automatic(summary, change::AddZypperSource{url, url.ends_with(".repo") ? Strings() : Strings{"nvidia-driver"}})};
}

Step PackageManager::enable_components(Strings components) const {
  const Message summary = msg::enable_components(list_and(verbatim(components)));
  const System& system = situation_.machine.system;
  if (system.codename.empty()) return manual(summary);
  return automatic(summary, change::EnableComponents{system.codename, std::move(components)});
}

Strings PackageManager::driver_packages() const {
  Strings names;
  for (const auto& entry : situation_.machine.system.packages) {
    if (matches_any(situation_.knowledge.platforms.driver_packages, before(entry.first, ":")))
      names.push_back(entry.first);
  }
  return names;
}

std::vector<const PackagedDriver*> PackageManager::own_drivers() const {
  const System& system = situation_.machine.system;
  const auto nvidias = [](const std::string& name) { return matches_any({"nvidia-*", "cuda-drivers*"}, name); };
  std::vector<const PackagedDriver*> rows;
  if (!known() || (dnf() && !system.release)) return rows;
  for (const auto& key : {system.derivative, family_.id}) {
    if (!rows.empty() || (key == family_.id && dnf() && distribution_ != nullptr && any_of(driver_packages(), nvidias)))
      break;
    for (const auto& row : situation_.knowledge.packages().drivers) {
      if (has(row.systems, key) && satisfies(system.release.value_or(Version()), row.releases)) rows.push_back(&row);
    }
  }
  return rows;
}

Strings PackageManager::kernel_packages() const {
  const Strings& installed = situation_.machine.system.kernel_packages;
  if (!installed.empty()) return installed;
  return {zypper() ? "default" : "linux"};
}

Step PackageManager::rebuild_initramfs(const Message& summary) const {
  const std::string& tool = situation_.machine.system.initramfs_tool;
  if (apt()) return automatic(summary, change::UpdateInitramfs{});
  if (dnf() || zypper()) return automatic(summary, change::Dracut{});
  if (tool == "mkinitcpio") return automatic(summary, change::Mkinitcpio{});
  return tool.empty() ? manual(summary) : automatic(summary, change::RebuildArchInitramfs{tool});
}

}  // namespace gpuready
