#include "base/format.hpp"
#include "host/process/process.hpp"
#include "host/windows/api_windows.hpp"

namespace gpuready {
namespace {

using End = ProcessResult::End;

}  // namespace

ProcessResult run_process(const Strings& command, std::chrono::milliseconds limit, const Strings& variables) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const native::Pipe pipe;
  const native::Pipe error_pipe;
  const native::Handle nothing(CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                           &inherited, OPEN_EXISTING, 0, nullptr));

  // Closing the job ends the child and its children, also when gpuready itself is killed.
  const native::Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);  // inherited: a crash opens no dialog

  std::wstring line = native::command_line(command);
  std::wstring environment = native::environment_block(environment_with(variables));
  STARTUPINFOW startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = nothing.get(),
                       .hStdOutput = pipe.writer(),
                       .hStdError = error_pipe.writer()};
  PROCESS_INFORMATION started{};
  if (native::create_process(native::widen(command.at(0)).c_str(), line.data(), nullptr, nullptr, TRUE,
                             CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT,
                             variables.empty() ? nullptr : environment.data(), nullptr, &startup, &started) == 0) {
    return {.reason = native::last_error()};
  }
  const native::Handle child(started.hProcess);
  const native::Handle thread(started.hThread);
  AssignProcessToJobObject(job.get(), child.get());
  ResumeThread(thread.get());

  ProcessResult result;
  const auto collect = [&] {
    for (const auto& [from, text] : {std::pair(&pipe, &result.output), std::pair(&error_pipe, &result.errors)}) {
      const std::string bytes = from->waiting();
      if (text->size() < ProcessResult::output_limit) *text += bytes;
    }
  };
  while (WaitForSingleObject(child.get(), 5) == WAIT_TIMEOUT) {
    collect();
    if (std::chrono::steady_clock::now() < deadline && !interrupt_was_caught()) continue;
    TerminateProcess(child.get(), 1);
    result.end = End::timed_out;
    return result;
  }
  collect();
  DWORD status = 0;
  GetExitCodeProcess(child.get(), &status);
  const bool crashed = status >> 28U == 0xC;
  result.end = crashed ? End::crashed : End::exited;
  result.status = static_cast<int>(status);
  if (crashed) result.reason = strf("exception {:#x}", status);
  return result;
}

}  // namespace gpuready
