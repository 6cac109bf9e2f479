#include <array>

#include "base/format.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/api_windows.hpp"
#include "msg/host.hpp"

namespace gpuready {

void read_stream(const Environment& environment, const std::string& typed,
                 const std::function<bool(std::string_view)>& take) {
  const auto failure = [&] {
    const Message reason = native::last_error();
    return typed == "-" ? FileError(msg::cannot_read_input(reason), reason)
                        : FileError(msg::cannot_read, typed, reason);
  };
  const native::Handle file(typed == "-" ? nullptr
                                         : CreateFileW(native::long_path(environment.absolute(typed)).c_str(),
                                                       GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                                                       OPEN_EXISTING, FILE_FLAG_SEQUENTIAL_SCAN, nullptr));
  if (typed != "-" && !file) throw failure();
  HANDLE source = file ? file.get() : GetStdHandle(STD_INPUT_HANDLE);
  std::string buffer(128U << 10U, '\0');
  for (;;) {
    DWORD got = 0;
    if (ReadFile(source, buffer.data(), buffer.size(), &got, nullptr) == 0 && GetLastError() != ERROR_BROKEN_PIPE)
      throw failure();
    if (got == 0 || !take({buffer.data(), got})) return;
  }
}

bool input_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

std::string read_line() {
  std::array<wchar_t, 256> line{};
  DWORD count = 0;
  ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), line.data(), line.size(), &count, nullptr);
  return std::string(trim(native::narrow({line.data(), count}), "\r\n"));
}

bool has_own_window() {
  DWORD mode = 0;
  std::array<DWORD, 2> sharers{};
  return input_is_terminal() && GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode) != 0 &&
         GetConsoleProcessList(sharers.data(), sharers.size()) == 1;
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
  if (!native::is_absolute_here(path)) throw FileError(msg::cannot_write, path, msg::relative_path());
  const std::string target = FileSystem().real_path(path).value_or(path);
  const std::wstring draft = native::long_path(strf("{}.{}.part", target, GetCurrentProcessId()));
  native::Handle file(
      CreateFileW(draft.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (!file) throw FileError(msg::cannot_write, path, native::last_error());
  DWORD written = 0;
  const bool whole =
      WriteFile(file.get(), bytes.data(), bytes.size(), &written, nullptr) != 0 && FlushFileBuffers(file.get()) != 0;
  file.close();
  if (whole && MoveFileExW(draft.c_str(), native::long_path(target).c_str(), MOVEFILE_REPLACE_EXISTING) != 0) return;
  const DWORD reason = GetLastError();
  DeleteFileW(draft.c_str());
  throw FileError(msg::cannot_write, path, native::error_text(reason));
}

}  // namespace gpuready
