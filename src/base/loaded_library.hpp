#pragma once

#include "base/field_tags.hpp"
#include "base/message.hpp"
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
SPELLINGS(FoundBy, "nothing", "path", "interpreter", "preload", "rpath", "library_path", "runpath", "cache",
          "default_folder", "same_package", "program_folder", "system_folder", "search_path", "windows", "added_folder",
          "redistributable")

/// The rule's name in reports: "RPATH", "LD_LIBRARY_PATH", "cache" and so on.
std::string_view name_of(FoundBy rule);
/// The same for people.
Message describe(FoundBy rule);

/// One library that a process asks for, and what the loader makes of it.
struct LoadedLibrary {
  FIELDS;
  /// A symbol version or a symbol that another file wants from this one, in vain.
  struct Gap {
    FIELDS;
    std::string FIELD(what, Redact::never);
    std::string FIELD(wanted_by);
    bool operator==(const Gap&) const = default;
  };

  std::string FIELD(name);
  /// Where the loader opens it, links not followed.
  std::optional<std::string> FIELD(path);
  FoundBy FIELD_OR(found_by, FoundBy::nothing);
  /// The file that first asked for it.
  std::string FIELD(needed_by);
  /// Why the file at `path` cannot be loaded; empty if it can.
  Message FIELD(damage);
  std::vector<Gap> FIELD(missing_versions);
  std::vector<Gap> FIELD(missing_symbols);
  /// Other copies further down the search order.
  Strings FIELD(shadows);

  [[nodiscard]] bool absent() const { return !path && found_by == FoundBy::nothing; }
  [[nodiscard]] bool incomplete() const { return !missing_versions.empty() || !missing_symbols.empty(); }
  [[nodiscard]] bool loads() const { return !absent() && damage.empty() && !incomplete(); }
};

}  // namespace gpuready
