#include "host/windows/api_windows.hpp"

#include <objbase.h>
#include <shellapi.h>

#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "host/process/attached.hpp"

namespace gpuready {
namespace {

ProcessResult ended(HANDLE child, std::string output = "") {
  DWORD status = 0;
  GetExitCodeProcess(child, &status);
  return {.end = ProcessResult::End::exited, .status = static_cast<int>(status), .output = std::move(output)};
}

BOOL WINAPI ignore_ctrl_c(DWORD /*event*/) { return TRUE; }

}  // namespace

// No job ends the child with gpuready: wsl.exe and installers start programs that must go on.
ProcessResult run_attached(const Strings& command, const Attachment& attachment) {
  const native::Pipe pipe;
  std::wstring line = native::command_line(command);
  std::wstring environment = native::environment_block(environment_with(attachment.variables));
  STARTUPINFOW startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                       .hStdOutput = attachment.captures ? pipe.writer() : GetStdHandle(STD_ERROR_HANDLE),
                       .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION started{};
  if (native::create_process(native::widen(command.at(0)).c_str(), line.data(), nullptr, nullptr, TRUE,
                             CREATE_UNICODE_ENVIRONMENT, environment.data(), nullptr, &startup, &started) == 0)
    return {.reason = native::last_error()};
  const native::Handle child(started.hProcess);
  const native::Handle thread(started.hThread);
  std::string output;
  while (WaitForSingleObject(child.get(), 10) == WAIT_TIMEOUT) output += pipe.waiting();
  return ended(child.get(), output + pipe.waiting());
}

ProcessResult run_elevated(const Strings& command) {
  const std::wstring program = native::widen(to_windows_path(command.at(0)));
  const std::wstring arguments = native::command_line({command.begin() + 1, command.end()});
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
  return ended(child.get());
}

bool has_own_window() {
  DWORD mode = 0;
  std::array<DWORD, 2> sharers{};
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0 &&
         GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode) != 0 &&
         GetConsoleProcessList(sharers.data(), sharers.size()) == 1;
}

std::string read_line() {
  std::array<wchar_t, 256> line{};
  DWORD count = 0;
  ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), line.data(), line.size(), &count, nullptr);
  return std::string(trim(native::narrow({line.data(), count}), "\r\n"));
}

// With no routine, the setting is inherited by children too.
Uninterrupted::Uninterrupted() {
  SetConsoleCtrlHandler(ignore_ctrl_c, TRUE);
  SetConsoleCtrlHandler(nullptr, TRUE);
}

Uninterrupted::~Uninterrupted() {
  SetConsoleCtrlHandler(nullptr, FALSE);
  SetConsoleCtrlHandler(ignore_ctrl_c, FALSE);
}

std::shared_ptr<void> try_lock(const std::string& path) {
  HANDLE opened = CreateFileW(native::long_path(path).c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                              FILE_ATTRIBUTE_NORMAL, nullptr);
  if (opened != INVALID_HANDLE_VALUE) return std::make_shared<native::Handle>(opened);
  if (GetLastError() == ERROR_SHARING_VIOLATION) return nullptr;
  const std::string reason = native::last_error();
  throw Error(strf("cannot write {}: {}", path, reason));
}

void wait_for_lock(const std::string& /*path*/) {}

void make_files_public() {}

bool is_own_alone(const std::string& /*path*/) { return true; }

}  // namespace gpuready
