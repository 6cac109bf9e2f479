#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/error.hpp"
#include "host/environment.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/files/native_files.hpp"

namespace gpuready::native {
namespace {

// O_NONBLOCK: a FIFO put in a file's place after it was checked must not hang the open.
constexpr int read_flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

class File final : public ScratchFile {
 public:
  explicit File(int descriptor) : file_(descriptor) {
    struct stat info {};
    if (!file_ || fstat(file_.get(), &info) != 0) throw Error(last_error());
    size_ = info.st_size;
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto written = write(file_.get(), bytes.data(), bytes.size());
      if (written < 0) throw Error("cannot write a temporary file (set TMPDIR to move it): " + last_error());
      bytes.remove_prefix(written);
      size_ += written;
    }
  }

 private:
  void fill(std::uint64_t offset, char* out, std::size_t count) const override {
    for (std::size_t done = 0; done < count;) {
      const auto got = pread(file_.get(), out + done, count - done, static_cast<off_t>(offset + done));
      if (got <= 0) throw Error(got == 0 ? "the file shrank while it was read" : last_error());
      done += got;
    }
  }

  Descriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace

Status status(const std::string& path, bool follow_links) {
  struct stat info {};
  if ((follow_links ? stat(path.c_str(), &info) : lstat(path.c_str(), &info)) != 0) {
    return {errno == EACCES ? Kind::denied : errno == ELOOP ? Kind::loop : Kind::missing};
  }
  if (S_ISDIR(info.st_mode)) return {Kind::directory};
  if (S_ISLNK(info.st_mode)) return {Kind::link};
  if (!S_ISREG(info.st_mode)) return {Kind::special};
  return {Kind::file, static_cast<std::uint64_t>(info.st_size), (info.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0};
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const auto length = readlink(path.c_str(), buffer.data(), buffer.size());
  if (length <= 0) return std::nullopt;
  return std::string(buffer.data(), length);
}

std::optional<Strings> list(const std::string& directory) {
  DIR* stream = opendir(directory.c_str());
  if (stream == nullptr) return std::nullopt;
  Strings names;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = static_cast<const char*>(entry->d_name);
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(stream);
  return names;
}

std::unique_ptr<ByteSource> open(const std::string& path) {
  return std::make_unique<File>(::open(path.c_str(), read_flags));
}

std::optional<std::string> read_start(const std::string& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), read_flags));
  if (!file) return std::nullopt;
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (bytes.size() < limit) {
    const auto got = read(file.get(), buffer.data(), std::min(buffer.size(), limit - bytes.size()));
    if (got < 0) return std::nullopt;
    if (got == 0) break;
    bytes.append(buffer.data(), got);
  }
  return bytes;
}

std::string current_directory() {
  std::array<char, PATH_MAX> buffer{};
  return getcwd(buffer.data(), buffer.size()) == nullptr ? "/" : buffer.data();
}

std::string portable_path(std::string_view typed) { return std::string(typed); }

std::unique_ptr<ScratchFile> ScratchFile::create() {
  const std::string directory = Environment::current().filled("TMPDIR").value_or("/tmp");
  std::string name = directory + "/gpuready-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw Error("cannot create a temporary file in " + directory + ": " + last_error());
  unlink(name.c_str());
  return std::make_unique<File>(descriptor);
}

}  // namespace gpuready::native
