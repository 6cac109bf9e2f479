#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace gpuready {

/// The rule by which the loader came to a file.
enum class FoundBy {
  nothing,
  path,
  interpreter,
  preload,
  rpath,
  library_path,
  runpath,
  cache,
  default_directory,
  same_package,
  program_directory,
  system_directory,
  search_path,
  /// A part of Windows itself, which cannot be looked up from another system.
  windows,
  /// One that the program has named with AddDllDirectory.
  added_directory,
  /// A part of the Visual C++ runtime, where no Windows is at hand to look it up in.
  redistributable,
};

/// "RPATH", "LD_LIBRARY_PATH", "cache" and so on.
std::string_view name_of(FoundBy rule);

/// One library that a process asks for, and what the loader makes of it.
struct LoadedLibrary {
  /// A symbol version or a symbol that another file wants from this one, in vain.
  struct Gap {
    std::string what;
    std::string wanted_by;
    bool operator==(const Gap&) const = default;
  };

  std::string name;
  /// Where the loader opens it, links not followed.
  std::optional<std::string> path;
  FoundBy found_by = FoundBy::nothing;
  /// The file that first asked for it.
  std::string needed_by;
  /// Why the file at `path` cannot be loaded, if it cannot.
  std::string damage;
  std::vector<Gap> missing_versions;
  std::vector<Gap> missing_symbols;
  /// Other copies further down the search order.
  Strings shadows;

  [[nodiscard]] bool absent() const { return !path && found_by == FoundBy::nothing; }
  [[nodiscard]] bool incomplete() const { return !missing_versions.empty() || !missing_symbols.empty(); }
  [[nodiscard]] bool loads() const { return !absent() && damage.empty() && !incomplete(); }
};

}  // namespace gpuready
