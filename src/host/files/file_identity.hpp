// Tells files apart by what they are, not by their names.
#pragma once

#include <memory>
#include <set>

#include "base/message.hpp"

namespace gpuready {

/// The same for every path, symbolic link and hard link to one file.
struct FileId {
  std::uint64_t disk = 0;
  std::uint64_t number = 0;

  bool operator==(const FileId&) const = default;
};

/// Returns nothing unless `path` leads to a regular file.
std::optional<FileId> file_id(const std::string& path);

enum class StandardStream { input, output, error };
/// Returns the regular file that the stream is redirected from or to, if there is one.
std::optional<FileId> file_id(StandardStream stream);

/// Returns the system's reason why an existing file cannot be opened for writing; nothing if it can.
std::optional<Message> why_read_only(const std::string& path);

/// Attaches a short text to a file, apart from its content. False where the file system cannot hold one.
bool set_label(const std::string& path, const std::string& text);
/// Returns a file's label; empty if it has none.
std::string label_of(const std::string& path);

/// Collects the paths that this process reads through any FileSystem while the object lives, so that no output can
/// replace one of them.
class ReadLog {
 public:
  ReadLog();

  [[nodiscard]] Strings paths() const;
  /// Adds `path` to every living log.
  static void note(const std::string& path);

 private:
  std::shared_ptr<std::set<std::string>> paths_;
};

}  // namespace gpuready
