#pragma once

#include "base/path.hpp"
#include "base/text.hpp"
#include "host/environment.hpp"

// Small questions to the running system.
namespace gpuready {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

/// Returns the path as this system's own programs spell it.
inline std::string native_path(const std::string& path) { return on_windows ? to_windows_path(path) : path; }

#ifdef __aarch64__
inline constexpr std::string_view own_architecture = "aarch64";
#else
inline constexpr std::string_view own_architecture = "x86_64";
#endif

/// Returns the command line as UTF-8, without the program's name.
Strings program_arguments(int count, char** values);
/// Returns a path by which this process can start itself again.
std::string own_program();

/// Returns the glibc-hwcaps directories that this processor can use, best first.
Strings processor_levels();
/// Returns the kernel's ring buffer, if this user may read it.
std::optional<std::string> kernel_ring_buffer();

struct DeviceAccess {
  bool allowed = true;
  /// The group that may use the device, if one may.
  std::string group;
};
/// Returns whether this user may use a device, going by the node's permissions. The device is not opened.
DeviceAccess device_access(const std::string& path);
bool is_administrator();
/// Returns the effective user id; nothing in Windows.
std::optional<int> user_id();

enum class Stream { output, error };

struct Terminal {
  bool colour = false;
  bool unicode = false;
};
Terminal terminal_of(const Environment& environment, Stream stream);
/// Writes UTF-8 text. Returns false if it could not be written.
bool write_to(Stream stream, std::string_view text);
/// Writes another program's bytes, in whatever encoding it chose.
void pass_through(Stream stream, std::string_view bytes);

/// Returns the time in the form "2026-12-25T10:00:00Z".
std::string utc_now();

/// A library that stays loaded until the process ends: drivers do not survive being unloaded.
class SharedLibrary {
 public:
  /// Throws Error with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  /// Returns null if the library has no such function.
  template <typename Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(address(name));
  }

 private:
  [[nodiscard]] void* address(const char* name) const;
  void* handle_;
};

}  // namespace gpuready
