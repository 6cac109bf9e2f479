#include "plan/driver/steps.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "plan/system/package_manager.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

struct Offer {
  /// Sources, pins and headers.
  Steps preparations;
  Step install;
  /// Empty for the newest.
  std::optional<int> branch;
  /// The distribution has signed the modules, so Secure Boot needs no key of the user's.
  bool signed_modules = false;
  Steps afterwards;
};

std::string spelled(std::optional<int> branch) {
  return branch ? strf("NVIDIA driver {}", *branch) : "the newest NVIDIA driver";
}

std::string install_summary(const DriverChoice& choice, std::optional<int> branch) {
  return strf("Install {}, with the {} kernel modules, in place of any other", spelled(branch),
              choice.open ? "open" : "proprietary");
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
  return {automatic("Stop holding the driver to its earlier branch", Verb::apt_purge, names)};
}

/// NVIDIA's repository has packages of the same names as the distribution's driver.
Steps outrank_nvidia_repository(const PackageManager& packages) {
  const bool present = packages.has_nvidia_repository() || !packages.state().pins.empty() ||
                       any_of(packages.state().sources, [](const PackageSource& source) {
                         return source.enabled && source.repository.starts_with("cuda/");
                       });
  return present ? packages.prefer_driver(PackageManager::DriverFrom::distribution) : Steps();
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
Offer from_ubuntu(const Situation& situation, const PackageManager& packages, const DriverChoice& choice) {
  const System& system = situation.machine.system;
  const std::string variant = strf("{}{}{}", *choice.branch, server_suffix(situation), choice.open ? "-open" : "");
  const std::string series = kernel_series(situation, packages);
  const std::string flavour = system.kernel.empty() ? series : ubuntu_kernel_flavour(system.kernel);
  Offer offer{.preparations = drop_branch_pins(packages, ""), .branch = choice.branch};
  // A module that DKMS has built is loaded in preference to a signed one.
  offer.signed_modules = !series.empty() && has(situation.knowledge.platforms.signed_flavours, flavour) &&
                         !has(packages.state().unsigned_drivers, variant) &&
                         !system.packages.contains("nvidia-dkms-" + variant);
  append(offer.preparations, outrank_nvidia_repository(packages));
  offer.preparations.push_back(automatic("Read the package lists", Verb::refresh_packages));
  Strings names{"nvidia-driver-" + variant};
  if (has_nvswitch(situation)) names.push_back(strf("nvidia-fabricmanager-{}", *choice.branch));
  if (offer.signed_modules) {
    names.push_back(strf("linux-modules-nvidia-{}-{}", variant, series));
    // The modules may bring a newer kernel, whose other drivers come only with its metapackage.
    if (!packages.state().kernel_series.empty()) names.push_back("linux-image-" + packages.state().kernel_series);
  } else {
    offer.preparations.push_back(kernel_headers(situation));
  }
  offer.install = packages.install(install_summary(choice, choice.branch), names, {});
  return offer;
}

/// Nothing if NVIDIA's repository lacks this driver.
std::optional<Offer> from_nvidia_repository(const Situation& situation, const PackageManager& packages,
                                            const DriverChoice& choice) {
  const Distribution* distribution = packages.distribution();
  const System& system = situation.machine.system;
  const int preferred = situation.knowledge.platforms.preferred_driver;
  if (distribution == nullptr || choice.branch.value_or(preferred) != preferred) return {};
  const bool pinned =
      choice.branch && distribution->has_preferred_driver && (packages.apt() || distribution->driver_streams);
  if ((!choice.open || (choice.exact && choice.branch)) && !pinned)
    return {};  // the newest branches have no proprietary modules
  Offer offer{.preparations = {kernel_headers(situation)}, .branch = pinned ? choice.branch : std::nullopt};
  Steps& steps = offer.preparations;
  const std::string summary = install_summary(choice, offer.branch);
  const std::string package = choice.open ? "nvidia-open" : "cuda-drivers";
  if (system.family == "debian") steps.push_back(packages.enable_components({"contrib"}));
  if (system.family == "rhel")
    steps.push_back(
        advice("If dnf finds no package that DKMS needs, enable the repository crb: powertools in release 8, CodeReady "
               "Builder in RHEL itself."));
  if (system.family == "rhel")
    steps.push_back(
        packages.install("Add the EPEL repository, which has DKMS", {},
                         {replace_all(situation.knowledge.install.epel, "{}", distribution->release.str())}));
  append(steps, packages.add_nvidia_repository_for_driver());
  const std::string pinning = pinned ? strf("nvidia-driver-pinning-{}", preferred) : "";
  append(steps, drop_branch_pins(packages, pinning));
  if (pinned && packages.apt())
    steps.push_back(packages.install("Hold the driver to its branch, also in later upgrades", {pinning}, {}));
  if (packages.dnf() && distribution->driver_streams) {
    const std::string stream = pinned ? strf("{}-{}", preferred, choice.open ? "open" : "dkms") : "open-dkms";
    append(steps,
           {automatic("Clear any earlier choice of a driver's branch", Verb::dnf_module, {"reset", "nvidia-driver"}),
            automatic("Choose the driver's branch", Verb::dnf_module, {"enable", "nvidia-driver:" + stream})});
  }
  Strings for_apt{pinned ? strf("{}-{}", package, preferred) : package};
  const auto is_newer = [&](const std::string& name) { return leading_number(system.packages.at(name)) > preferred; };
  if (pinned && any_of(packages.driver_packages(), is_newer)) for_apt.insert(for_apt.begin(), "--allow-downgrades");
  offer.install = packages.install(summary, for_apt, {package});
  if (has_nvswitch(situation))
    offer.afterwards.push_back(
        manual("Install the Fabric Manager of exactly that driver's version. After the restart, gpuready doctor checks "
               "that."));
  return offer;
}

Offer from_packages(const Situation& situation, const DriverChoice& choice) {
  const PackageManager packages(situation);
  const std::string offered = packages.distribution() == nullptr ? ">=470" : packages.distribution()->drivers;
  if (situation.machine.system.family == "ubuntu" && choice.branch && satisfies(Version{*choice.branch}, offered))
    return from_ubuntu(situation, packages, choice);
  if (auto offer = from_nvidia_repository(situation, packages, choice)) return std::move(*offer);
  const auto own = packages.distribution() == nullptr ? std::nullopt : packages.distribution()->own_driver;
  if (own && (choice.exact ? choice.branch == own : choice.branch >= own) && !choice.open) {
    Steps steps = drop_branch_pins(packages, "");
    append(steps, outrank_nvidia_repository(packages));
    append(steps,
           {packages.enable_components({"contrib", "non-free", "non-free-firmware"}), kernel_headers(situation)});
    return {steps, packages.install(strf("Install Debian's driver {}", *own), {"nvidia-driver"}, {}), own};
  }
  return {{},
          manual(strf("Install {}, with the {} kernel modules, {}.", spelled(choice.branch),
                      choice.open ? "open" : "proprietary",
                      situation.machine.system.family == "ubuntu" && packages.distribution() != nullptr
                          ? "from https://www.nvidia.com/drivers: this release's packages no longer have that branch"
                          : "from your distribution's packages")),
          choice.branch};
}

/// The old driver goes last, once its successor has been downloaded.
Steps replace_runfile_driver(const Step& install) {
  Step removal = remove_runfile_driver();
  if (!install.change) {
    removal.change.reset();  // gpuready removes it only where it installs the new one too
    return {removal};
  }
  return {
      automatic("Download the new driver", install.does(Verb::apt_install) ? Verb::apt_download : Verb::dnf_download,
                install.change->arguments),
      removal};
}

/// The newest branch that is asked for and drives every GPU.
DriverChoice named_driver(const Situation& situation, DriverChoice choice, const std::string& specifiers) {
  const Knowledge& knowledge = situation.knowledge;
  choice.branch.reset();
  choice.exact = true;
  for (const auto& release : knowledge.cuda.releases()) {
    const Version branch{release.branch};
    const auto drives = [&](const Gpu& gpu) {
      return !gpu.capability || gpu_support(knowledge, branch, *gpu.capability) == GpuSupport::supported;
    };
    if (satisfies(branch, specifiers) && all_of(situation.gpus, drives)) choice.branch = release.branch;
  }
  const int preferred = knowledge.platforms.preferred_driver;
  if (choice.branch > preferred && satisfies(Version{preferred}, specifiers) &&
      choose_driver(situation).branch == preferred)
    choice.branch = preferred;
  constexpr int first_with_open_modules = 515;
  choice.open = choice.open && choice.branch >= first_with_open_modules;
  if (!choice.branch)
    choice.conflict = strf("No driver{} that gpuready knows drives {}", replace_all(specifiers, ".*", ""),
                           situation.gpus.size() == 1 ? situation.describe(situation.gpus.front()) : "these GPUs");
  return choice;
}

}  // namespace

