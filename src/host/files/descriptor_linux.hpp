#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/message.hpp"

namespace gpuready::native {

inline Message last_error() { return verbatim(std::generic_category().message(errno)); }

/// Returns the path for a system call. A relative one becomes empty, which names nothing.
inline const char* c_path(const std::string& path) { return path.starts_with('/') ? path.c_str() : ""; }

/// Writes all of `bytes`, or returns false.
inline bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  void close() {
    if (descriptor_ >= 0) ::close(descriptor_);
    descriptor_ = -1;
  }
  [[nodiscard]] int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

}  // namespace gpuready::native
