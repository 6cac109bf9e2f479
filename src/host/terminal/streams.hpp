#pragma once

#include <functional>

#include "host/files/file_error.hpp"
#include "host/system.hpp"

// What the user names on the command line, to be read or written. Unlike a probe's files, it may be a pipe.
namespace gpuready {

/// Passes on the bytes of a file, or of standard input for "-", until they end or `take` returns false. Throws
/// FileError, which names the path as it was typed.
void read_stream(const Environment& environment, const std::string& typed,
                 const std::function<bool(std::string_view)>& take);
/// The same for an absolute path, or "-".
inline void read_stream(const std::string& path, const std::function<bool(std::string_view)>& take) {
  read_stream(Environment(), path, take);
}

bool input_is_terminal();
/// Returns a line from the terminal, without its end.
std::string read_line();
/// In Windows: whether no shell shares this console, so that it closes when this process ends.
bool has_own_window();

/// Where standard input stands now, so that a second child can read what the first one did.
class InputMark {
 public:
  InputMark();
  /// Goes back to the mark. Returns false for a pipe.
  [[nodiscard]] bool rewind() const;

 private:
  std::int64_t offset_ = -1;
};

/// Replaces the file in one step, so that a failure leaves the old one. Throws FileError with the reason.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace gpuready