std::vector<DriverChoice> offered_drivers(const Situation& situation, const std::string& specifiers) {
  DriverChoice first = choose_driver(situation);
  if (!first.left_out.empty())
    first.conflict = strf("No one driver serves both {} and the newer GPUs", join_and(first.left_out));
  if (!first.conflict.empty()) return {first};
  const bool windows = situation.driver.platform == DriverPlatform::windows;
  if (!specifiers.empty()) {
    first = named_driver(situation, first, specifiers);
    if (!windows && first.branch == situation.knowledge.cuda.releases().back().branch && first.open)
      first.branch.reset();
    return {first};
  }
  if (windows && first.open) first.branch.reset();
  if (!windows) first.branch = from_packages(situation, first).branch;
  std::vector<DriverChoice> offered{first};
  if (first.open && first.branch) offered.push_back({});
  return offered;
}

Steps driver_steps(const Situation& situation, const DriverChoice& choice) {
  const Machine& machine = situation.machine;
  if (machine.wsl || machine.system.windows) {
    const bool serves_wsl = !choice.branch || *choice.branch >= situation.knowledge.windows.wsl_driver;
    Steps steps{
        in_windows(manual(strf("In Windows, install {} from https://www.nvidia.com/drivers{}", spelled(choice.branch),
                               machine.wsl  ? ". Install no driver inside WSL."
                               : serves_wsl ? ". It serves WSL too, which needs none of its own."
                                            : "")))};
    if (machine.wsl) steps.push_back(restart_wsl());
    return steps;
  }
  if (machine.system.in_container)
    return {manual(strf("On the host, not in this container, install {}.", spelled(choice.branch)))};
  if (machine.system.tegra) return {manual("On a Jetson the driver comes with the system: update JetPack.")};
  Steps steps;
  if (!choice.left_out.empty())
    steps.push_back(
        manual(strf("No one driver serves all these GPUs. This one leaves out {}, so move any display off it first.",
                    join_and(choice.left_out))));
  const PackageManager packages(situation);
  Strings held = packages.driver_packages();
  std::erase_if(held, [&](const std::string& name) { return !has(packages.state().held, name); });
  if (!held.empty()) {
    held.insert(held.begin(), {"apt-mark", "unhold"});
    steps.push_back(as_admin("The driver's packages are on hold. Release them, if the reason for that is gone", held));
  }
  const Offer offer = from_packages(situation, choice);
  Steps own = offer.preparations;
  if (machine.system.driver_from_runfile) append(own, replace_runfile_driver(offer.install));
  own.push_back(sized(offer.install, offer.install.change ? situation.knowledge.install.size_of("driver") : 0));
  append(own, offer.afterwards);
  append(steps, as_part(own, "driver"));
  const auto& kernel = machine.driver.kernel;
  if (!offer.signed_modules && kernel && kernel->secure_boot == true && kernel->signing_key_enrolled != true) {
    append(steps, enroll_signing_key(situation));
    return steps;
  }
  if (offer.signed_modules && (!kernel || kernel->secure_boot == true))
    steps.push_back(advice("Secure Boot can stay on: Ubuntu has signed these modules, so they need no key of yours."));
  if (!offer.signed_modules && !kernel)
    steps.push_back(advice(strf(
        "If Secure Boot is on, leave it on: run sudo mokutil --import {}, and choose Enroll MOK at the next start.",
        signing_key(situation))));
  steps.push_back(reboot());
  return steps;
}

