#pragma once

#include "base/message.hpp"
#include "host/environment.hpp"

// What keeps a user from steering a process that has an administrator's rights.
namespace gpuready {

/// In Windows: returns why someone who is no administrator could change the file or directory at `path`, or put another
/// in its place; nothing if no one could. If it does not exist, its parents are judged.
std::optional<Message> why_unprotected(const std::string& path);
/// Returns the directory of Windows, whatever SystemRoot says. Empty in Linux.
std::string true_windows_directory();
/// In Windows: replaces this process's own variables and directory with `trusted`, and takes both out of its DLL
/// search. Windows' own libraries read them, and an elevated process starts with the user's. It cannot be undone, so
/// only the entry point of that process calls it. Throws Error if it fails.
void confine_elevated_process(const Environment& trusted);

/// In Linux: whether the path belongs to this process's user, and no one else may write to it. True in Windows.
bool is_own_alone(const std::string& path);

/// While it lives, what this process and its children make can be read by every user, whatever the caller's umask.
class PublicFiles {
 public:
  PublicFiles();
  PublicFiles(const PublicFiles&) = delete;
  PublicFiles& operator=(const PublicFiles&) = delete;
  ~PublicFiles();

 private:
  unsigned earlier_mask_ = 0;
};

}  // namespace gpuready
