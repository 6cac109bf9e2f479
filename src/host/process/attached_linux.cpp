#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/format.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/process/attached.hpp"
#include "host/process/child_linux.hpp"
#include "host/system.hpp"

namespace gpuready {

ProcessResult run_attached(const Strings& command, const Attachment& attachment) {
  std::array<int, 2> ends{};
  if (access(command.at(0).c_str(), X_OK) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0)
    return {.reason = native::last_error()};
  const native::Descriptor reader(ends[0]);
  native::Descriptor writer(ends[1]);
  Strings owned = command;
  Strings entries = environment_with(attachment.variables);
  const std::vector<char*> arguments = native::pointers_to(owned);
  const std::vector<char*> environment = native::pointers_to(entries);
  const pid_t child = fork();
  if (child < 0) return {.reason = native::last_error()};
  if (child == 0) {
    // Or it would go on writing while the next run works on the same files.
    if (!attachment.outlives) prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(attachment.captures ? writer.get() : STDERR_FILENO, STDOUT_FILENO);
    execve(arguments[0], arguments.data(), environment.data());
    _exit(127);
  }
  writer.close();
  ProcessResult result;
  std::array<char, 65536> buffer{};
  for (ssize_t got = 0; (got = read(reader.get(), buffer.data(), buffer.size())) > 0;) {
    if (result.output.size() < ProcessResult::output_limit) result.output.append(buffer.data(), got);
  }
  int status = 0;
  waitpid(child, &status, 0);
  native::describe_end(status, result);
  return result;
}

ProcessResult run_elevated(const Strings& /*command*/) { return {.reason = "this is not Windows"}; }

bool has_own_window() { return false; }

std::string read_line() {
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) line.push_back(c);
  return line;
}

Uninterrupted::Uninterrupted() { std::signal(SIGINT, SIG_IGN); }

Uninterrupted::~Uninterrupted() { std::signal(SIGINT, SIG_DFL); }

std::shared_ptr<void> try_lock(const std::string& path) {
  auto file = std::make_shared<native::Descriptor>(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!*file) {
    const std::string reason = native::last_error();
    throw Error(strf("cannot write {}: {}", path, reason));
  }
  // Some network file systems have no locks, which is no reason to do nothing.
  return flock(file->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? nullptr : file;
}

void wait_for_lock(const std::string& path) {
  const native::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  for (int second = 0; file && second < 600; ++second) {
    struct flock holder {
      .l_type = F_WRLCK, .l_whence = SEEK_SET
    };
    if (fcntl(file.get(), F_GETLK, &holder) != 0 || holder.l_type == F_UNLCK) return;
    if (second == 0) write_to(Stream::error, strf("Waiting for process {}, which holds {}\n", holder.l_pid, path));
    sleep(1);
  }
}

void make_files_public() { umask(022); }

bool is_own_alone(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && info.st_uid == geteuid() && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace gpuready
