#pragma once

#include "plan/step.hpp"
#include "toolchain/choice.hpp"

namespace gpuready {

/// What a package is for. data/packages.toml has each system's names for it.
enum class Purpose {
  compiler,
  /// The C++ part of the system's GCC, whose major version is the value.
  cxx_of_gcc,
  /// The GCC of that major version, beside the system's.
  side_compiler,
  curl,
  python,
  /// Python 3.12, beside a system's that is too old.
  newer_python,
  /// For these two the value is the Python's version.
  venv_module,
  python_headers,
  zlib,
  modprobe_helper,
  docker,
  container_toolkit,
  /// The distribution's own CUDA toolkit, and the profilers that go with it.
  own_toolkit,
  own_profilers,
  /// What Fabric Manager needs besides on a B200 or B300.
  subnet_manager,
  /// The driver's tools, which have the same name in every branch.
  driver_tools,
  /// NVIDIA's packages whose files are also in Ubuntu's driver.
  bundled_with_driver,
  /// The parts of Debian's driver that NVIDIA's repository has under the same names.
  own_driver_parts,
};
SPELLINGS(Purpose, "compiler", "cxx_of_gcc", "side_compiler", "curl", "python", "newer_python", "venv_module",
          "python_headers", "zlib", "modprobe_helper", "docker", "container_toolkit", "own_toolkit", "own_profilers",
          "subnet_manager", "driver_tools", "bundled_with_driver", "own_driver_parts");

/// From this branch on, NVIDIA's packages have no branch in their names.
inline constexpr int first_unnamed_branch = 590;
/// Whether this is one of NVIDIA's packages that hold apt to one branch of the driver.
bool is_branch_pin(const std::string& name);

/// The machine's package manager. Where gpuready knows none, or may not use it, a step says what to install.
class PackageManager {
 public:
  using Origin = change::PreferDriver::Origin;

  explicit PackageManager(const Situation& situation);

  [[nodiscard]] bool known() const { return !family_.manager.empty(); }
  [[nodiscard]] bool apt() const { return family_.manager == "apt"; }
  [[nodiscard]] bool dnf() const { return family_.manager == "dnf"; }
  [[nodiscard]] bool zypper() const { return family_.manager == "zypper"; }
  [[nodiscard]] bool pacman() const { return family_.manager == "pacman"; }
  /// Its fields are empty unless known().
  [[nodiscard]] const SystemFamily& family() const { return family_; }
  /// Null if NVIDIA has no repository for this release.
  [[nodiscard]] const Distribution* distribution() const { return distribution_; }
  [[nodiscard]] const PackageState& state() const { return state_; }

  /// Returns this system's packages for a purpose, with `value` for {}. Empty if it has none.
  [[nodiscard]] Strings names_for(Purpose purpose, const std::string& value = "") const;
  [[nodiscard]] Step install(const Message& summary, Purpose purpose, const std::string& value = "") const;
  /// `arguments` are already in this manager's terms. The command that is shown has no -y, so that the user sees what
  /// would be removed before agreeing.
  [[nodiscard]] Step install(const Message& summary, Strings arguments) const;
  /// Returns the steps that install a toolkit's package, such as cuda-tools-12-9, from NVIDIA's repository.
  [[nodiscard]] Steps install_from_cuda(const Message& summary, const std::string& stem, const Version& cuda) const;
  /// Returns the steps that make NVIDIA's CUDA repository usable without letting it replace the driver. Under WSL, the
  /// repository for WSL is enough for a `toolkit` that it holds.
  [[nodiscard]] Steps add_nvidia_repository(const std::optional<Version>& toolkit = std::nullopt) const;
  /// Returns the steps that make that repository usable, with `preference` from prefer_driver() among them.
  [[nodiscard]] Steps enable_nvidia_repository(const Steps& preference) const;
  /// Whether NVIDIA's CUDA repository for this release is enabled and has its key.
  [[nodiscard]] bool has_nvidia_repository() const;
  /// Returns the step that makes the package manager prefer that driver to the other; empty if they do already.
  [[nodiscard]] Steps prefer_driver(Origin origin) const;
  /// Returns the steps that make `repository` usable. `entry` is its URL and suite, and `name` names the new files.
  [[nodiscard]] Steps add_apt_source(const Message& summary, const std::string& repository, const std::string& name,
                                     const std::string& key, const std::string& entry) const;
  /// The same for dnf and zypper. `url` is that of the vendor's .repo file, or of openSUSE's driver repository.
  [[nodiscard]] Steps add_rpm_source(const Message& summary, const std::string& repository,
                                     const std::string& url) const;
  /// Returns the step that enables a disabled entry for `repository`; empty if there is none, or one is enabled.
  [[nodiscard]] Steps enable_rpm_source(const std::string& repository) const;
  /// Returns the step that disables the entries for `repository` that would stop apt; empty if there are none.
  [[nodiscard]] Steps disable_clashing_sources(const std::string& repository) const;
  /// Puts what apt needs in order to run at all before the first of `steps` that uses it.
  void unblock_apt(Steps& steps) const;
  [[nodiscard]] Step enable_components(Strings components) const;
  /// Returns the installed packages of the driver, also those of another architecture or half installed.
  [[nodiscard]] Strings driver_packages() const;
  /// Whether apt has the installed driver from NVIDIA's repository, and not from the distribution.
  [[nodiscard]] bool has_nvidias_driver() const;
  /// Returns what follows nvidia-driver- in the name of Ubuntu's package to install for this branch. Empty if Ubuntu
  /// has none, or the branch has to come from NVIDIA's repository.
  [[nodiscard]] std::string ubuntu_driver(int branch) const;
  /// Returns this system's rows among the drivers of data/packages.toml. Empty also where the driver has come from
  /// NVIDIA's repository for dnf, which then stays its source.
  [[nodiscard]] std::vector<const PackagedDriver*> own_drivers() const;
  /// Returns System::kernel_packages, or the usual one if those are unknown.
  [[nodiscard]] Strings kernel_packages() const;
  [[nodiscard]] Step rebuild_initramfs(const Message& summary) const;

 private:
  /// "ubuntu2404/x86_64"
  [[nodiscard]] std::string nvidia_directory() const;
  [[nodiscard]] bool keeps_distributions_driver() const;

  const Situation& situation_;
  SystemFamily family_;
  const Distribution* distribution_;
  PackageState state_;
};

/// Returns the driver's branch that a package's version begins with, or 0: Debian numbers its helpers by date.
inline int branch_of_package(std::string_view version) {
  const int number = leading_number(version).value_or(0);
  return number >= 100 && number <= 999 ? number : 0;
}

}  // namespace gpuready
