#include "host/files/file_system.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "host/files/file_identity.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

using native::Kind;

std::string_view why_not_a_file(Kind kind) {
  switch (kind) {
    case Kind::directory:
      return "it is a folder";
    case Kind::special:
      return "it is not a regular file (a FIFO, a socket or a device)";
    case Kind::denied:
      return "permission denied";
    case Kind::loop:
      return "its symbolic links form a loop";
    default:
      return "no such file or folder";
  }
}

/// Puts the parts of `path` on a stack, so that its first part is taken next.
void push_parts(Strings& stack, std::string_view path) {
  const Strings parts = words(path, "/");
  stack.insert(stack.end(), parts.rbegin(), parts.rend());
}

}  // namespace

FileSystem::FileSystem(const std::string& root) : windows_(on_windows) {
  if (root.empty()) return;
  const std::string directory = join_path(native::current_directory(), native::portable_path(root));
  const Kind kind = native::status(directory, true).kind;
  if (kind != Kind::directory) {
    throw Error(
        strf("cannot use {} as the root: {}", root, kind == Kind::file ? "it is a file" : why_not_a_file(kind)));
  }
  if (!native::list(directory)) throw Error(strf("cannot use {} as the root: permission denied", root));
  root_ = directory;
  windows_ = true;  // for the search itself
  windows_ = !exists("/etc/os-release") && !is_directory("/usr") &&
             (is_directory("/Windows/System32") || !glob("/", "Program Files*").empty());
}

std::string FileSystem::spelled_in(const std::string& directory, const std::string& name) const {
  if (!windows_ || native::status(root_ + join_path(directory, name), false).kind != Kind::missing) return name;
  for (const auto& entry : native::list(root_ + directory).value_or(Strings())) {
    if (lower(entry) == lower(name)) return entry;
  }
  return name;
}

std::string FileSystem::absolute(std::string_view typed) const {
  const std::string path = windows_ ? from_windows_path(typed) : native::portable_path(typed);
  if (is_live()) return join_path(native::current_directory(), path);
  return join_path("/", windows_ && lower(path).starts_with("c:/") ? path.substr(2) : path);
}

FileSystem::Located FileSystem::resolve(const std::string& path) const {
  if (on_windows && is_live()) return {path.starts_with("//") ? path : normal_path(path), native::status(path, true)};
  int links_left = 40;  // the kernel's limit
  Strings pending;
  push_parts(pending, absolute(path));
  Located here{"/", {Kind::directory}};
  while (!pending.empty()) {
    if (here.status.kind != Kind::directory) return {path, {}};
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part == ".") continue;
    if (part == "..") {
      here.path = parent_path(here.path);
      continue;
    }
    const std::string next = join_path(here.path, spelled_in(here.path, part));
    const auto found = native::status(root_ + next, false);
    if (found.kind == Kind::missing || found.kind == Kind::denied) return {path, found};
    if (found.kind != Kind::link) {
      here = {next, found};
      continue;
    }
    if (--links_left < 0) return {path, {Kind::loop}};
    const auto target = native::link_target(root_ + next);
    if (!target) return {path, {Kind::denied}};
    if (target->starts_with('/')) here.path = "/";
    push_parts(pending, *target);
  }
  return here;
}

FileSystem::Located FileSystem::locate(const std::string& path) const {
  return is_live() ? Located{path, native::status(path, true)} : resolve(path);
}

std::optional<std::string> FileSystem::real_path(const std::string& path) const {
  auto found = resolve(path);
  const Kind kind = found.status.kind;
  if (kind != Kind::file && kind != Kind::directory && kind != Kind::special) return std::nullopt;
  return std::move(found.path);
}

std::string FileSystem::in_real_directory(const std::string& path) const {
  const auto directory = real_path(parent_path(path));
  return directory ? join_path(*directory, file_name(path)) : normal_path(path);
}

