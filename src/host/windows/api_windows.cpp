#include "host/windows/api_windows.hpp"

#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuready::native {

namespace {

/// The form that CommandLineToArgvW turns back into `argument`.
std::string quote(std::string_view argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\"") == std::string_view::npos) return std::string(argument);
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted.push_back(c);
  }
  return quoted.append(backslashes, '\\') + '"';
}

}  // namespace

std::wstring long_path(const std::string& path) {
  const std::wstring wide = widen(path);
  std::wstring full(GetFullPathNameW(wide.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(wide.c_str(), full.size(), full.data(), nullptr));
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::wstring command_line(const Strings& command) {
  Strings quoted;
  for (const auto& argument : command) quoted.push_back(quote(argument));
  return widen(join(quoted, " "));
}

std::wstring environment_block(const Strings& entries) {
  std::wstring block;
  for (const auto& entry : entries) block.append(widen(entry)).push_back(L'\0');
  return block;
}

Pipe::Pipe() {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  if (CreatePipe(&reader_, &writer_, &inherited, capacity) == 0) throw Error("cannot open a pipe: " + last_error());
  SetHandleInformation(reader_, HANDLE_FLAG_INHERIT, 0);
}

Pipe::~Pipe() {
  CloseHandle(reader_);
  CloseHandle(writer_);
}

std::string Pipe::waiting() const {
  DWORD count = 0;
  if (PeekNamedPipe(reader_, nullptr, 0, nullptr, &count, nullptr) == 0 || count == 0) return "";
  std::string bytes(count, '\0');
  return ReadFile(reader_, bytes.data(), count, &count, nullptr) == 0 ? "" : bytes.substr(0, count);
}

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), bytes.data(),
                                   static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::string last_error() {
  const DWORD code = GetLastError();
  std::array<wchar_t, 512> buffer{};
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                                      buffer.data(), buffer.size(), nullptr);
  return strf("{} (error {})", trim(narrow({buffer.data(), length}), " .\r\n"), code);
}

}  // namespace gpuready::native
