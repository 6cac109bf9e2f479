#include "host/files/file_identity.hpp"

#include <mutex>
#include <set>

namespace gpuready {
namespace {

struct ReadLog {
  std::mutex mutex;
  std::set<std::string> paths;
};

/// Never destroyed: a probe that has run out of time may still be reading as the program ends.
ReadLog& read_log() {
  static auto* const log = new ReadLog;
  return *log;
}

}  // namespace

void note_file_read(const std::string& path) {
  const std::lock_guard lock(read_log().mutex);
  read_log().paths.insert(path);
}

Strings files_read() {
  const std::lock_guard lock(read_log().mutex);
  return {read_log().paths.begin(), read_log().paths.end()};
}

}  // namespace gpuready
