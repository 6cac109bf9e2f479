#pragma once

#include <functional>
#include <string>

namespace gpuready {

struct ArchiveEntry {
  enum class Kind { file, directory, link, hard_link, special };
  /// As the archive spells it, which may be anything.
  std::string name;
  Kind kind = Kind::file;
  std::string target;
  bool executable = false;
  /// The next piece of its content; empty at the end.
  std::function<std::string()> read;
};

using ArchiveVisitor = std::function<void(const ArchiveEntry&)>;

/// The entries of a zip file, or in Linux of a tar file packed with xz or gzip. Throws Error on damage.
void for_each_entry(const std::string& path, const ArchiveVisitor& visit);
void for_each_tar_entry(const std::string& path, const ArchiveVisitor& visit);
/// Visits the content of an xz file as one entry. Only in Linux.
void read_xz(const std::string& path, const ArchiveVisitor& visit);

}  // namespace gpuready
