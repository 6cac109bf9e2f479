#include "host/files/file_system.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "host/files/file_identity.hpp"
#include "host/system.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

using native::Kind;

/// Puts the parts of `path` on a stack, so that its first part is taken next.
void push_parts(Strings& stack, std::string_view path) {
  const Strings parts = words(path, "/");
  stack.insert(stack.end(), parts.rbegin(), parts.rend());
}

}  // namespace

Message why_not_a_file(Kind kind) {
  switch (kind) {
    case Kind::directory:
      return msg::is_directory();
    case Kind::special:
      return msg::not_regular_file();
    case Kind::denied:
      return msg::permission_denied();
    case Kind::loop:
      return msg::link_loop();
    default:
      return msg::no_such_file();
  }
}

FileSystem::FileSystem(const Environment& environment, const std::string& root) : base_({}, environment.directory()) {
  if (root.empty()) return;
  const std::string directory = environment.absolute(root);
  const Kind kind = native::status(directory).kind;
  if (kind != Kind::directory || !native::list(directory)) {
    const Message reason =
        kind == Kind::file ? msg::is_file() : why_not_a_file(kind == Kind::directory ? Kind::denied : kind);
    throw Error(msg::bad_root({.reason = reason, .root = root}));
  }
  root_ = directory;
  windows_ = true;  // for the search itself
  windows_ = !exists("/etc/os-release") && !is_directory("/usr") &&
             (is_directory("/Windows/System32") || !glob("/", "Program Files*").empty());
}

std::string FileSystem::spelled_in(const std::string& directory, const std::string& name) const {
  if (!windows_ || native::link_status(root_ + join_path(directory, name)).kind != Kind::missing) return name;
  for (const auto& entry : native::list(root_ + directory).value_or(Strings())) {
    if (lower(entry) == lower(name)) return entry;
  }
  return name;
}

std::string FileSystem::absolute(const Environment& environment, std::string_view typed) const {
  const std::string path = windows_ ? from_windows_path(typed) : native::portable_path(typed);
  if (is_live()) return environment.absolute(path);
  return join_path("/", windows_ && lower(path).starts_with("c:/") ? path.substr(2) : path);
}

FileSystem::Located FileSystem::resolve(const std::string& path) const {
  if (path.empty() && on_windows && is_live()) return {};
  const std::string whole = absolute(base_, path);
  if (!native::is_absolute_here(whole)) return {path, {}};
  if (on_windows && is_live()) return {whole.starts_with("//") ? whole : normal_path(whole), native::status(whole)};
  int links_left = 40;  // the kernel's limit
  Strings pending;
  push_parts(pending, whole);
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
    const auto found = native::link_status(root_ + next);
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
  if (!is_live()) return resolve(path);
  const std::string whole = path.empty() ? path : base_.absolute(path);
  return {whole, native::status(whole)};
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
  if (found.kind == Kind::loop) note_unreadable(path, found.kind);
  return found;
}

bool FileSystem::is_file(const std::string& path) const {
  const Kind kind = status(path).kind;
  if (kind == Kind::special) note_unreadable(path, kind);
  return kind == Kind::file;
}

std::optional<std::string> FileSystem::entry_on_disk(const std::string& path) const {
  const auto directory = locate(parent_path(path));
  if (directory.status.kind != Kind::directory) return std::nullopt;
  if (is_live()) return path.empty() ? path : base_.absolute(path);
  return root_ + normal_path(join_path(directory.path, spelled_in(directory.path, file_name(path))));
}

bool FileSystem::exists(const std::string& path) const {
  const auto entry = entry_on_disk(path);
  const Kind kind = entry ? native::link_status(*entry).kind : Kind::missing;
  return kind != Kind::missing && kind != Kind::denied;
}

std::optional<std::string> FileSystem::link_target(const std::string& path) const {
  const auto entry = entry_on_disk(path);
  return entry ? native::link_target(*entry) : std::nullopt;
}

std::optional<Strings> FileSystem::list(const std::string& directory, std::string_view pattern) const {
  const auto found = locate(directory);
  const Kind kind = found.status.kind;
  if (kind == Kind::denied || kind == Kind::loop) note_unreadable(directory, kind);
  if (kind != Kind::directory) return std::nullopt;
  auto names = native::list(root_ + found.path);
  if (names) {
    std::erase_if(*names, [&](const std::string& name) {
      return windows_ ? !wildcard_match(lower(pattern), lower(name)) : !wildcard_match(pattern, name);
    });
    std::sort(names->begin(), names->end());
  } else {
    note_unreadable(directory, Kind::denied);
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
  if (found.status.kind != Kind::file) throw Error(why_not_a_file(found.status.kind));
  ReadLog::note(root_ + found.path);
  return std::make_unique<BufferedSource>(native::open(root_ + found.path));
}

std::optional<std::string> FileSystem::read_bytes(const std::string& path, std::size_t limit) const {
  const auto found = locate(path);
  const Kind kind = found.status.kind;
  if (kind == Kind::missing) return std::nullopt;
  ReadLog::note(root_ + found.path);
  auto bytes = kind == Kind::file ? native::read_start(root_ + found.path, limit) : std::nullopt;
  if (!bytes) note_unreadable(path, kind == Kind::file ? Kind::denied : kind);
  return bytes;
}

std::optional<std::string> FileSystem::read_text(const std::string& path, std::size_t limit) const {
  const auto bytes = read_bytes(path, limit);
  return bytes ? std::optional(decode_text(*bytes)) : std::nullopt;
}

void FileSystem::note_unreadable(const std::string& path, Kind kind) const {
  const std::lock_guard lock(mutex_);
  unreadable_.emplace(path, why_not_a_file(kind));
}

std::map<std::string, Message> FileSystem::unreadable() const {
  const std::lock_guard lock(mutex_);
  return unreadable_;
}

}  // namespace gpuready
