#pragma once

#include <functional>

#include "machine/system/packages.hpp"

// apt's sources and preferences, and dnf's .repo files. A file's name tells its format.
namespace gpuready {

/// Splits a file in deb822's format at its blank lines.
std::vector<std::string_view> stanzas_of(std::string_view text);

/// Returns the entries for NVIDIA's and Docker's repositories. `architecture` is dpkg's, such as "amd64". `has_key` is
/// true only for an entry that needs no key file.
PackageSources read_package_sources(const std::string& file, const std::string& text, const std::string& architecture);
/// Returns the pins, or dnf's exclusions, that apply to NVIDIA's CUDA repository.
std::vector<PackagePin> read_package_pins(const std::string& file, const std::string& text);

/// Disables apt's entries that pass `test`. Other URLs in the same stanza stay enabled.
std::string with_sources_disabled(const std::string& file, const std::string& bytes, const std::string& architecture,
                                  const std::function<bool(const PackageSource&)>& test);
/// Calls `change` with the words of a setting, in the first section of a .repo file that is for `repository`.
std::string with_repo_setting(const std::string& bytes, const std::string& repository, const std::string& key,
                              const std::function<void(Strings&)>& change);

}  // namespace gpuready
