#include "host/windows/api_windows.hpp"

#include <objbase.h>
#include <process.h>
#include <shellapi.h>

#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/directories.hpp"
#include "host/files/native_files.hpp"
#include "host/process/interrupts.hpp"
#include "host/process/process.hpp"
#include "host/process/task.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

/// Returns the command line that CommandLineToArgvW turns back into `command`.
std::wstring command_line(Strings command) {
  for (auto& argument : command) {
    if (!argument.empty() && argument.find_first_of(" \t\n\"") == std::string::npos) continue;
    std::string quoted = "\"";
    std::size_t backslashes = 0;
    for (const char c : argument) {
      if (c == '"') quoted.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      quoted.push_back(c);
    }
    argument = quoted.append(backslashes, '\\') + '"';
  }
  return native::widen(join(command, " "));
}

/// Returns the program's path, or an empty one. Only the user's own command is also looked for where CreateProcess
/// looks before PATH, since that includes the working directory.
std::string find_program(const Environment& environment, const std::string& name, ChildIo io) {
  const std::string plain = native::portable_path(name);
  const std::string system32 = system32_directory(environment);
  Strings directories;
  if (io == ChildIo::stream)
    directories = {parent_path(own_program()), environment.directory(), system32, parent_path(system32)};
  append(directories, environment.program_directories());
  for (const auto& directory : contains(plain, "/") ? Strings{environment.directory()} : directories) {
    for (const auto& file : {plain, plain + ".exe"}) {
      std::string path = join_path(directory, file);
      if (contains(file_name(file), ".") && native::status(path).kind == native::Kind::file) return path;
    }
  }
  return "";
}

/// A pipe whose writing end a child inherits.
class Pipe {
 public:
  Pipe() {
    SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
    if (CreatePipe(&reader_, &writer_, &inherited, 65536) != 0) SetHandleInformation(reader_, HANDLE_FLAG_INHERIT, 0);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    CloseHandle(reader_);
    CloseHandle(writer_);
  }

  /// Null if the pipe could not be made.
  [[nodiscard]] HANDLE writer() const { return writer_; }
  /// Passes on what has been written so far, without waiting. Returns whether there was anything.
  bool read(Stream stream, const ProcessOptions& options) const {
    DWORD count = 0;
    if (PeekNamedPipe(reader_, nullptr, 0, nullptr, &count, nullptr) == 0 || count == 0) return false;
    std::string bytes(count, '\0');
    if (ReadFile(reader_, bytes.data(), count, &count, nullptr) == 0) return false;
    options.on_output(stream, {bytes.data(), count});
    return true;
  }

 private:
  HANDLE reader_ = nullptr;
  HANDLE writer_ = nullptr;
};

/// Starts the child suspended. Returns null handles if it cannot, and GetLastError() says why.
PROCESS_INFORMATION start_child(const Environment& environment, const std::string& program, const Strings& command,
                                ChildIo io, STARTUPINFOW startup) {
  const std::wstring path = native::widen(replace_all(program, "/", "\\"));
  const std::wstring directory = native::widen(replace_all(environment.directory(), "/", "\\"));
  std::wstring line = command_line(command);
  std::wstring variables = native::widen(join(environment.entries(), {"\0", 1})) + L'\0';
  const DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | (io == ChildIo::capture ? CREATE_NO_WINDOW : 0);
  PROCESS_INFORMATION started{};
  // Under load, Wine now and then loses a child before any of its code has run, so that is tried again.
  for (int tries = 0; tries < 3; ++tries) {
    if (CreateProcessW(path.c_str(), line.data(), nullptr, nullptr, TRUE, flags, variables.data(),
                       directory.empty() ? L"C:\\" : directory.c_str(), &startup, &started) != 0)
      return started;
    if (GetLastError() != ERROR_INTERNAL_ERROR) break;
  }
  return {};
}

ProcessResult result_of(HANDLE child) {
  DWORD status = 0;
  GetExitCodeProcess(child, &status);
  if (status >> 28U != 0xC) return {ProcessResult::End::exited, static_cast<int>(status)};
  return {ProcessResult::End::crashed, static_cast<int>(status), msg::exception(strf("{:#x}", status))};
}

BOOL WINAPI ignore_console_event(DWORD /*event*/) { return TRUE; }

unsigned WINAPI run_owned(void* work) {
  (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(work)))();
  return 0;
}

}  // namespace

