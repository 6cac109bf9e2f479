#pragma once

#include <optional>
#include <string>

#include "diagnose/situation.hpp"
#include "plan/step.hpp"

namespace gpuready {

/// apt or dnf, whichever the machine has. On any other system a step says what to install.
class PackageManager {
 public:
  /// Whose packages the driver is to come from.
  enum class DriverFrom { distribution, nvidia };

  explicit PackageManager(const Situation& situation);

  [[nodiscard]] bool apt() const { return family_ == "ubuntu" || family_ == "debian"; }
  [[nodiscard]] bool dnf() const { return family_ == "rhel" || family_ == "fedora"; }
  /// Null if NVIDIA has no repository for this release.
  [[nodiscard]] const Distribution* distribution() const { return distribution_; }
  [[nodiscard]] const PackageState& state() const { return state_; }

  /// As it is typed it has no -y: the user sees what would be removed before agreeing.
  [[nodiscard]] Step install(const std::string& summary, Strings for_apt, const Strings& for_dnf) const;
  /// Returns the steps that make NVIDIA's CUDA repository usable without letting it replace the driver. Under WSL, the
  /// repository for WSL is enough for a `toolkit` that it holds.
  [[nodiscard]] Steps add_nvidia_repository(const std::optional<Version>& toolkit = std::nullopt) const;
  /// Like add_nvidia_repository(), for installing the driver from there.
  [[nodiscard]] Steps add_nvidia_repository_for_driver() const;
  /// Whether NVIDIA's CUDA repository for this release is enabled and has its key.
  [[nodiscard]] bool has_nvidia_repository() const;
  /// Returns the step that makes apt or dnf prefer that driver to the other; empty if they do already.
  [[nodiscard]] Steps prefer_driver(DriverFrom origin) const;
  /// Returns the steps that make `repository` usable. `entry` is its URL and suite, and `name` names the new files.
  [[nodiscard]] Steps add_apt_source(const std::string& summary, const std::string& repository, const std::string& name,
                                     const std::string& key, const std::string& entry) const;
  [[nodiscard]] Steps add_dnf_source(const std::string& summary, const std::string& repository,
                                     const std::string& url) const;
  /// Returns the step that disables the entries for `repository` that would stop apt; empty if there are none.
  [[nodiscard]] Steps disable_clashing_sources(const std::string& repository) const;
  /// Puts what apt needs in order to run at all before the first of `steps` that uses it.
  void unblock_apt(Steps& steps) const;
  [[nodiscard]] Step enable_components(Strings components) const;
  /// The installed packages that make up the driver, also those of another architecture or half installed.
  [[nodiscard]] Strings driver_packages() const;

 private:
  /// "ubuntu2404/x86_64"
  [[nodiscard]] std::string nvidia_directory() const;
  [[nodiscard]] Steps enable_nvidia_repository(const Steps& preference) const;
  [[nodiscard]] bool keeps_distributions_driver() const;

  const Situation& situation_;
  std::string family_;
  const Distribution* distribution_;
  PackageState state_;
};

}  // namespace gpuready
