#include "base/format.hpp"
#include "base/list.hpp"
#include "msg/plan.hpp"
#include "plan/subjects.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

struct DriverOffer {
  /// Sources, pins and headers.
  Steps preparations;
  Step install;
  /// Empty for the newest.
  std::optional<int> branch;
  /// The distribution has signed the modules, so Secure Boot needs no key of the user's.
  bool signed_modules = false;
  Steps afterwards;
};

Message name_driver(std::optional<int> branch) {
  return branch ? msg::driver_of_branch(*branch) : msg::the_newest_driver();
}

Message name_driver_and_modules(std::optional<int> branch, bool open) {
  return open ? msg::with_open_modules(name_driver(branch)) : msg::with_proprietary_modules(name_driver(branch));
}

/// Returns the certificate that DKMS signs with, or will.
std::string signing_key(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  if (kernel && !kernel->signing_key.empty()) return kernel->signing_key;
  return situation.machine.system.family == "ubuntu" ? shim_signing_key : dkms_signing_key;
}

bool has_nvswitch(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  return kernel && kernel->fabric_manager;
}

/// NVIDIA's pinning packages outrank every repository, so one for another branch would decide what is installed.
Steps drop_branch_pins(const PackageManager& packages, const std::string& kept) {
  Strings names = packages.driver_packages();
  std::erase_if(names,
                [&](const std::string& name) { return !name.starts_with("nvidia-driver-pinning") || name == kept; });
  if (names.empty()) return {};
  return {automatic(msg::drop_branch_pin(), change::AptPurge{names})};
}

/// NVIDIA's repository has packages of the same names as the distribution's driver.
Steps prefer_distribution(const PackageManager& packages) {
  const bool present = packages.has_nvidia_repository() || !packages.state().pins.empty() ||
                       any_of(packages.state().sources, [](const PackageSource& source) {
                         return source.enabled && source.repository.starts_with("cuda/");
                       });
  Steps steps = drop_branch_pins(packages, "");
  if (present) append(steps, packages.prefer_driver(PackageManager::Origin::distribution));
  return steps;
}

/// Returns the end of the names of Ubuntu's metapackages for the running kernel, such as "generic-hwe-24.04". Empty for
/// a kernel that is not Ubuntu's own.
std::string kernel_series(const Situation& situation, const PackageManager& packages) {
  const std::string& kernel = situation.machine.system.kernel;
  if (!packages.state().kernel_series.empty()) return replace_all(packages.state().kernel_series, "virtual", "generic");
  if (kernel.empty()) return "generic";
  const Distribution* distribution = packages.distribution();
  if (distribution == nullptr || ubuntu_kernel_flavour(kernel) != "generic") return "";
  return kernel.starts_with(distribution->kernel + ".") ? "generic" : "generic-hwe-" + distribution->release.str();
}

/// Ubuntu's driver takes the signed modules in place of DKMS only if both are installed in one command.
DriverOffer from_ubuntu(const Situation& situation, const PackageManager& packages, const DriverChoice& choice) {
  const System& system = situation.machine.system;
  const std::string variant = strf("{}{}{}", *choice.branch, server_suffix(situation), choice.open ? "-open" : "");
  const std::string series = kernel_series(situation, packages);
  const std::string flavour = system.kernel.empty() ? series : ubuntu_kernel_flavour(system.kernel);
  DriverOffer offer{.preparations = prefer_distribution(packages), .branch = choice.branch};
  // A module that DKMS has built is loaded in preference to a signed one.
  offer.signed_modules = !series.empty() && has(situation.knowledge.platforms.signed_flavours, flavour) &&
                         !has(packages.state().unsigned_drivers, variant) &&
                         !system.packages.contains("nvidia-dkms-" + variant);
  offer.preparations.push_back(refresh_packages());
  Strings names{"nvidia-driver-" + variant};
  if (has_nvswitch(situation)) names.push_back(strf("nvidia-fabricmanager-{}", *choice.branch));
  if (offer.signed_modules) {
    names.push_back(strf("linux-modules-nvidia-{}-{}", variant, series));
    // The modules may bring a newer kernel, whose other drivers come only with its metapackage.
    if (!packages.state().kernel_series.empty()) names.push_back("linux-image-" + packages.state().kernel_series);
  } else {
    offer.preparations.push_back(kernel_headers(situation));
  }
  offer.install = packages.install(msg::install_driver(name_driver_and_modules(choice.branch, choice.open)), names, {});
  return offer;
}

