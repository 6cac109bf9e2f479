#include <sys/stat.h>
#include <unistd.h>

#include "host/files/descriptor_linux.hpp"
#include "host/protection.hpp"

namespace gpuready {

std::optional<Message> why_unprotected(const std::string& /*path*/) { return std::nullopt; }

std::string true_windows_directory() { return ""; }

void confine_elevated_process(const Environment& /*trusted*/) {}

bool is_own_alone(const std::string& path) {
  struct stat info {};
  return stat(native::c_path(path), &info) == 0 && info.st_uid == geteuid() &&
         (info.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

PublicFiles::PublicFiles() : earlier_mask_(umask(022)) {}

PublicFiles::~PublicFiles() { umask(earlier_mask_); }

}  // namespace gpuready
