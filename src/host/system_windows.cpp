#include "host/windows/api_windows.hpp"

#include <shellapi.h>

#include "base/error.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

HANDLE handle_of(Stream stream) {
  return GetStdHandle(stream == Stream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

}  // namespace

// main()'s own arguments are in the legacy code page, which loses characters.
Strings program_arguments(int /*count*/, char** /*values*/) {
  int count = 0;
  wchar_t** values = CommandLineToArgvW(GetCommandLineW(), &count);
  Strings arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(native::narrow(values[i]));
  LocalFree(values);
  return arguments;
}

Environment Environment::of_process() {
  Strings entries;
  wchar_t* block = GetEnvironmentStringsW();
  for (const wchar_t* entry = block; entry != nullptr && *entry != 0; entry += wcslen(entry) + 1) {
    entries.push_back(native::narrow(entry));
  }
  FreeEnvironmentStringsW(block);
  std::wstring directory(GetCurrentDirectoryW(0, nullptr), L'\0');
  directory.resize(GetCurrentDirectoryW(directory.size(), directory.data()));
  return Environment({}, native::portable_path(native::narrow(directory))).with(entries);
}

std::string own_program() {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  return native::portable_path(native::narrow(path));
}

Strings processor_levels() { return {}; }

std::optional<std::string> kernel_ring_buffer() { return std::nullopt; }

DeviceAccess device_access(const std::string& /*path*/) { return {}; }

bool is_administrator() {
  HANDLE opened = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return false;
  const native::Handle token(opened);
  TOKEN_ELEVATION elevation{};
  DWORD size = 0;
  return GetTokenInformation(token.get(), TokenElevation, &elevation, sizeof elevation, &size) != 0 &&
         elevation.TokenIsElevated != 0;
}

std::optional<int> user_id() { return std::nullopt; }

Terminal terminal_of(const Environment& environment, Stream stream) {
  DWORD mode = 0;
  if (GetConsoleMode(handle_of(stream), &mode) == 0) return {};
  const bool colour = !environment.filled("NO_COLOR") &&
                      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
  // The classic console's fonts lack the marks; Windows Terminal has them.
  return {colour, environment.filled("WT_SESSION").has_value()};
}

bool write_to(Stream stream, std::string_view text) {
  DWORD mode = 0;
  DWORD written = 0;
  if (GetConsoleMode(handle_of(stream), &mode) == 0) {
    return WriteFile(handle_of(stream), text.data(), text.size(), &written, nullptr) != 0;
  }
  const std::wstring wide = native::widen(text);
  return WriteConsoleW(handle_of(stream), wide.data(), wide.size(), &written, nullptr) != 0;
}

void pass_through(Stream stream, std::string_view bytes) {
  DWORD written = 0;
  WriteFile(handle_of(stream), bytes.data(), bytes.size(), &written, nullptr);
}

// A bare name is looked up in System32 only, never in the current directory.
SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(LoadLibraryExW(native::widen(replace_all(name, "/", "\\")).c_str(), nullptr,
                             is_absolute(name) ? LOAD_WITH_ALTERED_SEARCH_PATH : LOAD_LIBRARY_SEARCH_SYSTEM32)) {
  if (handle_ != nullptr) return;
  const Message reason = native::last_error();
  throw Error(msg::cannot_load_library({.library = name, .reason = reason}));
}

void* SharedLibrary::address(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace gpuready