ProcessResult native::launch(const Environment& environment, const Strings& command, const ProcessOptions& options,
                             const std::function<bool()>& out_of_time) {
  const bool detached = options.io == ChildIo::capture;
  const bool streamed = options.io == ChildIo::stream;
  // cmd.exe reads a batch file's arguments as commands, whatever their quotes.
  if (streamed && matches_any({"*.bat", "*.cmd"}, trim(lower(command.at(0)), ". ")))
    return {.reason = msg::batch_file()};
  const std::string program = find_program(environment, command.at(0), options.io);
  if (program.empty()) return {.reason = error_text(ERROR_FILE_NOT_FOUND), .not_found = true};

  const Pipe output;
  const Pipe errors;
  if (output.writer() == nullptr || errors.writer() == nullptr) return {.reason = last_error()};
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const Handle nothing(CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited,
                                   OPEN_EXISTING, 0, nullptr));
  if (detached) SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);  // inherited: a crash opens no dialog
  const PROCESS_INFORMATION started =
      start_child(environment, program, command, options.io,
                  {.cb = sizeof(STARTUPINFOW),
                   .dwFlags = STARTF_USESTDHANDLES,
                   .hStdInput = detached ? nothing.get() : GetStdHandle(STD_INPUT_HANDLE),
                   .hStdOutput = options.io == ChildIo::inherit ? GetStdHandle(STD_ERROR_HANDLE) : output.writer(),
                   .hStdError = detached || streamed ? errors.writer() : GetStdHandle(STD_ERROR_HANDLE)});
  if (started.hProcess == nullptr) return {.reason = last_error()};
  const Handle child(started.hProcess);
  const Handle thread(started.hThread);

  // Closing the job ends the child and its children, also when gpuready itself is killed. A child on the terminal gets
  // none: wsl.exe and installers start programs that must go on.
  const Handle job(detached && !options.outlives ? CreateJobObjectW(nullptr, nullptr) : nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{
      .BasicLimitInformation = {.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE}};
  if (job && SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits) != 0)
    AssignProcessToJobObject(job.get(), child.get());
  // A streamed child gets Ctrl-C from the console, and this process stays to explain what it printed.
  std::shared_ptr<void> staying;
  if (streamed && SetConsoleCtrlHandler(ignore_console_event, TRUE) != 0)
    staying = {nullptr, [](void*) { SetConsoleCtrlHandler(ignore_console_event, FALSE); }};
  ResumeThread(thread.get());

  const auto read_pipes = [&] {
    const bool printed = output.read(Stream::output, options);
    return errors.read(Stream::error, options) || printed;
  };
  while (WaitForSingleObject(child.get(), read_pipes() ? 0 : 5) == WAIT_TIMEOUT) {
    if (!out_of_time()) continue;
    TerminateProcess(child.get(), 1);
    return {ProcessResult::End::timed_out};
  }
  read_pipes();
  return result_of(child.get());
}

ProcessResult run_elevated(const Strings& command) {
  const std::wstring program = native::widen(to_windows_path(command.at(0)));
  const std::wstring arguments = command_line({command.begin() + 1, command.end()});
  SHELLEXECUTEINFOW request{.cbSize = sizeof request,
                            .fMask = SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC,
                            .lpVerb = L"runas",
                            .lpFile = program.c_str(),
                            .lpParameters = arguments.c_str(),
                            .nShow = SW_SHOWNORMAL};
  // The shell may hand the call to a COM object. This process keeps COM until it ends.
  static_cast<void>(CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE));
  if (ShellExecuteExW(&request) == 0 || request.hProcess == nullptr) return {.reason = native::last_error()};
  const native::Handle child(request.hProcess);
  WaitForSingleObject(child.get(), INFINITE);
  return result_of(child.get());
}

// With no routine, the setting is inherited by children too.
IgnoreInterrupts::IgnoreInterrupts() : earlier_(nullptr) {
  SetConsoleCtrlHandler(ignore_console_event, TRUE);
  SetConsoleCtrlHandler(nullptr, TRUE);
}

IgnoreInterrupts::~IgnoreInterrupts() {
  SetConsoleCtrlHandler(nullptr, FALSE);
  SetConsoleCtrlHandler(ignore_console_event, FALSE);
}

// Not std::thread: once one has been detached, MinGW's library can start a later thread on work already done and freed.
void run_detached(const std::function<void()>& work) {
  auto* owned = new std::function<void()>(work);
  const auto thread = _beginthreadex(nullptr, 0, run_owned, owned, 0, nullptr);
  if (thread == 0) return static_cast<void>(run_owned(owned));
  CloseHandle(reinterpret_cast<HANDLE>(thread));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace gpuready
