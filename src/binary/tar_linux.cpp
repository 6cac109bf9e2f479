#include <archive.h>
#include <archive_entry.h>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "binary/archive.hpp"

namespace gpuready {
namespace {

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

ArchiveEntry::Kind kind_of(archive_entry* entry) {
  using Kind = ArchiveEntry::Kind;
  if (archive_entry_hardlink(entry) != nullptr) return Kind::hard_link;
  const auto type = archive_entry_filetype(entry);
  return type == AE_IFREG   ? Kind::file
         : type == AE_IFDIR ? Kind::directory
         : type == AE_IFLNK ? Kind::link
                            : Kind::special;
}

void read_with_libarchive(const std::string& path, int (*support_format)(archive*), const ArchiveVisitor& visit) {
  constexpr std::size_t block = 1U << 20U;
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto damaged = [&] {
    return Error(strf("truncated or damaged archive: {}", text_of(archive_error_string(reader.get()))));
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_xz(reader.get());
  support_format(reader.get());
  if (archive_read_open_filename(reader.get(), path.c_str(), block) != ARCHIVE_OK) throw damaged();
  const auto read = [&] {
    std::string piece(block, '\0');
    const auto got = archive_read_data(reader.get(), piece.data(), piece.size());
    if (got < 0) throw damaged();
    piece.resize(got);
    return piece;
  };
  for (archive_entry* entry = nullptr;;) {
    // A name outside this locale draws a warning, and comes as its bytes.
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw damaged();
    visit({text_of(archive_entry_pathname(entry)), kind_of(entry),
           text_of(archive_entry_hardlink(entry)) + text_of(archive_entry_symlink(entry)),
           (archive_entry_perm(entry) & 0111U) != 0, read});
  }
}

}  // namespace

void for_each_tar_entry(const std::string& path, const ArchiveVisitor& visit) {
  read_with_libarchive(path, archive_read_support_format_tar, visit);
}

void read_xz(const std::string& path, const ArchiveVisitor& visit) {
  read_with_libarchive(path, archive_read_support_format_raw, visit);
}

}  // namespace gpuready
