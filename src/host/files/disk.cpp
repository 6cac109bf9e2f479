#include "host/files/disk.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "host/files/native_files.hpp"

#ifdef _WIN32
#include "host/windows/api_windows.hpp"
#endif

namespace gpuready::disk {
namespace {

namespace files = std::filesystem;

#ifdef _WIN32
files::path path_of(const std::string& path) { return native::widen(path); }
std::FILE* create(const std::string& path) { return _wfopen(native::long_path(path).c_str(), L"wb"); }
bool is_real_directory(const std::string& path) {
  const DWORD attributes = GetFileAttributesW(native::long_path(path).c_str());
  return (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) == FILE_ATTRIBUTE_DIRECTORY;
}
#else
files::path path_of(const std::string& path) { return path; }
std::FILE* create(const std::string& path) { return std::fopen(path.c_str(), "wbxe"); }
bool is_real_directory(const std::string& path) { return native::status(path, false).kind == native::Kind::directory; }
#endif

/// Calls `work` with an error code, which it may set.
template <typename Work>
void attempt(const char* verb, const std::string& path, Work work) {
  std::error_code error;
  work(error);
  if (error) throw Error(strf("cannot {} {}: {}", verb, path, error.message()));
}

[[noreturn]] void cannot_write(const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(strf("cannot write {}: {}", path, reason));
}

/// `path` and its parents, as far as they are missing; outermost first.
Strings missing_parts(std::string path) {
  Strings missing;
  for (; native::status(path, true).kind == native::Kind::missing && path != parent_path(path);
       path = parent_path(path))
    missing.insert(missing.begin(), path);
  return missing;
}

}  // namespace

std::optional<std::uint64_t> free_space(const std::string& path) {
  const Strings missing = missing_parts(path);
  std::error_code error;
  const auto space = files::space(path_of(missing.empty() ? path : parent_path(missing.front())), error);
  return error || space.capacity == 0 ? std::nullopt : std::optional<std::uint64_t>(space.available);
}

Strings make_directories(const std::string& path) {
  Strings missing = missing_parts(path);
  for (const auto& directory : missing)
    attempt("make the folder", directory, [&](auto& error) { files::create_directory(path_of(directory), error); });
  return missing;
}

void make_private(const std::string& path) {
  attempt("protect", path, [&](auto& error) { files::permissions(path_of(path), files::perms::owner_all, error); });
}

void make_link(const std::string& target, const std::string& path) {
  attempt("make the link", path, [&](auto& error) { files::create_symlink(path_of(target), path_of(path), error); });
}

void copy_file(const std::string& from, const std::string& to) {
  attempt("write", to, [&](auto& error) { files::copy_file(path_of(from), path_of(to), error); });
}

void rename(const std::string& from, const std::string& to) {
  attempt("move", from, [&](auto& error) { files::rename(path_of(from), path_of(to), error); });
}

void copy_with_time(const std::string& from, const std::string& to) {
  disk::copy_file(from, to);
  attempt("write", to, [&](auto& error) {
    const auto time = files::last_write_time(path_of(from), error);
    if (!error) files::last_write_time(path_of(to), time, error);
  });
}

void link_or_copy(const std::string& from, const std::string& to) {
  std::error_code error;
  files::create_hard_link(path_of(from), path_of(to), error);
  if (error) copy_with_time(from, to);
}

void move(const std::string& from, const std::string& to) {
  std::error_code error;
  files::rename(path_of(from), path_of(to), error);
  if (!error) return;
  if (error != std::errc::cross_device_link) throw Error(strf("cannot move {}: {}", from, error.message()));
  const std::string draft = to + ".part";
  const auto target = native::link_target(from);
  disk::remove(draft);
  target ? make_link(*target, draft) : copy_with_time(from, draft);
  disk::rename(draft, to);
  disk::remove(from);
}

bool remove(const std::string& path) {
  if (is_real_directory(path) && !native::list(path).value_or(Strings()).empty()) return false;
  attempt("remove", path, [&](auto& error) { files::remove(path_of(path), error); });
  return true;
}

void remove_tree(const std::string& path) {
  Strings entries = walk(path);
  std::reverse(entries.begin(), entries.end());
  for (const auto& entry : entries) disk::remove(join_path(path, entry));
  disk::remove(path);
}

Strings walk(const std::string& directory) {
  Strings entries;
  const auto add_from = [&](const std::string& inner) {
    const std::string path = inner.empty() ? directory : join_path(directory, inner);
    if (!is_real_directory(path)) return;
    for (const auto& name : native::list(path).value_or(Strings())) entries.push_back(join_path(inner, name));
  };
  add_from("");
  for (std::size_t next = 0; next < entries.size();) add_from(std::string(entries[next++]));
  return entries;
}

std::string stamp(const std::string& path) {
  const native::Status status = native::status(path, false);
  if (status.kind != native::Kind::file) return native::link_target(path).value_or("");
  std::error_code ignored;
  return strf("{} {}", status.size, files::last_write_time(path_of(path), ignored).time_since_epoch().count());
}

void enter(const std::string& directory) {
  attempt("enter", directory, [&](auto& error) { files::current_path(path_of(directory), error); });
}

Output::Output(std::string path, bool executable) : path_(std::move(path)), file_(create(path_), std::fclose) {
  if (!file_) cannot_write(path_);
  const auto bits = files::perms::owner_exec | files::perms::group_exec | files::perms::others_exec;
  if (executable)
    attempt("write", path_,
            [&](auto& error) { files::permissions(path_of(path_), bits, files::perm_options::add, error); });
}

void Output::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) cannot_write(path_);
}

void Output::close() {
  if (std::fclose(file_.release()) != 0) cannot_write(path_);
}

}  // namespace gpuready::disk
