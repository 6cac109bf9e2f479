#pragma once

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "binary/library_store.hpp"
#include "binary/pe.hpp"
#include "binary/process_image.hpp"
#include "host/files/file_system.hpp"
#include "probe/probe.hpp"

namespace gpuready {

/// What the probes of one machine share. They run at once, so it is read-only apart from note_unknown(). Probes gather
/// facts and never judge them. Those for Windows build everywhere, since a Windows disk can be examined from Linux.
class Context {
 public:
  /// An empty `root` means this machine. Throws Error if `root` is not a directory.
  Context(const Environment& caller, std::shared_ptr<const Knowledge> tables, const std::string& root,
          LibraryStore::WithoutCache policy);

  [[nodiscard]] const Knowledge& knowledge() const { return *knowledge_; }

  /// Records why a fact is unknown. The first reason for a fact is kept.
  void note_unknown(Message fact, Message reason) const;
  /// Returns the facts that were noted, and every file that could not be read.
  [[nodiscard]] std::vector<Unknown> unknowns() const;

  /// Returns a path from the user, a variable or a file, made absolute.
  [[nodiscard]] std::string absolute(const std::string& path) const { return files.absolute(environment, path); }
  /// Returns `path` with its links followed, or unchanged if it leads nowhere.
  [[nodiscard]] std::string resolve(const std::string& path) const { return files.real_path(path).value_or(path); }
  /// Returns the start of a file's text; empty if it cannot be read.
  [[nodiscard]] std::string text(const std::string& path, std::size_t limit = FileSystem::text_limit) const;
  /// Returns a small file's text without surrounding blanks.
  [[nodiscard]] std::optional<std::string> read_value(const std::string& path) const;
  /// Returns the paths under `directory` that match each pattern in turn.
  [[nodiscard]] Strings glob_each(const std::string& directory, const Strings& patterns) const;
  /// Returns a variable's value; empty if it is unset or unknown.
  [[nodiscard]] std::string variable(const std::string& name) const { return environment.get(name).value_or(""); }
  /// Returns the first executable of this name in `directories`, or on PATH. In Windows .exe is added.
  [[nodiscard]] std::optional<std::string> find_program(const std::string& name, const Strings& directories) const;
  [[nodiscard]] std::optional<std::string> find_program(const std::string& name) const;
  /// Returns the device code of an ELF or PE file; nothing, with a note, if it cannot be read.
  [[nodiscard]] std::optional<DeviceCode> device_code(const std::string& path) const;
  /// Returns nothing if the file is absent or damaged.
  [[nodiscard]] std::optional<PeFile> pe_file(const std::string& path) const;
  /// Returns the directory in a variable such as ProgramFiles, or where Windows has it by default.
  [[nodiscard]] std::string windows_directory(const std::string& name) const;

  const FileSystem files;
  /// Unknown under a root.
  const Environment environment;
  LibraryStore libraries;
  /// The kind of ELF file that this system runs.
  const ElfHeader platform;

 private:
  std::shared_ptr<const Knowledge> knowledge_;
  mutable std::mutex mutex_;
  mutable std::vector<Unknown> unknowns_;
};

/// Returns the value of `#define name` in a header.
std::optional<std::string> macro_value(std::string_view header, std::string_view name);
/// Returns the whole version in a file name such as libcublas.so.12.4.5.8, if it has at least `parts` parts.
std::optional<Version> version_in_name(const std::string& path, std::size_t parts);

}  // namespace gpuready
