#include "host/files/file_identity.hpp"

#include <mutex>

namespace gpuready {
namespace {

struct LivingLogs {
  std::mutex mutex;
  std::vector<std::weak_ptr<std::set<std::string>>> all;
};

/// Never destroyed: a probe that has run out of time may still be reading as the program ends.
LivingLogs& living_logs() {
  static auto* const logs = new LivingLogs;
  return *logs;
}

}  // namespace

ReadLog::ReadLog() : paths_(std::make_shared<std::set<std::string>>()) {
  const std::lock_guard lock(living_logs().mutex);
  std::erase_if(living_logs().all, [](const auto& log) { return log.expired(); });
  living_logs().all.push_back(paths_);
}

void ReadLog::note(const std::string& path) {
  const std::lock_guard lock(living_logs().mutex);
  for (const auto& log : living_logs().all) {
    if (const auto paths = log.lock()) paths->insert(path);
  }
}

Strings ReadLog::paths() const {
  const std::lock_guard lock(living_logs().mutex);
  return {paths_->begin(), paths_->end()};
}

}  // namespace gpuready