/// Returns nothing if NVIDIA's repository lacks this driver.
std::optional<DriverOffer> from_nvidia_repository(const Situation& situation, const PackageManager& packages,
                                                  const DriverChoice& choice) {
  const Distribution* distribution = packages.distribution();
  const System& system = situation.machine.system;
  const int preferred = situation.knowledge.platforms.preferred_driver;
  if (distribution == nullptr || choice.branch.value_or(preferred) != preferred) return {};
  const bool pinned =
      choice.branch && distribution->has_preferred_driver && (packages.apt() || distribution->driver_streams);
  if ((!choice.open || (choice.exact && choice.branch)) && !pinned)
    return {};  // the newest branches have no proprietary modules
  DriverOffer offer{.preparations = {kernel_headers(situation)}, .branch = pinned ? choice.branch : std::nullopt};
  Steps& steps = offer.preparations;
  const Message summary = msg::install_driver(name_driver_and_modules(offer.branch, choice.open));
  const std::string package = choice.open ? "nvidia-open" : "cuda-drivers";
  if (system.family == "debian") steps.push_back(packages.enable_components({"contrib"}));
  if (system.family == "rhel") {
    steps.push_back(advice(msg::enable_crb()));
    steps.push_back(packages.install(
        msg::add_epel(), {}, {replace_all(situation.knowledge.install.epel, "{}", distribution->release.str())}));
  }
  append(steps, packages.enable_nvidia_repository(packages.prefer_driver(PackageManager::Origin::nvidia)));
  const std::string pinning = pinned ? strf("nvidia-driver-pinning-{}", preferred) : "";
  append(steps, drop_branch_pins(packages, pinning));
  if (pinned && packages.apt()) steps.push_back(packages.install(msg::pin_branch(), {pinning}, {}));
  if (packages.dnf() && distribution->driver_streams) {
    const std::string stream = pinned ? strf("{}-{}", preferred, choice.open ? "open" : "dkms") : "open-dkms";
    append(steps,
           {automatic(msg::reset_driver_stream(), change::DnfModule{change::DnfModule::Action::reset, "nvidia-driver"}),
            automatic(msg::choose_driver_stream(),
                      change::DnfModule{change::DnfModule::Action::enable, "nvidia-driver:" + stream})});
  }
  Strings for_apt{pinned ? strf("{}-{}", package, preferred) : package};
  const auto is_newer = [&](const std::string& name) { return leading_number(system.packages.at(name)) > preferred; };
  if (pinned && any_of(packages.driver_packages(), is_newer)) for_apt.insert(for_apt.begin(), "--allow-downgrades");
  offer.install = packages.install(summary, for_apt, {package});
  if (has_nvswitch(situation)) offer.afterwards.push_back(manual(msg::install_fabric_manager_later()));
  return offer;
}

DriverOffer offer_from_packages(const Situation& situation, const DriverChoice& choice) {
  const PackageManager packages(situation);
  const std::string offered = packages.distribution() == nullptr ? ">=470" : packages.distribution()->drivers;
  if (situation.machine.system.family == "ubuntu" && choice.branch && satisfies(Version{*choice.branch}, offered))
    return from_ubuntu(situation, packages, choice);
  if (auto offer = from_nvidia_repository(situation, packages, choice)) return std::move(*offer);
  const auto own = packages.distribution() == nullptr ? std::nullopt : packages.distribution()->own_driver;
  if (own && (choice.exact ? choice.branch == own : choice.branch >= own) && !choice.open) {
    Steps steps = prefer_distribution(packages);
    append(steps,
           {packages.enable_components({"contrib", "non-free", "non-free-firmware"}), kernel_headers(situation)});
    return {steps, packages.install(msg::install_debian_driver(*own), {"nvidia-driver"}, {}), own};
  }
  const Message driver = name_driver_and_modules(choice.branch, choice.open);
  const bool dropped = situation.machine.system.family == "ubuntu" && packages.distribution() != nullptr;
  return {.install = manual(dropped ? msg::install_driver_from_nvidia(driver) : msg::install_driver_by_hand(driver)),
          .branch = choice.branch};
}

/// Removes the old driver last, once its successor has been downloaded.
Steps replace_runfile_driver(const Step& install) {
  const Message download = msg::download_driver();
  Step removal = remove_runfile_driver();
  if (const auto* apt = install.get<change::AptInstall>())
    return {automatic(download, change::AptDownload{apt->arguments}), removal};
  if (const auto* dnf = install.get<change::DnfInstall>())
    return {automatic(download, change::DnfDownload{dnf->arguments}), removal};
  removal.change.reset();  // gpuready removes it only where it installs the new one too
  return {removal};
}

Steps windows_driver_steps(const Situation& situation, std::optional<int> branch) {
  const Message driver = name_driver(branch);
  if (situation.machine.wsl) return {in_windows(manual(msg::install_driver_outside_wsl(driver))), restart_wsl()};
  const bool serves_wsl = !branch || *branch >= situation.knowledge.windows.wsl_driver;
  return {
      in_windows(manual(serves_wsl ? msg::install_windows_driver(driver) : msg::install_old_windows_driver(driver)))};
}

