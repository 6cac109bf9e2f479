#pragma once

#include <deque>

#include "probe/context.hpp"

namespace gpuready {

/// The DLLs of a process that is never run, chosen by Windows' rules. Copy it to try a load and go back.
class DllProcess {
 public:
  /// `standard` is the program's directory, System32, the Windows directory and PATH. With `altered`, the directory of
  /// the DLL being loaded replaces the program's. `restricted` is both of those, the added directories and System32:
  /// Python loads extensions so from 3.8 on.
  enum class Search { standard, altered, restricted };

  struct Dll {
    LoadedLibrary library;
    /// Empty unless it was found and could be read.
    std::optional<PeFile> file;
    Search search = Search::standard;
    /// The newest linker among the files that need it.
    std::optional<Version> needed_by_linker;
  };

  DllProcess(const Context& context, std::string program_directory);

  /// Simulates LoadLibrary, with a name or a path. A name that is loaded already is not searched for again.
  const Dll& load(const std::string& name, Search search, const std::string& caller = "");
  /// Returns null if nothing has asked for that DLL.
  [[nodiscard]] const Dll* find(const std::string& name) const;
  /// Returns the file of that name in that directory, whatever its case.
  [[nodiscard]] std::optional<std::string> in_directory(const std::string& directory, const std::string& name) const;
  /// Whether Windows' own directories can be read, so that what is not in them is known to be missing.
  [[nodiscard]] bool sees_windows() const { return !system_directories_.empty(); }
  [[nodiscard]] const std::deque<Dll>& dlls() const { return dlls_; }

  /// AddDllDirectory's.
  Strings added_directories;
  /// Files that count as found for each other, as those of a package do, by their names in lower case.
  std::map<std::string, std::string> package;
  /// Also follow the imports that are loaded on first use.
  bool with_delayed = false;

 private:
  [[nodiscard]] LoadedLibrary locate(const std::string& name, Search search, const std::string& top_directory) const;
  std::size_t request(const std::string& name, Search search, const std::string& top_directory,
                      const std::string& caller);

  const Context* context_;
  std::string program_directory_;
  Strings system_directories_;
  std::deque<Dll> dlls_;
  std::map<std::string, std::size_t> by_name_;
};

}  // namespace gpuready
