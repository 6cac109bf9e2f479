#pragma once

#include <string>

// What keeps a user from steering a process that Windows has elevated. Linux has sudo and file modes for that.
namespace gpuready {

/// Why someone who is no administrator could change the file or directory at `path`, or put another in its place. Empty
/// if no one could. Where it does not exist, its parents are judged. Always empty in Linux.
std::string why_unprotected(const std::string& path);
/// The directory of Windows, whatever SystemRoot says. Empty in Linux.
std::string true_windows_directory();

}  // namespace gpuready
