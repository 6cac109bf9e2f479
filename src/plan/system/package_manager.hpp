#pragma once

#include "plan/step.hpp"
#include "toolchain/choice.hpp"

namespace gpuready {

/// apt or dnf, whichever the machine has. On any other system a step says what to install.
class PackageManager {
 public:
  using Origin = change::PreferDriver::Origin;

  explicit PackageManager(const Situation& situation);

  [[nodiscard]] bool apt() const { return family_ == "ubuntu" || family_ == "debian"; }
  [[nodiscard]] bool dnf() const { return family_ == "rhel" || family_ == "fedora"; }
  /// Null if NVIDIA has no repository for this release.
  [[nodiscard]] const Distribution* distribution() const { return distribution_; }
  [[nodiscard]] const PackageState& state() const { return state_; }

  /// The command that is shown has no -y, so that the user sees what would be removed before agreeing.
  [[nodiscard]] Step install(const Message& summary, Strings for_apt, const Strings& for_dnf) const;
  /// Returns the steps that install a toolkit's package, such as cuda-tools-12-9, from NVIDIA's repository.
  [[nodiscard]] Steps install_from_cuda(const Message& summary, const std::string& stem, const Version& cuda) const;
  /// Returns the steps that make NVIDIA's CUDA repository usable without letting it replace the driver. Under WSL, the
  /// repository for WSL is enough for a `toolkit` that it holds.
  [[nodiscard]] Steps add_nvidia_repository(const std::optional<Version>& toolkit = std::nullopt) const;
  /// Returns the steps that make that repository usable, with `preference` from prefer_driver() among them.
  [[nodiscard]] Steps enable_nvidia_repository(const Steps& preference) const;
  /// Whether NVIDIA's CUDA repository for this release is enabled and has its key.
  [[nodiscard]] bool has_nvidia_repository() const;
  /// Returns the step that makes apt or dnf prefer that driver to the other; empty if they do already.
  [[nodiscard]] Steps prefer_driver(Origin origin) const;
  /// Returns the steps that make `repository` usable. `entry` is its URL and suite, and `name` names the new files.
  [[nodiscard]] Steps add_apt_source(const Message& summary, const std::string& repository, const std::string& name,
                                     const std::string& key, const std::string& entry) const;
  [[nodiscard]] Steps add_dnf_source(const Message& summary, const std::string& repository,
                                     const std::string& url) const;
  /// Returns the step that disables the entries for `repository` that would stop apt; empty if there are none.
  [[nodiscard]] Steps disable_clashing_sources(const std::string& repository) const;
  /// Puts what apt needs in order to run at all before the first of `steps` that uses it.
  void unblock_apt(Steps& steps) const;
  [[nodiscard]] Step enable_components(Strings components) const;
  /// Returns the installed packages of the driver, also those of another architecture or half installed.
  [[nodiscard]] Strings driver_packages() const;

 private:
  /// "ubuntu2404/x86_64"
  [[nodiscard]] std::string nvidia_directory() const;
  [[nodiscard]] bool keeps_distributions_driver() const;

  const Situation& situation_;
  std::string family_;
  const Distribution* distribution_;
  PackageState state_;
};

}  // namespace gpuready
