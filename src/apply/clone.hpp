#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

// Copies of an environment that share its files through hard links, and so take next to no time or room. Package
// managers delete a file before they write it anew, so a change on one side does not reach the other.
namespace gpuready {

/// The directories that gpuready makes at the top of an environment: a clone, and the files that are kept for undo.
inline constexpr const char* clone_directory = "gpuready-next";
inline constexpr const char* kept_directory = "gpuready-kept";

/// Each entry's `disk::stamp`, which is empty for a directory, by its relative path. A directory sorts before its
/// content.
using Listing = std::map<std::string, std::string>;
/// Whether an entry at the top of an environment is included.
using TopFilter = std::function<bool(const std::string& name)>;

/// Lists `root` without gpuready's own directories. A link that moves site-packages to another place counts as a
/// directory.
Listing list_environment(const std::string& root, const TopFilter& includes);
/// Copies the listed entries of `root` into its clone directory, which is emptied first.
void clone_environment(const std::string& root, const Listing& listing);

/// The entries in an order in which they can be removed.
inline std::vector<std::pair<std::string, std::string>> innermost_first(const Listing& listing) {
  return {listing.rbegin(), listing.rend()};
}

std::string format_listing(const Listing& listing);
Listing parse_listing(std::string_view text);

}  // namespace gpuready
