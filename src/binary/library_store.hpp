#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "binary/elf.hpp"
#include "binary/ld_cache.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {

/// What the dynamic loader has to choose from on one system: its configuration, and each file parsed once. Safe to
/// share between threads.
class LibraryStore {
 public:
  struct File {
    /// Links resolved: two names for one file load it once.
    std::string real_path;
    std::optional<ElfHeader> header;
    /// Nothing if the file is damaged.
    std::optional<Linkage> linkage;
    Message damage;
  };

  /// The loader never reads ld.so.conf. But a tree with no cache at all is one where ldconfig has yet to run.
  enum class WithoutCache { as_the_loader_does, assume_ldconfig };

  LibraryStore(const FileSystem& files, const Environment& environment, WithoutCache policy);

  [[nodiscard]] const FileSystem& files() const { return files_; }
  /// Returns a path from a search list made absolute, as the loader would find it from the working directory.
  [[nodiscard]] std::string absolute(const std::string& path) const { return files_.absolute(environment_, path); }
  /// Returns null if the loader would skip `path` as absent or unreadable.
  [[nodiscard]] std::shared_ptr<const File> file(const std::string& path) const;
  /// Makes a member of an archive look like a file at `path`.
  void add_archive_member(const std::string& path, const Linkage& linkage);

  [[nodiscard]] const std::optional<std::string>& library_path() const { return library_path_; }
  [[nodiscard]] const Strings& preloads() const { return preloads_; }
  [[nodiscard]] Strings cached(const std::string& name, const ElfHeader& platform) const;
  [[nodiscard]] Strings default_directories(const ElfHeader& platform) const;
  /// What `$LIB` stands for.
  [[nodiscard]] std::string lib_directory(const ElfHeader& platform) const;
  /// `directory` after those of its glibc-hwcaps subdirectories that apply; nothing if it does not exist.
  [[nodiscard]] Strings with_processor_levels(const std::string& directory) const;
  /// Why /etc/ld.so.cache was ignored, if it was.
  [[nodiscard]] const Message& cache_damage() const { return cache_damage_; }

  /// Whether a library was looked for in a directory that this user may not read.
  [[nodiscard]] bool met_unreadable() const { return met_unreadable_; }

 private:
  [[nodiscard]] std::shared_ptr<const File> read(const std::string& path) const;

  const FileSystem& files_;
  Environment environment_;
  std::optional<std::string> library_path_;
  Strings preloads_;
  Strings processor_levels_;
  std::optional<LdCache> cache_;
  Message cache_damage_;
  Strings configured_directories_;
  std::map<std::string, std::shared_ptr<const File>> archive_members_;

  mutable std::atomic<bool> met_unreadable_{false};
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const File>> parsed_;
  mutable std::map<std::string, Strings> directories_;
};

}  // namespace gpuready
