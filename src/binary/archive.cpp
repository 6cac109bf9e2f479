#include "binary/archive.hpp"

#include "binary/zip.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {

void for_each_entry(const std::string& path, const ArchiveVisitor& visit) {
  const auto file = FileSystem().open(path);
  if (file->read_some(0, zip_magic.size()) != zip_magic) return for_each_tar_entry(path, visit);
  for_each_zip_member(
      *file, [](std::string_view, std::string_view) { return true; },
      [&](const std::string& name, const ByteSource& content) {
        std::uint64_t at = 0;
        visit({.name = name,
               .kind = name.ends_with('/') ? ArchiveEntry::Kind::directory : ArchiveEntry::Kind::file,
               .read = [&] {
                 std::string piece = content.read_some(at, 1U << 20U);
                 at += piece.size();
                 return piece;
               }});
      });
}

}  // namespace gpuready
