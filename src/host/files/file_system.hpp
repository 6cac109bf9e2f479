#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/bytes.hpp"
#include "base/message.hpp"
#include "host/environment.hpp"
#include "host/files/native_files.hpp"

namespace gpuready {

/// Read-only access to this machine's files, or to a directory as if it were `/`. It opens regular files only, so a
/// FIFO or a device cannot hang it. Safe to share between threads.
class FileSystem {
 public:
  static constexpr std::size_t text_limit = 4U << 20U;

  /// This machine, for absolute paths. A relative path names nothing.
  FileSystem() = default;
  /// Relative paths, and `root` itself, start from the environment's directory; under a root they start from its top.
  /// An empty `root` means this machine. Throws Error if `root` is not a directory.
  explicit FileSystem(const Environment& environment, const std::string& root = "");

  [[nodiscard]] bool is_live() const { return root_.empty(); }
  /// Whether this is Windows, or the root is its system drive. Names then ignore case, and under a root C:/ means /.
  [[nodiscard]] bool is_windows() const { return windows_; }
  /// Returns a path as the user typed it, made absolute.
  [[nodiscard]] std::string absolute(const Environment& environment, std::string_view typed) const;

  /// Returns `path` with every link and `..` resolved, never leaving the root; nothing if there is no such file.
  [[nodiscard]] std::optional<std::string> real_path(const std::string& path) const;
  /// Returns `path` with its directory resolved and its last part, which may be a link, kept.
  [[nodiscard]] std::string in_real_directory(const std::string& path) const;
  [[nodiscard]] bool same_file(const std::string& one, const std::string& other) const;

  [[nodiscard]] native::Status status(const std::string& path) const;
  [[nodiscard]] bool is_file(const std::string& path) const;
  [[nodiscard]] bool is_directory(const std::string& path) const {
    return status(path).kind == native::Kind::directory;
  }
  /// Whether the directory has such an entry, even a device or a dangling link.
  [[nodiscard]] bool exists(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> link_target(const std::string& path) const;

  /// Returns the sorted names that match `pattern`; nothing if the directory is absent or unreadable.
  [[nodiscard]] std::optional<Strings> list(const std::string& directory, std::string_view pattern = "*") const;
  /// Returns the sorted paths that match `pattern`, whose parts may hold `*`, under the literal `directory`.
  [[nodiscard]] Strings glob(const std::string& directory, std::string_view pattern) const;

  /// Throws Error with the reason.
  [[nodiscard]] std::unique_ptr<ByteSource> open(const std::string& path) const;
  /// Returns the first `limit` bytes; nothing if the file is absent or unreadable.
  [[nodiscard]] std::optional<std::string> read_bytes(const std::string& path, std::size_t limit) const;
  /// Like read_bytes(), through decode_text().
  [[nodiscard]] std::optional<std::string> read_text(const std::string& path, std::size_t limit = text_limit) const;

  /// Returns each path that was there but could not be read so far, with the reason.
  [[nodiscard]] std::map<std::string, Message> unreadable() const;

 private:
  struct Located {
    std::string path;
    native::Status status;
  };
  [[nodiscard]] Located resolve(const std::string& path) const;
  /// Returns `name` as the real directory `directory` spells it.
  [[nodiscard]] std::string spelled_in(const std::string& directory, const std::string& name) const;
  /// Like resolve(), but on this machine it leaves the links to the kernel.
  [[nodiscard]] Located locate(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> entry_on_disk(const std::string& path) const;
  void note_unreadable(const std::string& path, native::Kind kind) const;

  std::string root_;
  /// The directory that relative paths start from. It has no variables.
  Environment base_;
  bool windows_ = on_windows;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Message> unreadable_;
};

/// Returns why a path of this kind cannot be read as a file, such as "permission denied".
Message why_not_a_file(native::Kind kind);

}  // namespace gpuready
