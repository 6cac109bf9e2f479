#pragma once

#include <map>
#include <string>

#include "base/text.hpp"
#include "host/process/attached.hpp"

// dpkg's list of packages, and a .deb made from an installed one.
namespace gpuready {

struct DpkgPackage {
  /// The name with its own architecture, which may be "all".
  std::string exact_name;
  std::string version;
  /// False for one that is only unpacked, half installed or half configured, or that waits for triggers.
  bool configured = false;
};

/// Every package that is installed, even in part.
class DpkgList {
 public:
  DpkgList();

  /// Returns "name:architecture", where no architecture and "all" stand for the native one.
  [[nodiscard]] std::string key(const std::string& name) const;
  /// Null if it is not installed.
  [[nodiscard]] const DpkgPackage* find(const std::string& name) const;
  /// Returns the names as a person would type them, without the native architecture.
  [[nodiscard]] Strings plain(Strings names) const;
  [[nodiscard]] const std::map<std::string, DpkgPackage>& all() const { return packages_; }

 private:
  std::string native_;
  std::map<std::string, DpkgPackage> packages_;
};

/// Writes a .deb of the package's files as they are now, edited configuration included. It needs no repository, which
/// may have dropped this version. Throws Error, and then leaves no file.
void repack(const DpkgPackage& package, const std::string& deb);

/// Waits for other apt and dpkg processes: apt's own time limit covers neither its lists and downloads nor dpkg.
void wait_for_other_apt();
/// apt refuses to work until an interrupted dpkg has been run again.
void finish_interrupted_dpkg();

}  // namespace gpuready
