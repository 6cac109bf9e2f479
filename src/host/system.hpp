#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/path.hpp"
#include "base/text.hpp"

// Small questions to the running system.
namespace gpuready {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

/// As this system's own programs spell it.
inline std::string native_path(const std::string& path) { return on_windows ? to_windows_path(path) : path; }

#ifdef __aarch64__
inline constexpr std::string_view own_architecture = "aarch64";
#else
inline constexpr std::string_view own_architecture = "x86_64";
#endif

/// The command line as UTF-8, without the program's name.
Strings program_arguments(int count, char** values);
/// NAME=value, as UTF-8.
Strings environment_entries();
/// Only before any thread has started.
void set_variable(const std::string& name, const std::string& value);
void unset_variable(const std::string& name);
/// A path by which this process can start itself again.
std::string own_program();

/// The glibc-hwcaps directories that this processor can use, best first.
Strings processor_levels();
/// The kernel's ring buffer, if this user may read it.
std::optional<std::string> kernel_ring_buffer();

struct DeviceAccess {
  bool allowed = true;
  /// The group that may use the device, if one may.
  std::string group;
};
/// Judged from the node's permissions. The device is not opened.
DeviceAccess device_access(const std::string& path);
bool is_administrator();
/// Nothing in Windows.
std::optional<int> user_id();

enum class Stream { output, error };

struct Terminal {
  bool colour = false;
  bool unicode = false;
};
Terminal terminal_of(Stream stream);
/// False if the text could not be written.
bool write_to(Stream stream, std::string_view text);
/// Another program's bytes, in whatever encoding it chose.
void pass_through(Stream stream, std::string_view bytes);

/// "2026-12-25T10:00:00Z"
std::string utc_now();

/// A library that stays loaded until the process ends: drivers do not survive being unloaded.
class SharedLibrary {
 public:
  /// Throws Error with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  /// Null if the library has no such function.
  template <typename Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(address(name));
  }

 private:
  [[nodiscard]] void* address(const char* name) const;
  void* handle_;
};

}  // namespace gpuready