bool FileSystem::same_file(const std::string& one, const std::string& other) const {
  const auto real = real_path(one);
  const auto other_real = real_path(other);
  return real && other_real && (windows_ ? lower(*real) == lower(*other_real) : real == other_real);
}

native::Status FileSystem::status(const std::string& path) const {
  const auto found = locate(path).status;
  if (found.kind == Kind::loop) note_unreadable(path, why_not_a_file(found.kind));
  return found;
}

bool FileSystem::is_file(const std::string& path) const {
  const Kind kind = status(path).kind;
  if (kind == Kind::special) note_unreadable(path, why_not_a_file(kind));
  return kind == Kind::file;
}

std::optional<std::string> FileSystem::entry_on_disk(const std::string& path) const {
  const auto directory = locate(parent_path(path));
  if (directory.status.kind != Kind::directory) return std::nullopt;
  return root_ +
         (is_live() ? path : normal_path(join_path(directory.path, spelled_in(directory.path, file_name(path)))));
}

bool FileSystem::exists(const std::string& path) const {
  const auto entry = entry_on_disk(path);
  const Kind kind = entry ? native::status(*entry, false).kind : Kind::missing;
  return kind != Kind::missing && kind != Kind::denied;
}

std::optional<std::string> FileSystem::link_target(const std::string& path) const {
  const auto entry = entry_on_disk(path);
  return entry ? native::link_target(*entry) : std::nullopt;
}

std::optional<Strings> FileSystem::list(const std::string& directory, std::string_view pattern) const {
  const auto found = locate(directory);
  const Kind kind = found.status.kind;
  if (kind == Kind::denied || kind == Kind::loop) note_unreadable(directory, why_not_a_file(kind));
  if (kind != Kind::directory) return std::nullopt;
  auto names = native::list(root_ + found.path);
  if (names) {
    std::erase_if(*names, [&](const std::string& name) {
      return windows_ ? !wildcard_match(lower(pattern), lower(name)) : !wildcard_match(pattern, name);
    });
    std::sort(names->begin(), names->end());
  } else {
    note_unreadable(directory, why_not_a_file(Kind::denied));
  }
  return names;
}

Strings FileSystem::glob(const std::string& directory, std::string_view pattern) const {
  Strings paths{directory};
  for (const auto& part : words(pattern, "/")) {
    Strings next;
    for (const auto& path : paths) {
      if (!contains(part, "*")) {
        if (exists(join_path(path, part))) next.push_back(join_path(path, part));
        continue;
      }
      for (const auto& name : list(path, part).value_or(Strings())) next.push_back(join_path(path, name));
    }
    paths = std::move(next);
  }
  return paths;
}

std::unique_ptr<ByteSource> FileSystem::open(const std::string& path) const {
  const auto found = locate(path);
  if (found.status.kind != Kind::file) throw Error(std::string(why_not_a_file(found.status.kind)));
  note_file_read(root_ + found.path);
  return std::make_unique<BufferedSource>(native::open(root_ + found.path));
}

std::optional<std::string> FileSystem::read_bytes(const std::string& path, std::size_t limit) const {
  const auto found = locate(path);
  const Kind kind = found.status.kind;
  if (kind == Kind::missing) return std::nullopt;
  note_file_read(root_ + found.path);
  auto bytes = kind == Kind::file ? native::read_start(root_ + found.path, limit) : std::nullopt;
  if (!bytes) note_unreadable(path, why_not_a_file(kind == Kind::file ? Kind::denied : kind));
  return bytes;
}

std::optional<std::string> FileSystem::read_text(const std::string& path, std::size_t limit) const {
  const auto bytes = read_bytes(path, limit);
  if (!bytes) return std::nullopt;
  return decode_text(*bytes);
}

void FileSystem::note_unreadable(const std::string& path, std::string_view reason) const {
  const std::lock_guard lock(mutex_);
  unreadable_.emplace(path, reason);
}

std::map<std::string, std::string> FileSystem::unreadable() const {
  const std::lock_guard lock(mutex_);
  return unreadable_;
}

}  // namespace gpuready