/// Chooses the newest branch that is asked for and drives every GPU.
DriverChoice named_driver(const Situation& situation, DriverChoice choice, const std::string& specifiers) {
  const Knowledge& knowledge = situation.knowledge;
  choice.branch.reset();
  choice.exact = true;
  for (const auto& release : knowledge.cuda.releases()) {
    const Version branch{release.branch};
    const auto drives = [&](auto gpu) { return gpu_support(knowledge, branch, gpu) == GpuSupport::supported; };
    if (satisfies(branch, specifiers) && all_of(situation.capabilities(), drives)) choice.branch = release.branch;
  }
  const int preferred = knowledge.platforms.preferred_driver;
  if (choice.branch > preferred && satisfies(Version{preferred}, specifiers) &&
      choose_driver(situation).branch == preferred)
    choice.branch = preferred;
  constexpr int first_with_open_modules = 515;
  choice.open = choice.open && choice.branch >= first_with_open_modules;
  if (!choice.branch)
    choice.conflict = msg::no_such_driver(
        {.gpus = situation.gpus.size() == 1 ? situation.describe(situation.gpus.front()) : msg::these_gpus(),
         .specifiers = replace_all(specifiers, ".*", "")});
  return choice;
}

}  // namespace

std::vector<DriverChoice> offered_drivers(const Situation& situation, const std::string& specifiers) {
  DriverChoice first = choose_driver(situation);
  if (!first.left_out.empty()) first.conflict = msg::no_shared_driver(list_and(first.left_out));
  if (first.conflict) return {first};
  const bool windows = situation.driver.platform == DriverPlatform::windows;
  if (!specifiers.empty()) {
    first = named_driver(situation, first, specifiers);
    if (!windows && first.branch == situation.knowledge.cuda.releases().back().branch && first.open)
      first.branch.reset();
    return {first};
  }
  if (windows && first.open) first.branch.reset();
  if (!windows) first.branch = offer_from_packages(situation, first).branch;
  std::vector<DriverChoice> offered{first};
  if (first.open && first.branch) offered.push_back({});
  return offered;
}

Steps driver_steps(const Situation& situation, const DriverChoice& choice) {
  const Machine& machine = situation.machine;
  if (machine.wsl || machine.system.windows) return windows_driver_steps(situation, choice.branch);
  if (machine.system.in_container) return {manual(msg::install_driver_on_host(name_driver(choice.branch)))};
  if (machine.system.tegra) return {manual(msg::update_jetpack())};
  Steps steps;
  if (!choice.left_out.empty()) steps.push_back(manual(msg::driver_leaves_out(list_and(choice.left_out))));
  const PackageManager packages(situation);
  Strings held = packages.driver_packages();
  std::erase_if(held, [&](const std::string& name) { return !has(packages.state().held, name); });
  if (!held.empty()) {
    held.insert(held.begin(), {"apt-mark", "unhold"});
    steps.push_back(as_admin(msg::unhold_driver(), held));
  }
  const DriverOffer offer = offer_from_packages(situation, choice);
  Steps own = offer.preparations;
  if (machine.system.driver_from_runfile) append(own, replace_runfile_driver(offer.install));
  own.push_back(sized(offer.install, offer.install.change ? situation.knowledge.install.size_of("driver") : 0));
  append(own, offer.afterwards);
  append(steps, as_part(own, Part::driver));
  const auto& kernel = machine.driver.kernel;
  if (!offer.signed_modules && kernel && kernel->secure_boot == true && kernel->signing_key_enrolled != true) {
    append(steps, enroll_signing_key(situation));
    return steps;
  }
  if (offer.signed_modules && (!kernel || kernel->secure_boot == true))
    steps.push_back(advice(msg::secure_boot_signed()));
  if (!offer.signed_modules && !kernel) steps.push_back(advice(msg::secure_boot_unknown(signing_key(situation))));
  steps.push_back(reboot());
  return steps;
}

Steps steps_for(const Situation& situation, const remedy::InstallDriver& wanted) {
  DriverChoice choice = choose_driver(situation, wanted.cuda);
  if (choice.conflict) return {manual(msg::use_older_cuda(*choice.conflict))};
  if (situation.driver.platform == DriverPlatform::windows && choice.open) choice.branch.reset();
  return driver_steps(situation, choice);
}

Step kernel_headers(const Situation& situation) {
  const System& system = situation.machine.system;
  const std::string debians = system.architecture == "aarch64" ? "arm64" : "amd64";
  const std::string usual = system.family == "ubuntu" ? "generic" : debians;
  const PackageManager packages(situation);
  Strings for_apt{"linux-headers-" + (system.kernel.empty() ? usual : system.kernel)};
  // Without the metapackage, the next kernel would come with no headers, and so with no module.
  if (!packages.state().kernel_series.empty()) for_apt.push_back("linux-headers-" + packages.state().kernel_series);
  return packages.install(msg::install_headers(), for_apt,
                          {"kernel-devel" + (system.kernel.empty() ? "" : "-" + system.kernel)});
}

Step remove_runfile_driver() { return automatic(msg::remove_runfile_driver(), change::UninstallRunfile{}); }

Steps enroll_signing_key(const Situation& situation) {
  return {automatic(msg::enroll_key(), change::EnrollKey{signing_key(situation)}), advice(msg::confirm_mok()),
          reboot()};
}

const char* server_suffix(const Situation& situation) {
  const auto is_server = [](const std::string& name) { return contains(name, "-server"); };
  return has_nvswitch(situation) || any_of(PackageManager(situation).driver_packages(), is_server) ? "-server" : "";
}

}  // namespace gpuready
