#include "binary/library_store.hpp"

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

/// The words of a configuration file, without comments.
Strings configured_words(const FileSystem& files, const std::string& path) {
  Strings result;
  for (const auto& line : lines(files.read_text(path).value_or(""))) append(result, words(before(line, "#"), " \t:"));
  return result;
}

Strings read_ld_so_conf(const FileSystem& files) {
  Strings paths = files.glob("/etc/ld.so.conf.d", "*.conf");
  paths.emplace_back("/etc/ld.so.conf");
  Strings directories;
  for (const auto& path : paths) {
    for (const auto& word : configured_words(files, path)) {
      if (word.starts_with('/') && files.is_directory(word)) add_once(directories, word);
    }
  }
  return directories;
}

std::string multiarch(const ElfHeader& platform) {
  if (platform.machine == ElfHeader::aarch64) return "aarch64-linux-gnu";
  return platform.wide ? "x86_64-linux-gnu" : "i386-linux-gnu";
}

template <typename Value, typename Make>
Value remembered(std::mutex& mutex, std::map<std::string, Value>& memory, const std::string& key, Make make) {
  {
    const std::lock_guard lock(mutex);
    if (const auto found = memory.find(key); found != memory.end()) return found->second;
  }
  Value value = make();  // unlocked: one hung read must not stop the other probes
  const std::lock_guard lock(mutex);
  return memory.emplace(key, std::move(value)).first->second;
}

}  // namespace

LibraryStore::LibraryStore(const FileSystem& files, const Environment& environment, WithoutCache policy)
    : files_(files),
      environment_(environment),
      library_path_(environment.filled("LD_LIBRARY_PATH")),
      preloads_(words(environment.get("LD_PRELOAD").value_or(""), " :")),
      processor_levels_(files.is_live() ? processor_levels() : Strings()) {
  append(preloads_, configured_words(files, "/etc/ld.so.preload"));
  const auto bytes = files_.read_bytes("/etc/ld.so.cache", 16U << 20U);
  if (!bytes && policy == WithoutCache::assume_ldconfig && !files_.is_live()) {
    configured_directories_ = read_ld_so_conf(files_);
  }
  try {
    if (bytes) cache_.emplace(*bytes);
  } catch (const Error& error) {
    cache_damage_ = error.message();
  }
}

std::shared_ptr<const LibraryStore::File> LibraryStore::read(const std::string& path) const {
  const auto kind = files_.status(path).kind;
  if (kind == native::Kind::missing || kind == native::Kind::loop) return nullptr;
  // A directory that cannot be listed is noted once, and not for every name sought in it.
  if (kind == native::Kind::denied && !files_.list(parent_path(path))) met_unreadable_ = true;
  if (kind == native::Kind::denied) return nullptr;
  if (kind == native::Kind::file && !files_.read_bytes(path, 1)) {
    met_unreadable_ = true;
    return nullptr;
  }
  File result{files_.real_path(path).value_or(path)};
  try {
    const auto source = files_.open(path);
    result.header = ElfHeader::read(*source);
    result.linkage = ElfFile(*source).linkage();
  } catch (const Error& error) {
    result.damage = error.message();
  }
  return std::make_shared<const File>(std::move(result));
}

std::shared_ptr<const LibraryStore::File> LibraryStore::file(const std::string& path) const {
  if (!archive_members_.empty()) {
    if (const auto found = archive_members_.find(normal_path(path)); found != archive_members_.end())
      return found->second;
  }
  return remembered(mutex_, parsed_, path, [&] { return read(path); });
}

void LibraryStore::add_archive_member(const std::string& path, const Linkage& linkage) {
  archive_members_[normal_path(path)] = std::make_shared<const File>(File{normal_path(path), linkage.header, linkage});
}

Strings LibraryStore::cached(const std::string& name, const ElfHeader& platform) const {
  if (cache_) return cache_->find(name, platform, processor_levels_);
  Strings paths;
  for (const auto& directory : configured_directories_) {
    const auto found = file(join_path(directory, name));
    if (found && found->header && found->header->same_platform(platform)) paths.push_back(join_path(directory, name));
  }
  return paths;
}

std::string LibraryStore::lib_directory(const ElfHeader& platform) const {
  std::string debian = "lib/" + multiarch(platform);
  if (files_.is_directory("/usr/" + debian) || files_.is_directory("/" + debian)) return debian;
  return platform.wide && !files_.same_file("/usr/lib64", "/usr/lib") ? "lib64" : "lib";
}

Strings LibraryStore::default_directories(const ElfHeader& platform) const {
  return remembered(mutex_, directories_, "default " + multiarch(platform), [&] {
    const std::string own = lib_directory(platform);
    Strings directories{"/" + own, "/usr/" + own};
    // Red Hat's 64-bit loader does not look in /usr/lib.
    if (own != "lib" && (own != "lib64" || !files_.is_file("/usr/lib64/libc.so.6")))
      append(directories, {"/lib", "/usr/lib"});
    return directories;
  });
}

Strings LibraryStore::with_processor_levels(const std::string& directory) const {
  if (!archive_members_.empty() && !files_.is_directory(directory)) return {directory};
  return remembered(mutex_, directories_, directory, [&] {
    Strings directories;
    const auto kind = files_.status(directory).kind;
    if (kind != native::Kind::directory && kind != native::Kind::denied) return directories;
    for (const auto& level : processor_levels_) {
      const std::string subdirectory = join_path(directory, "glibc-hwcaps/" + level);
      if (files_.is_directory(subdirectory)) directories.push_back(subdirectory);
    }
    directories.push_back(directory);
    return directories;
  });
}

}  // namespace gpuready
