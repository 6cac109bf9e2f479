#pragma once

#include <memory>

#include "messages/progress.hpp"

namespace gpuready {

/// Locks the file until the pointer goes, or the process does. Returns null if another process holds the lock. Throws
/// Error if the file cannot be made.
std::shared_ptr<void> try_lock(const std::string& path);
/// In Linux: waits up to ten minutes for another process to give up its record lock, the kind that apt takes.
void wait_for_lock(const std::string& path, const Progress& progress);

}  // namespace gpuready
