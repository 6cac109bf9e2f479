#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "host/files/descriptor_linux.hpp"
#include "host/process/child_linux.hpp"
#include "host/process/process.hpp"

namespace gpuready {
namespace {

using End = ProcessResult::End;

/// Runs between fork and exec, so it may only make system calls.
[[noreturn]] void become(char* const* arguments, char* const* variables, int output, int errors) {
  setsid();                          // without a terminal it can neither prompt nor be stopped for trying to
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // its own group gets no Ctrl-C
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(output, STDOUT_FILENO);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(errors, STDERR_FILENO);
  execve(arguments[0], arguments, variables);
  _exit(127);
}

/// Waits briefly for output. False at its end.
bool collect(int pipe, std::string& output, int wait_ms) {
  pollfd watched{pipe, POLLIN, 0};
  if (poll(&watched, 1, wait_ms) <= 0) return wait_ms > 0;
  std::array<char, 65536> buffer{};
  const auto got = read(pipe, buffer.data(), buffer.size());
  if (got > 0 && output.size() < ProcessResult::output_limit) output.append(buffer.data(), got);
  return got > 0;
}

}  // namespace

ProcessResult run_process(const Strings& command, std::chrono::milliseconds limit, const Strings& variables) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::array<int, 2> ends{};
  if (access(command.at(0).c_str(), X_OK) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
    return {.reason = native::last_error()};
  }
  const native::Descriptor reader(ends[0]);
  native::Descriptor writer(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {.reason = native::last_error()};
  const native::Descriptor error_reader(ends[0]);
  native::Descriptor error_writer(ends[1]);
  Strings owned = command;
  Strings entries = environment_with(variables);
  const std::vector<char*> arguments = native::pointers_to(owned);
  const std::vector<char*> environment = native::pointers_to(entries);

  const pid_t child = fork();
  if (child < 0) return {.reason = native::last_error()};
  if (child == 0) become(arguments.data(), environment.data(), writer.get(), error_writer.get());
  writer.close();
  error_writer.close();

  ProcessResult result;
  int status = 0;
  // The child's end decides, not the pipe's: a daemon that it started may keep the pipe open.
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= deadline || interrupt_was_caught()) {
      kill(-child, SIGKILL);
      kill(child, SIGKILL);
      result.end = End::timed_out;
      return result;
    }
    const bool complained = collect(error_reader.get(), result.errors, 0);
    if (!collect(reader.get(), result.output, complained ? 0 : 10) && !complained) usleep(500);
  }
  collect(reader.get(), result.output, 0);
  collect(error_reader.get(), result.errors, 0);
  native::describe_end(status, result);
  return result;
}

}  // namespace gpuready
