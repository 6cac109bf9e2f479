#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "binary/library_store.hpp"
#include "binary/pe.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// What the probes of one machine share. They run at once, so it is read-only apart from note_unknown().
class Context {
 public:
  /// An empty `root` means this machine. Throws Error if `root` is not a directory.
  Context(std::shared_ptr<const Knowledge> tables, const std::string& root, LibraryStore::WithoutCache policy);

  [[nodiscard]] const Knowledge& knowledge() const { return *knowledge_; }

  void note_unknown(std::string fact, std::string reason) const;
  /// Those noted, and every file that could not be read.
  [[nodiscard]] std::vector<Unknown> unknowns() const;

  /// A small file's text without surrounding blanks.
  [[nodiscard]] std::optional<std::string> read_value(const std::string& path) const;
  /// The first executable of this name in `directories`. In Windows .exe is added.
  [[nodiscard]] std::optional<std::string> find_program(const std::string& name, const Strings& directories) const;
  [[nodiscard]] std::optional<std::string> find_program(const std::string& name) const;
  /// The version that follows `marker` somewhere in a file of any kind.
  [[nodiscard]] std::optional<Version> version_in_file(const std::string& path, std::string_view marker) const;
  /// The device code of an ELF or PE file; nothing, with a note, if it cannot be read.
  [[nodiscard]] std::optional<DeviceCode> device_code(const std::string& path) const;
  /// Nothing if it is absent or damaged.
  [[nodiscard]] std::optional<PeFile> pe_file(const std::string& path) const;
  /// The directory in a variable such as ProgramFiles, or where Windows has it by default.
  [[nodiscard]] std::string windows_directory(const std::string& variable) const;

  const FileSystem files;
  const Environment environment;
  LibraryStore libraries;
  /// The kind of ELF file that this system runs.
  const ElfHeader platform;

 private:
  std::shared_ptr<const Knowledge> knowledge_;
  mutable std::mutex mutex_;
  mutable std::vector<Unknown> unknowns_;
};

/// The value of `#define name` in a header.
std::optional<std::string> macro_value(std::string_view header, std::string_view name);

/// The whole version in a file name such as libcublas.so.12.4.5.8, if it has at least `parts` parts.
std::optional<Version> version_in_name(const std::string& path, std::size_t parts);

}  // namespace gpuready
