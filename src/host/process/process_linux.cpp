#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>
#include <tuple>

#include "base/path.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/files/native_files.hpp"
#include "host/process/interrupts.hpp"
#include "host/process/process.hpp"
#include "host/process/task.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

/// What a child writes to and this process reads from.
struct Channel {
  explicit Channel(std::array<int, 2> ends) : reader(ends[0]), writer(ends[1]) {}
  native::Descriptor reader;
  native::Descriptor writer;
};

std::array<int, 2> open_pipe(int flags = 0) {
  std::array<int, 2> ends{-1, -1};
  std::ignore = pipe2(ends.data(), O_CLOEXEC | flags);
  return ends;
}

/// Opens a pipe. But a streamed child whose output is shown on a terminal gets a terminal too, so that it keeps its
/// colours and progress bars and does not hold its output back.
std::array<int, 2> open_channel(ChildIo io, int shown_on) {
  termios mode{};
  if (io != ChildIo::stream || tcgetattr(shown_on, &mode) != 0) return open_pipe();
  std::array<int, 2> ends{posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), -1};
  if (ends[0] >= 0 && unlockpt(ends[0]) == 0) ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC);
  mode.c_oflag &= ~OPOST;
  if (winsize size{}; ioctl(shown_on, TIOCGWINSZ, &size) == 0) ioctl(ends[1], TIOCSWINSZ, &size);
  if (tcsetattr(ends[1], TCSANOW, &mode) == 0) return ends;
  close(ends[0]);
  return open_pipe();
}

/// While it lives, signals that would end this process go to `child`.
class ForwardSignals {
 public:
  explicit ForwardSignals(pid_t child) {
    target = child;
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    // The terminal sends Ctrl-C to the child itself.
    action.sa_sigaction = [](int number, siginfo_t* origin, void*) {
      if (origin->si_code != SI_KERNEL) kill(target, number);
    };
    for (auto& [number, earlier] : earlier_) {
      sigaction(number, nullptr, &earlier);
      if (earlier.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // nohup has one ignored
    }
  }
  ForwardSignals(const ForwardSignals&) = delete;
  ForwardSignals& operator=(const ForwardSignals&) = delete;
  ~ForwardSignals() {
    for (const auto& [number, earlier] : earlier_) sigaction(number, &earlier, nullptr);
  }

 private:
  static inline std::atomic<pid_t> target = 0;
  std::map<int, struct sigaction> earlier_{{SIGINT, {}}, {SIGQUIT, {}}, {SIGTERM, {}}, {SIGHUP, {}}};
};

/// Returns the file that execvp() would run. If there is none, the result makes execve() fail as execvp() would.
std::string find_program(const Environment& environment, const std::string& name) {
  if (contains(name, "/") || name.empty()) return name;
  std::string unusable;
  for (const auto& directory : (environment.get("PATH") ? environment : Environment()).program_directories()) {
    std::string path = join_path(directory, name);
    const native::Kind kind = native::status(path).kind;
    if (kind == native::Kind::file && access(path.c_str(), X_OK) == 0) return path;
    if (kind != native::Kind::missing) unusable = path;
  }
  return unusable;
}

/// Returns an array for execve(), which points into `texts`.
std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Runs between fork and exec, so it may only make system calls.
void connect_child(const ProcessOptions& options, int output, int errors) {
  // Or it would go on writing while the next run works on the same files.
  if (!options.outlives && options.io != ChildIo::stream) prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(options.io == ChildIo::inherit ? STDERR_FILENO : output, STDOUT_FILENO);
  if (options.io == ChildIo::capture || options.io == ChildIo::stream) dup2(errors, STDERR_FILENO);
  if (options.io != ChildIo::capture) return;
  setsid();  // without a terminal it can neither prompt nor be stopped for trying to
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(open("/dev/null", O_RDWR | O_CLOEXEC), STDIN_FILENO);
}

/// Returns the child's id, or -1. If it cannot run the program, it writes its errno to `failures`.
pid_t start_child(const Environment& environment, Strings command, const ProcessOptions& options, int output,
                  int errors, int failures) {
  const std::string program = find_program(environment, command.at(0));
  Strings entries = environment.entries();
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(entries);
  // After sudo -u, a process can be in a directory that it could not enter. Its child may stay there.
  std::error_code ignored;
  const bool stays = environment.directory() == std::filesystem::current_path(ignored).native();
  const char* directory = environment.directory().empty() ? "/" : environment.directory().c_str();
  if (const pid_t child = fork(); child != 0) return child;
  connect_child(options, output, errors);
  if (stays || chdir(directory) == 0) execve(program.c_str(), arguments.data(), variables.data());
  std::ignore = write(failures, &errno, sizeof(int));
  _exit(127);
}

/// Passes on what the channels hold, waiting for it at most `wait_ms`. Returns whether anything was read.
bool read_channels(std::array<pollfd, 2>& channels, int wait_ms, const ProcessOptions& options) {
  if (poll(channels.data(), channels.size(), wait_ms) <= 0) return false;
  bool any = false;
  std::array<char, 65536> buffer{};
  for (auto& channel : channels) {
    if (channel.revents == 0) continue;
    const auto got = read(channel.fd, buffer.data(), buffer.size());
    if (got <= 0) channel.fd = -1;
    if (got <= 0) continue;
    any = true;
    options.on_output(&channel == channels.data() ? Stream::output : Stream::error,
                      std::string_view(buffer.data(), got));
  }
  return any;
}

}  // namespace

