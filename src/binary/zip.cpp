#include "binary/zip.hpp"

#include <unzip.h>

#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "host/files/native_files.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t most_members = 500'000;
constexpr std::uint64_t largest_member = 8ULL << 30U;
constexpr std::uint64_t kept_in_memory = 8U << 20U;
// Real wheels unpack to less than five times their size.
constexpr std::uint64_t free_allowance = 256U << 20U;
constexpr std::uint64_t largest_ratio = 50;

/// minizip's view of a ByteSource. No exception may pass through its C frames.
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
      return static_cast<Cursor*>(self)->read(static_cast<char*>(out), count);
    };
    return table;
  }

  std::size_t read(char* out, std::size_t count) noexcept {
    // minizip reads headers a byte at a time.
    constexpr std::size_t block_size = 4096;
    try {
      if (position < block_start || position - block_start + count > block.size()) {
        block = source.read_some(position, std::max(count, block_size));
        block_start = position;
      }
      const std::size_t copied = block.copy(out, count, position - block_start);
      position += copied;
      return copied;
    } catch (const std::exception&) {
      return 0;
    }
  }

  std::string block;
  std::uint64_t block_start = 0;
};

[[noreturn]] void damaged(std::string_view what) { throw Error(strf("truncated or damaged zip archive: {}", what)); }

std::string inflate_some(unzFile zip, std::size_t count, const std::string& name) {
  std::string bytes(count, '\0');
  const int got = unzReadCurrentFile(zip, bytes.data(), static_cast<unsigned>(count));
  if (got < 0) damaged("cannot unpack " + name);
  bytes.resize(got);
  return bytes;
}

std::unique_ptr<ByteSource> inflate_rest(unzFile zip, const std::string& start, std::uint64_t size,
                                         const std::string& name) {
  if (size <= kept_in_memory) return std::make_unique<MemorySource>(start + inflate_some(zip, size, name));
  auto file = native::ScratchFile::create();
  for (std::string block = start; !block.empty(); block = inflate_some(zip, 1U << 20U, name)) file->append(block);
  return file;
}

}  // namespace

void for_each_zip_member(const ByteSource& archive,
                         const std::function<bool(std::string_view name, std::string_view start)>& wanted,
                         const std::function<void(const std::string& name, const ByteSource& content)>& visit) {
  Cursor cursor{archive};
  auto callbacks = cursor.callbacks();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &callbacks), unzClose);
  unz_global_info64 whole{};
  if (!zip || unzGetGlobalInfo64(zip.get(), &whole) != UNZ_OK) damaged("its table of contents is missing");
  if (whole.number_entry > most_members) throw Error("the archive has more than the limit of 500,000 members");

  std::uint64_t allowance = free_allowance + largest_ratio * archive.size();
  for (std::uint64_t i = 0; i < whole.number_entry; ++i) {
    unz_file_info64 info{};
    std::string name(4096, '\0');
    if ((i == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK) {
      damaged("its table of contents is cut short");
    }
    name.resize(std::min<std::size_t>(info.size_filename, name.size()));
    if ((info.flag & 1U) != 0) throw Error(name + " is encrypted");
    if (unzOpenCurrentFile(zip.get()) != UNZ_OK) damaged("cannot unpack " + name);
    const std::string start = inflate_some(zip.get(), 8, name);
    if (!wanted(name, start)) continue;
    if (info.uncompressed_size > std::min(largest_member, allowance)) {
      throw Error(name + " unpacks past the limit of 8 GiB, or of 50 times the archive's size");
    }
    allowance -= info.uncompressed_size;
    const auto content = inflate_rest(zip.get(), start, info.uncompressed_size, name);
    if (unzCloseCurrentFile(zip.get()) != UNZ_OK || content->size() != info.uncompressed_size) {
      damaged(name + " fails its checksum");
    }
    visit(name, *content);
  }
}

}  // namespace gpuready
