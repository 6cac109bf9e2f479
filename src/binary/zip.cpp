#include "binary/zip.hpp"

#include <unzip.h>
#include <zip.h>

#include <memory>

#include "base/error.hpp"
#include "binary/archive.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t most_members = 500'000;
constexpr std::uint64_t largest_member = 8ULL << 30U;
constexpr std::uint64_t kept_in_memory = 8U << 20U;
// Real wheels unpack to less than five times their size.
constexpr std::uint64_t free_allowance = 256U << 20U;
constexpr std::uint64_t largest_ratio = 50;

/// minizip's view of a ByteSource, which should be buffered: minizip reads headers a byte at a time. No exception may
/// pass through its C frames.
struct Cursor {
  const ByteSource& source;
  std::uint64_t position = 0;

  zlib_filefunc64_def callbacks() {
    zlib_filefunc64_def table{};
    table.opaque = this;
    table.zopen64_file = [](voidpf self, const void*, int) { return self; };
    table.zclose_file = [](voidpf, voidpf) { return 0; };
    table.zerror_file = [](voidpf, voidpf) { return 0; };
    table.ztell64_file = [](voidpf self, voidpf) -> ZPOS64_T { return static_cast<Cursor*>(self)->position; };
    table.zseek64_file = [](voidpf self, voidpf, ZPOS64_T offset, int origin) {
      auto& cursor = *static_cast<Cursor*>(self);
      if (origin == ZLIB_FILEFUNC_SEEK_SET) cursor.position = 0;
      if (origin == ZLIB_FILEFUNC_SEEK_END) cursor.position = cursor.source.size();
      cursor.position += offset;
      return 0L;
    };
    table.zread_file = [](voidpf self, voidpf, void* out, uLong count) -> uLong {
      auto& cursor = *static_cast<Cursor*>(self);
      try {
        const std::size_t copied = cursor.source.read_some(cursor.position, count).copy(static_cast<char*>(out), count);
        cursor.position += copied;
        return copied;
      } catch (const std::exception&) {
        return 0;
      }
    };
    return table;
  }
};

std::string inflate_some(unzFile zip, std::size_t count, const std::string& name) {
  std::string bytes(count, '\0');
  const int got = unzReadCurrentFile(zip, bytes.data(), static_cast<unsigned>(count));
  if (got < 0) throw Error(msg::zip_member_damaged(name));
  bytes.resize(got);
  return bytes;
}

std::unique_ptr<ByteSource> inflate_rest(const Environment& environment, unzFile zip, const std::string& start,
                                         std::uint64_t size, const std::string& name) {
  if (size <= kept_in_memory) return std::make_unique<MemorySource>(start + inflate_some(zip, size, name));
  auto file = native::ScratchFile::create(environment);
  for (std::string block = start; !block.empty(); block = inflate_some(zip, 1U << 20U, name)) file->append(block);
  return file;
}

}  // namespace

void for_each_zip_member(const Environment& environment, const ByteSource& archive,
                         const std::function<bool(std::string_view name, std::string_view start)>& wanted,
                         const std::function<void(const std::string& name, const ByteSource& content)>& visit) {
  Cursor cursor{archive};
  auto callbacks = cursor.callbacks();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &callbacks), unzClose);
  unz_global_info64 whole{};
  if (!zip || unzGetGlobalInfo64(zip.get(), &whole) != UNZ_OK) throw Error(msg::zip_without_contents());
  if (whole.number_entry > most_members) throw Error(msg::too_many_members());

  std::uint64_t allowance = free_allowance + largest_ratio * archive.size();
  for (std::uint64_t i = 0; i < whole.number_entry; ++i) {
    unz_file_info64 info{};
    std::string name(4096, '\0');
    if ((i == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK) {
      throw Error(msg::zip_contents_cut_short());
    }
    name.resize(std::min<std::size_t>(info.size_filename, name.size()));
    if ((info.flag & 1U) != 0) throw Error(msg::zip_encrypted(name));
    if (unzOpenCurrentFile(zip.get()) != UNZ_OK) throw Error(msg::zip_member_damaged(name));
    const std::string start = inflate_some(zip.get(), 8, name);
    if (!wanted(name, start)) continue;
    if (info.uncompressed_size > std::min(largest_member, allowance)) {
      throw Error(msg::zip_member_too_large(name));
    }
    allowance -= info.uncompressed_size;
    const auto content = inflate_rest(environment, zip.get(), start, info.uncompressed_size, name);
    if (unzCloseCurrentFile(zip.get()) != UNZ_OK || content->size() != info.uncompressed_size) {
      throw Error(msg::zip_checksum(name));
    }
    visit(name, *content);
  }
}

void for_each_entry(const Environment& environment, const std::string& path, const ArchiveVisitor& visit) {
  const auto file = FileSystem().open(path);
  if (file->read_some(0, zip_magic.size()) != zip_magic) return for_each_tar_entry(path, visit);
  for_each_zip_member(
      environment, *file, [](std::string_view, std::string_view) { return true; },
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

std::string pack_zip(const Environment& environment, const PackedFiles& files) {
  const ScratchDirectory directory(environment);
  const std::string path = join_path(directory.path(), "packed.zip");
  zipFile zip = zipOpen(path.c_str(), APPEND_STATUS_CREATE);
  bool written = zip != nullptr;
  const zip_fileinfo undated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  for (const auto& [name, bytes] : files) {
    written = written &&
              zipOpenNewFileInZip(zip, name.c_str(), &undated, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                                  Z_DEFAULT_COMPRESSION) == ZIP_OK &&
              zipWriteInFileInZip(zip, bytes.data(), bytes.size()) == ZIP_OK && zipCloseFileInZip(zip) == ZIP_OK;
  }
  if (zipClose(zip, nullptr) != ZIP_OK || !written) throw Error(msg::cannot_write_zip(directory.path()));
  const auto packed = FileSystem().open(path);
  return packed->read_some(0, packed->size());
}

}  // namespace gpuready
