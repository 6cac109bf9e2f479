#pragma once

#include <sys/wait.h>

#include <cstring>
#include <vector>

#include "base/format.hpp"
#include "host/process/process.hpp"

// What every way of starting a child needs.
namespace gpuready::native {

/// For execve. They point into `texts`.
inline std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// From the status that waitpid gives.
inline void describe_end(int status, ProcessResult& result) {
  result.end = WIFSIGNALED(status) ? ProcessResult::End::crashed : ProcessResult::End::exited;
  if (WIFSIGNALED(status)) result.reason = strf("signal {}, {}", WTERMSIG(status), strsignal(WTERMSIG(status)));
  if (WIFEXITED(status)) result.status = WEXITSTATUS(status);
}

}  // namespace gpuready::native
