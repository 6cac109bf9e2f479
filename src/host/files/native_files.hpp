#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/text.hpp"

// The operating system's file calls, implemented once per platform. Other layers go through FileSystem.
namespace gpuready::native {

enum class Kind { missing, file, directory, link, special, denied, loop };

struct Status {
  Kind kind = Kind::missing;
  std::uint64_t size = 0;
  bool executable = false;
};

Status status(const std::string& path, bool follow_links);
std::optional<std::string> link_target(const std::string& path);
std::optional<Strings> list(const std::string& directory);
/// Throws Error with the system's reason.
std::unique_ptr<ByteSource> open(const std::string& path);
/// Reads up to `limit` bytes without trusting the file's size, which is false under /proc and /sys.
std::optional<std::string> read_start(const std::string& path, std::size_t limit);
std::string current_directory();
/// A path as the user typed it, with forward slashes.
std::string portable_path(std::string_view typed);

/// A temporary file that disappears when it is closed, even after a crash.
class ScratchFile : public ByteSource {
 public:
  static std::unique_ptr<ScratchFile> create();
  virtual void append(std::string_view bytes) = 0;
};

}  // namespace gpuready::native
