// Tells files apart by what they are, not by their names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace gpuready {

/// The same for every path, symbolic link and hard link to one file.
struct FileId {
  std::uint64_t disk = 0;
  std::uint64_t number = 0;

  bool operator==(const FileId&) const = default;
};

/// Nothing unless `path` leads to a regular file.
std::optional<FileId> file_id(const std::string& path);

enum class StandardStream { input, output, error };
/// The regular file that the stream is redirected from or to, if there is one.
std::optional<FileId> file_id(StandardStream stream);

/// The system's reason why an existing file cannot be opened for writing; nothing if it can.
std::optional<std::string> why_read_only(const std::string& path);

/// Attaches a short text to a file, apart from its content. False where the file system cannot hold one.
bool set_label(const std::string& path, const std::string& text);
/// Empty if the file has none.
std::string label_of(const std::string& path);

/// Every file that this process reads through FileSystem is noted, so that no output can replace it.
void note_file_read(const std::string& path);
Strings files_read();

}  // namespace gpuready