ProcessResult native::launch(const Environment& environment, const Strings& command, const ProcessOptions& options,
                             const std::function<bool()>& out_of_time) {
  using End = ProcessResult::End;
  std::signal(SIGCHLD, SIG_DFL);  // If our caller has it ignored, a child leaves no status, and would seem to succeed.
  Channel output(open_channel(options.io, STDOUT_FILENO));
  Channel errors(open_channel(options.io, STDERR_FILENO));
  // It is read only after the child's end, since exec itself can hang on a dead mount.
  const Channel failures(open_pipe(O_NONBLOCK));
  if (!output.reader || !errors.reader || !failures.reader) return {.reason = last_error()};
  const pid_t child =
      start_child(environment, command, options, output.writer.get(), errors.writer.get(), failures.writer.get());
  if (child < 0) return {.reason = last_error()};
  output.writer.close();
  errors.writer.close();
  std::optional<ForwardSignals> forwarding;
  if (options.io == ChildIo::stream) forwarding.emplace(child);

  std::array<pollfd, 2> channels{{{output.reader.get(), POLLIN, 0}, {errors.reader.get(), POLLIN, 0}}};
  const auto closed = [&] { return channels[0].fd < 0 && channels[1].fd < 0; };
  int status = 0;
  // The child's end decides, not the pipes': a daemon that it started may keep them open.
  while (waitpid(child, &status, closed() && !options.time_limit ? 0 : WNOHANG) == 0) {
    if (out_of_time()) {
      kill(-child, SIGKILL);
      kill(child, SIGKILL);
      return {.end = End::timed_out};
    }
    if (closed()) usleep(500);
    read_channels(channels, closed() ? 0 : 10, options);
  }
  forwarding.reset();
  for (int reads_left = 64; reads_left > 0 && read_channels(channels, 0, options);) --reads_left;

  if (int code = 0; read(failures.reader.get(), &code, sizeof code) > 0)
    return {.reason = verbatim(std::generic_category().message(code)), .not_found = code == ENOENT};
  if (!WIFSIGNALED(status)) return {.end = End::exited, .status = WEXITSTATUS(status)};
  const int number = WTERMSIG(status);
  return {.end = End::crashed, .reason = msg::signal({.name = strsignal(number), .number = number}), .signal = number};
}

ProcessResult run_elevated(const Strings& /*command*/) { return {.reason = msg::not_windows()}; }

IgnoreInterrupts::IgnoreInterrupts() : earlier_(std::signal(SIGINT, SIG_IGN)) {}

IgnoreInterrupts::~IgnoreInterrupts() { std::signal(SIGINT, earlier_); }

void run_detached(const std::function<void()>& work) try {
  std::thread(work).detach();
} catch (const std::system_error&) {
  work();
}

}  // namespace gpuready
