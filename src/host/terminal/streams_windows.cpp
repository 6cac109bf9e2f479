#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/api_windows.hpp"

namespace gpuready {
namespace {

using native::Handle;

[[noreturn]] void fail(const char* verb, const std::string& path) {
  const std::string reason = native::last_error();
  throw Error(strf("cannot {} {}: {}", verb, path, reason));
}

std::wstring full_name(const std::string& path) { return native::long_path(FileSystem().absolute(path)); }

/// The child gets Ctrl-C from the console, and this process stays to explain what it printed.
BOOL WINAPI stay(DWORD /*event*/) { return TRUE; }

}  // namespace

void read_stream(const std::string& path, const std::function<bool(std::string_view)>& take) {
  const Handle file(path == "-" ? nullptr
                                : CreateFileW(full_name(path).c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                              nullptr, OPEN_EXISTING, FILE_FLAG_SEQUENTIAL_SCAN, nullptr));
  if (path != "-" && !file) fail("read", path);
  std::string buffer(128U << 10U, '\0');
  for (;;) {
    DWORD got = 0;
    if (ReadFile(file ? file.get() : GetStdHandle(STD_INPUT_HANDLE), buffer.data(), buffer.size(), &got, nullptr) ==
            0 &&
        GetLastError() != ERROR_BROKEN_PIPE)
      fail("read", path == "-" ? "standard input" : path);
    if (got == 0 || !take({buffer.data(), got})) return;
  }
}

bool input_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

InputMark::InputMark() {
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  if (LARGE_INTEGER now{}; GetFileType(input) == FILE_TYPE_DISK && SetFilePointerEx(input, {}, &now, FILE_CURRENT) != 0)
    offset_ = now.QuadPart;
}

bool InputMark::rewind() const {
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  if (offset_ < 0) return GetFileType(input) != FILE_TYPE_PIPE;
  return SetFilePointerEx(input, {.QuadPart = offset_}, nullptr, FILE_BEGIN) != 0;
}

void write_file(const std::string& path, std::string_view bytes) {
  // A link stays one.
  const FileSystem files;
  const std::string target = files.real_path(files.absolute(path)).value_or(path);
  const std::wstring draft = full_name(strf("{}.{}.part", target, GetCurrentProcessId()));
  Handle file(CreateFileW(draft.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (!file) fail("write", path);
  DWORD written = 0;
  const bool whole =
      WriteFile(file.get(), bytes.data(), bytes.size(), &written, nullptr) != 0 && FlushFileBuffers(file.get()) != 0;
  file.close();
  if (whole && MoveFileExW(draft.c_str(), full_name(target).c_str(), MOVEFILE_REPLACE_EXISTING) != 0) return;
  const DWORD reason = GetLastError();
  DeleteFileW(draft.c_str());
  SetLastError(reason);
  fail("write", path);
}

std::optional<int> run_watched(const Strings& command, const std::function<void(Stream, std::string_view)>& take) {
  const native::Pipe output;
  const native::Pipe errors;
  if (!Environment::current().get("PYTHONUNBUFFERED")) SetEnvironmentVariableW(L"PYTHONUNBUFFERED", L"1");
  // cmd.exe reads a batch file's arguments as commands, whatever their quotes.
  if (matches_any({"*.bat", "*.cmd"}, trim(lower(command.front()), ". ")))
    throw Error(strf("{} is a batch file: put cmd /c before it", command.front()));
  std::wstring line = native::command_line(command);
  STARTUPINFOW startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                       .hStdOutput = output.writer(),
                       .hStdError = errors.writer()};
  PROCESS_INFORMATION started{};
  if (native::create_process(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &started) ==
      0) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND) return std::nullopt;
    fail("run", command.front());
  }
  const Handle child(started.hProcess);
  const Handle thread(started.hThread);
  SetConsoleCtrlHandler(stay, TRUE);
  const auto pass_on = [&] {
    const std::array<std::string, 2> texts{output.waiting(), errors.waiting()};
    if (!texts[0].empty()) take(Stream::output, texts[0]);
    if (!texts[1].empty()) take(Stream::error, texts[1]);
    return !texts[0].empty() || !texts[1].empty();
  };
  while (WaitForSingleObject(child.get(), pass_on() ? 0 : 5) == WAIT_TIMEOUT) {
  }
  pass_on();
  SetConsoleCtrlHandler(stay, FALSE);
  DWORD status = 0;
  GetExitCodeProcess(child.get(), &status);
  return static_cast<int>(status);
}

}  // namespace gpuready
