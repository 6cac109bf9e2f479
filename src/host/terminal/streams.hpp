#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "host/system.hpp"

// What the user names on the command line, to be read, written or run. Unlike a probe's files, it may be a pipe.
namespace gpuready {

/// Hands on the bytes of a file, or of standard input for "-", until they end or `take` returns false. Throws Error
/// with the reason.
void read_stream(const std::string& path, const std::function<bool(std::string_view)>& take);
bool input_is_terminal();

/// Where standard input stands now, so that a second child can read what the first one did.
class InputMark {
 public:
  InputMark();
  /// False for a pipe.
  [[nodiscard]] bool rewind() const;

 private:
  std::int64_t offset_ = -1;
};

/// Replaces the file in one step, so that a failure leaves the old one. Throws Error with the reason.
void write_file(const std::string& path, std::string_view bytes);

/// Runs a command from PATH with this process's input, and hands on its output as it comes. Returns its status as a
/// shell would give it, or nothing if there is no such program. Throws Error if it cannot be started.
std::optional<int> run_watched(const Strings& command, const std::function<void(Stream, std::string_view)>& take);

}  // namespace gpuready
