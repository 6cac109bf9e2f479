#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <tuple>

#include "base/format.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

using native::Descriptor;
using native::write_all;

/// Gives `file` the owner, mode and attributes of `path`, as far as this user may. Access lists and security labels are
/// extended attributes.
void copy_attributes(const std::string& path, const struct stat& old, int file) {
  std::ignore = fchown(file, old.st_uid, old.st_gid);
  fchmod(file, old.st_mode & 07777U);
  std::string names(64U << 10U, '\0');
  std::string value(64U << 10U, '\0');
  names.resize(std::max<ssize_t>(listxattr(path.c_str(), names.data(), names.size()), 0));
  for (const auto& name : words(names, std::string(1, '\0'))) {
    const auto size = getxattr(path.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(file, name.c_str(), value.data(), size, 0);
  }
}

/// Writes in place, for a file with hard links that a new file would break. It is never empty in between.
bool overwrite(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), bytes) && ftruncate(file.get(), static_cast<off_t>(bytes.size())) == 0 &&
         fsync(file.get()) == 0;
}

}  // namespace

void read_stream(const Environment& environment, const std::string& typed,
                 const std::function<bool(std::string_view)>& take) {
  const auto failure = [&] {
    const Message reason = native::last_error();
    return typed == "-" ? FileError(msg::cannot_read_input(reason), reason)
                        : FileError(msg::cannot_read, typed, reason);
  };
  const Descriptor file(typed == "-" ? dup(STDIN_FILENO)
                                     : open(native::c_path(environment.absolute(typed)), O_RDONLY | O_CLOEXEC));
  if (!file) throw failure();
  std::string buffer(128U << 10U, '\0');
  for (;;) {
    const auto got = read(file.get(), buffer.data(), buffer.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw failure();
    if (got == 0 || !take({buffer.data(), static_cast<std::size_t>(got)})) return;
  }
}

bool input_is_terminal() { return isatty(STDIN_FILENO) != 0; }

std::string read_line() {
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) line.push_back(c);
  return line;
}

bool has_own_window() { return false; }

InputMark::InputMark() : offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

bool InputMark::rewind() const {
  if (offset_ >= 0) return lseek(STDIN_FILENO, offset_, SEEK_SET) >= 0;
  struct stat input {};
  return fstat(STDIN_FILENO, &input) != 0 || !S_ISFIFO(input.st_mode);
}

void write_file(const std::string& path, std::string_view bytes) {
  if (!native::is_absolute_here(path)) throw FileError(msg::cannot_write, path, msg::relative_path());
  const auto failure = [&] { return FileError(msg::cannot_write, path, native::last_error()); };
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  const FileSystem files;
  // A device, a pipe and a link that leads nowhere yet are written through: there is nothing to lose.
  if (exists ? !S_ISREG(old.st_mode) : files.link_target(path).has_value()) {
    const Descriptor special(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!special || !write_all(special.get(), bytes)) throw failure();
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) throw failure();
  const std::string target = files.real_path(path).value_or(path);
  const std::string draft = strf("{}.{}.part", target, getpid());
  unlink(draft.c_str());  // a process with the same number may have been killed at this point
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0777U : 0666U));
  if (!file) throw failure();
  if (exists) copy_attributes(target, old, file.get());
  const bool drafted = write_all(file.get(), bytes) && fsync(file.get()) == 0;
  if (drafted && (exists && old.st_nlink > 1 ? overwrite(target, bytes) && unlink(draft.c_str()) == 0
                                             : rename(draft.c_str(), target.c_str()) == 0))
    return;
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  throw failure();
}

}  // namespace gpuready
