#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "host/files/descriptor_linux.hpp"
#include "host/files/file_identity.hpp"

namespace gpuready {
namespace {

constexpr const char* label_attribute = "user.gpuready";

std::optional<FileId> id_in(const struct stat& info) {
  return S_ISREG(info.st_mode) ? std::optional(FileId{info.st_dev, info.st_ino}) : std::nullopt;
}

}  // namespace

std::optional<FileId> file_id(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 ? id_in(info) : std::nullopt;
}

std::optional<FileId> file_id(StandardStream stream) {
  struct stat info {};
  return fstat(static_cast<int>(stream), &info) == 0 ? id_in(info) : std::nullopt;
}

std::optional<std::string> why_read_only(const std::string& path) {
  return access(path.c_str(), W_OK) == 0 ? std::nullopt : std::optional(native::last_error());
}

bool set_label(const std::string& path, const std::string& text) {
  return setxattr(path.c_str(), label_attribute, text.data(), text.size(), 0) == 0;
}

std::string label_of(const std::string& path) {
  std::string text(256, '\0');
  text.resize(std::max<ssize_t>(getxattr(path.c_str(), label_attribute, text.data(), text.size()), 0));
  return text;
}

}  // namespace gpuready
