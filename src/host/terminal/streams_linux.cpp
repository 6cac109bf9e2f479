#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/format.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/files/file_system.hpp"
#include "host/process/child_linux.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

using native::Descriptor;

[[noreturn]] void fail(const char* verb, const std::string& path) {
  const std::string reason = native::last_error();
  throw Error(strf("cannot {} {}: {}", verb, path, reason));
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

/// The reading and the writing end. Where `shown_on` is a terminal the child gets one too, so that it keeps its
/// colours and progress bars and does not hold its output back.
std::array<int, 2> open_channel(int shown_on) {
  std::array<int, 2> ends{-1, -1};
  if (termios mode{}; tcgetattr(shown_on, &mode) == 0) {
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] >= 0 && unlockpt(ends[0]) == 0) ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC);
    mode.c_oflag &= ~OPOST;
    if (winsize size{}; ioctl(shown_on, TIOCGWINSZ, &size) == 0) ioctl(ends[1], TIOCSWINSZ, &size);
    if (tcsetattr(ends[1], TCSANOW, &mode) == 0) return ends;
    close(ends[0]);
  }
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("open", "a pipe");
  return ends;
}

std::atomic<pid_t> watched_child = 0;

/// The terminal sends Ctrl-C to the child itself. A signal from another process reaches it only through here.
void forward(int number, siginfo_t* origin, void* /*context*/) {
  if (watched_child > 0 && origin->si_code != SI_KERNEL) kill(watched_child, number);
}

void forward_signals_to(pid_t child) {
  watched_child = child;
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;  // as under nohup
    action = {};
    if (child > 0) {
      action.sa_sigaction = forward;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
    }
    sigaction(number, &action, nullptr);
  }
}

/// Returns how much was read.
std::size_t pass_on(std::array<pollfd, 2>& channels, int wait_ms,
                    const std::function<void(Stream, std::string_view)>& take) {
  std::size_t total = 0;
  if (poll(channels.data(), channels.size(), wait_ms) <= 0) return 0;
  std::array<char, 65536> buffer{};
  for (auto& channel : channels) {
    if (channel.revents == 0) continue;
    const auto got = read(channel.fd, buffer.data(), buffer.size());
    if (got <= 0) {
      channel.fd = -1;
      continue;
    }
    total += got;
    take(&channel == channels.data() ? Stream::output : Stream::error, {buffer.data(), static_cast<std::size_t>(got)});
  }
  return total;
}

/// As far as this user may. Access lists and security labels are extended attributes.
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

/// For a file with several names, which a new file would part. It is never empty in between.
bool overwrite(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), bytes) && ftruncate(file.get(), static_cast<off_t>(bytes.size())) == 0 &&
         fsync(file.get()) == 0;
}

}  // namespace

void read_stream(const std::string& path, const std::function<bool(std::string_view)>& take) {
  const std::string name = path == "-" ? "standard input" : path;
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("read", name);
  std::string buffer(128U << 10U, '\0');
  for (;;) {
    const auto got = read(file.get(), buffer.data(), buffer.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail("read", name);
    if (got == 0 || !take({buffer.data(), static_cast<std::size_t>(got)})) return;
  }
}

bool input_is_terminal() { return isatty(STDIN_FILENO) != 0; }

InputMark::InputMark() : offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

bool InputMark::rewind() const {
  if (offset_ >= 0) return lseek(STDIN_FILENO, offset_, SEEK_SET) >= 0;
  struct stat input {};
  return fstat(STDIN_FILENO, &input) != 0 || !S_ISFIFO(input.st_mode);
}

void write_file(const std::string& path, std::string_view bytes) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  const FileSystem files;
  // A device, a pipe and a link that leads nowhere yet are written through: there is nothing to lose.
  if (exists ? !S_ISREG(old.st_mode) : files.link_target(files.absolute(path)).has_value()) {
    const Descriptor special(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!special || !write_all(special.get(), bytes)) fail("write", path);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail("write", path);
  const std::string target = files.real_path(files.absolute(path)).value_or(path);
  const std::string draft = strf("{}.{}.part", target, getpid());
  unlink(draft.c_str());  // a process with the same number may have been killed at this point
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0777U : 0666U));
  if (!file) fail("write", path);
  if (exists) copy_attributes(target, old, file.get());
  const bool drafted = write_all(file.get(), bytes) && fsync(file.get()) == 0;
  if (drafted && (exists && old.st_nlink > 1 ? overwrite(target, bytes) && unlink(draft.c_str()) == 0
                                             : rename(draft.c_str(), target.c_str()) == 0))
    return;
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  fail("write", path);
}

std::optional<int> run_watched(const Strings& command, const std::function<void(Stream, std::string_view)>& take) {
  const auto output = open_channel(STDOUT_FILENO);
  const auto errors = open_channel(STDERR_FILENO);
  const std::array<Descriptor, 2> readers{Descriptor(output[0]), Descriptor(errors[0])};
  Strings owned = command;
  const std::vector<char*> arguments = native::pointers_to(owned);
  setenv("PYTHONUNBUFFERED", "1", 0);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors[1], STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(output[1]);
  close(errors[1]);
  if (failure == ENOENT) return std::nullopt;
  errno = failure;
  if (failure != 0) fail("run", command.front());

  forward_signals_to(child);
  std::array<pollfd, 2> channels{{{output[0], POLLIN, 0}, {errors[0], POLLIN, 0}}};
  int status = 0;
  // The child's end decides, not the pipes': a daemon that it started may keep them open.
  while (waitpid(child, &status, channels[0].fd < 0 && channels[1].fd < 0 ? 0 : WNOHANG) == 0)
    pass_on(channels, 50, take);
  forward_signals_to(0);
  constexpr int most_reads = 64;
  for (int i = 0; i < most_reads && pass_on(channels, 0, take) > 0;) ++i;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace gpuready
