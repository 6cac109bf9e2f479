#pragma once

#include <map>
#include <set>

#include "base/requirement.hpp"

// What a Python environment holds: its packages (installed.cpp) and its files (clone.cpp).
namespace gpuready {

/// A package of pip's or conda's in an environment, as its installer has recorded it.
struct InstalledPackage {
  /// Reads the name and version from `path`, the package's record relative to the environment.
  static InstalledPackage from_record(const std::string& path, std::string fingerprint);

  std::string name;
  std::string version;
  std::string record;
  /// Tells one build of a version from another.
  std::string fingerprint;

  [[nodiscard]] bool from_conda() const { return record.starts_with("conda-meta/"); }
  [[nodiscard]] std::string title() const { return version.empty() ? name : name + " " + version; }
  /// Paths relative to `root`, the environment.
  [[nodiscard]] Strings files(const std::string& root) const;
  /// Without those of optional extras.
  [[nodiscard]] std::vector<Requirement> requirements(const std::string& root) const;

  bool operator==(const InstalledPackage&) const = default;
};

using InstalledPackages = std::vector<InstalledPackage>;

/// Reads the files of the environment, or of Python's user base, and runs nothing.
InstalledPackages installed_packages(const std::string& root);

/// Returns the files of these packages, relative to `root`.
std::set<std::string> files_of(const InstalledPackages& packages, const std::string& root);

std::string format_packages(const InstalledPackages& packages);
InstalledPackages parse_installed_packages(std::string_view text);

/// The directories that gpuready makes at the top of an environment: a clone, and the files that are kept for undo.
inline constexpr const char* clone_directory = "gpuready-next";
inline constexpr const char* kept_directory = "gpuready-kept";

/// Each entry's `disk::stamp`, which is empty for a directory, by its relative path. A directory sorts before its
/// content.
using Listing = std::map<std::string, std::string>;

/// Lists `root` without gpuready's own directories, and without the entries at its top that `includes` refuses. A link
/// that moves site-packages to another place counts as a directory.
Listing list_environment(const std::string& root, bool (*includes)(const std::string& name) = nullptr);
/// Copies the listed entries of `root` into its clone directory, which is emptied first. Hard links make that take next
/// to no time or room. Package managers delete a file before they write it anew, so no change reaches the other side.
void clone_environment(const std::string& root, const Listing& listing);

/// The entries in an order in which they can be removed.
inline std::vector<std::pair<std::string, std::string>> innermost_first(const Listing& listing) {
  return {listing.rbegin(), listing.rend()};
}

std::string format_listing(const Listing& listing);
Listing parse_listing(std::string_view text);

}  // namespace gpuready
