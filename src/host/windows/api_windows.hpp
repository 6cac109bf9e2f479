#pragma once

#include <windows.h>

#include <string>
#include <string_view>

#include "base/text.hpp"

// What every Win32 caller needs: wide strings, error texts and owned handles.
namespace gpuready::native {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
std::string last_error();

/// The \\?\ form, which is not limited to 260 characters.
std::wstring long_path(const std::string& path);
std::wstring command_line(const Strings& command);
std::wstring environment_block(const Strings& entries);

/// A pipe whose writing end a child inherits.
class Pipe {
 public:
  Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  [[nodiscard]] HANDLE writer() const { return writer_; }
  /// What has been written and not yet read. It never waits.
  [[nodiscard]] std::string waiting() const;

 private:
  static constexpr DWORD capacity = 65536;
  HANDLE reader_ = nullptr;
  HANDLE writer_ = nullptr;
};

class Handle {
 public:
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { close(); }

  void close() {
    if (handle_ != nullptr) CloseHandle(handle_);
    handle_ = nullptr;
  }
  [[nodiscard]] HANDLE get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_;
};

/// CreateProcessW. Under load, Wine now and then loses a child before any of its code has run, so that is tried again.
template <typename... Arguments>
BOOL create_process(Arguments... arguments) {
  constexpr int most_tries = 3;
  for (int tries = 1;; ++tries) {
    const BOOL started = CreateProcessW(arguments...);
    if (started != 0 || tries == most_tries || GetLastError() != ERROR_INTERNAL_ERROR) return started;
  }
}

}  // namespace gpuready::native
