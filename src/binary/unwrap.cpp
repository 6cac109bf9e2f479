#include "binary/unwrap.hpp"

#include <array>

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "binary/archive.hpp"
#include "binary/gzip.hpp"
#include "binary/zip.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t bytes_to_recognise = 512;
constexpr std::uint64_t largest_packed_file = 8ULL << 30U;
constexpr int most_packings = 3;

struct PackingForm {
  Packing packing;
  std::size_t offset;
  std::string_view mark;
  const char* name;
  /// The command that unpacks it, where gpuready cannot.
  const char* command;
};

constexpr std::array<PackingForm, 13> packing_forms{{
    {Packing::gzip, 0, "\x1F\x8B", "gzip", nullptr},
    {Packing::zip, 0, zip_magic, "zip", nullptr},
    {Packing::zip, 0, "PK\x05\x06", "zip", nullptr},
    {Packing::xz, 0, "\xFD\x37zXZ", "xz", on_windows ? "7z x FILE" : nullptr},
    {Packing::tar, 257, "ustar\0"sv, "tar", on_windows ? "tar -xf FILE" : nullptr},
    {Packing::tar, 257, "ustar  \0"sv, "tar", on_windows ? "tar -xf FILE" : nullptr},
    {Packing::bzip2, 4, "1AY&SY", "bzip2", "bzip2 -dk FILE"},
    {Packing::zstd, 0, "\x28\xB5\x2F\xFD", "zstd", "zstd -d FILE"},
    {Packing::lz4, 0, "\x04\x22\x4D\x18", "lz4", "lz4 -d FILE"},
    {Packing::lzma, 0, "]\0\0"sv, "lzma", "xz -dk FILE"},
    {Packing::compress, 0, "\x1F\x9D", "compress", "gzip -dk FILE"},
    {Packing::seven_zip, 0, "7z\xBC\xAF\x27\x1C", "7-Zip", "7z x FILE"},
    {Packing::rar, 0, "Rar!\x1A\x07", "RAR", "unrar x FILE"},
}};

const PackingForm* form_of(std::string_view start) {
  return first_where(packing_forms, [&](const PackingForm& form) {
    return start.size() > form.offset && start.substr(form.offset).starts_with(form.mark);
  });
}

void pump(const std::function<std::string()>& read, Unwrapper& into) {
  for (std::string piece = read(); !piece.empty() && into.feed(piece);) piece = read();
}

void pump_only_file(const Environment& environment, const std::string& archive, Unwrapper& into) {
  std::optional<std::string> first;
  for_each_entry(environment, archive, [&](const ArchiveEntry& entry) {
    // macOS adds a file ._NAME with each file's attributes.
    if (entry.kind != ArchiveEntry::Kind::file || file_name(entry.name).starts_with("._")) return;
    if (first) throw Error(msg::archive_of_several({.first = *first, .second = entry.name}));
    first = entry.name;
    pump(entry.read, into);
  });
  if (!first) throw Error(msg::archive_empty());
}

}  // namespace

Packing packing_of(std::string_view start) {
  const PackingForm* form = form_of(start);
  return form != nullptr ? form->packing : Packing::none;
}

bool Unwrapper::feed(std::string_view bytes) {
  if (packing_) return pass_on(bytes);
  return start_.append(bytes).size() < bytes_to_recognise || begin();
}

bool Unwrapper::begin() {
  const PackingForm* form = form_of(start_);
  packing_ = packing_of(start_);
  if (form != nullptr && form->command == nullptr && depth_ < most_packings)
    packed_.emplace(join_path(scratch_.emplace(environment_).path(), "packed"));
  return pass_on(start_);
}

bool Unwrapper::pass_on(std::string_view bytes) {
  if (packing_ == Packing::none) return bytes.empty() || take_(bytes);
  packed_size_ += bytes.size();
  if (!packed_ || packed_size_ > largest_packed_file) return false;
  packed_->write(bytes);
  return true;
}

void Unwrapper::finish() {
  if (!packing_) begin();
  const PackingForm* form = form_of(start_);
  if (form == nullptr) return;
  if (form->command != nullptr) throw Error(msg::unpack_first({.command = form->command, .format = form->name}));
  if (!packed_ || !scratch_) throw Error(msg::packed_too_often(most_packings));
  if (packed_size_ > largest_packed_file)
    throw Error(msg::packed_too_large({.format = form->name, .limit = format_size(largest_packed_file)}));
  packed_->close();
  const std::string path = join_path(scratch_->path(), "packed");
  Unwrapper content(environment_, take_, depth_ + 1);
  if (form->packing == Packing::gzip) {
    const auto file = FileSystem().open(path);
    Unpacker gzip(*file);
    pump([&] { return gzip.next(); }, content);
  } else if (form->packing == Packing::xz) {
    read_xz(path, [&](const ArchiveEntry& entry) { pump(entry.read, content); });
  } else if (start_.starts_with("PK\x05\x06")) {
    throw Error(msg::archive_empty());
  } else {
    pump_only_file(environment_, path, content);
  }
  content.finish();
}

}  // namespace gpuready