Steps steps_for(const Situation& situation, const remedy::InstallDriver& wanted) {
  DriverChoice choice = choose_driver(situation, wanted.cuda);
  if (!choice.conflict.empty()) return {manual(choice.conflict + ". Use software built for an older CUDA.")};
  if (situation.driver.platform == DriverPlatform::windows && choice.open) choice.branch.reset();
  return driver_steps(situation, choice);
}

Step kernel_headers(const Situation& situation) {
  const System& system = situation.machine.system;
  const std::string usual = system.family == "ubuntu"          ? "generic"
                            : system.architecture == "aarch64" ? "arm64"
                                                               : "amd64";
  const PackageManager packages(situation);
  Strings for_apt{"linux-headers-" + (system.kernel.empty() ? usual : system.kernel)};
  // Without the metapackage, the next kernel would come with no headers, and so with no module.
  if (!packages.state().kernel_series.empty()) for_apt.push_back("linux-headers-" + packages.state().kernel_series);
  return packages.install("Install this kernel's headers", for_apt,
                          {"kernel-devel" + (system.kernel.empty() ? "" : "-" + system.kernel)});
}

Step restart_wsl() {
  return in_windows(automatic(
      "Stop WSL, which ends every program and container in every distribution, and open it again", Verb::stop_wsl));
}

Step remove_runfile_driver() {
  return automatic("Remove the driver that a .run file installed", Verb::uninstall_runfile);
}

Steps enroll_signing_key(const Situation& situation) {
  return {automatic("Secure Boot is on: ask for the module's key to be enrolled, and choose a one-time password",
                    Verb::enroll_key, {signing_key(situation)}),
          advice("On the blue screen at the next start choose Enroll MOK, and type that password."), reboot()};
}

std::string signing_key(const Situation& situation) {
  const auto& kernel = situation.machine.driver.kernel;
  if (kernel && !kernel->signing_key.empty()) return kernel->signing_key;
  return situation.machine.system.family == "ubuntu" ? shim_signing_key : dkms_signing_key;
}

const char* server_suffix(const Situation& situation) {
  const auto is_server = [](const std::string& name) { return contains(name, "-server"); };
  return has_nvswitch(situation) || any_of(PackageManager(situation).driver_packages(), is_server) ? "-server" : "";
}

}  // namespace gpuready
