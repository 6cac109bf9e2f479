#include "binary/elf.hpp"

#include "base/error.hpp"
#include "binary/elf_tags.hpp"

namespace gpuready {
namespace {

enum SegmentType : std::uint32_t { load = 1, dynamic = 2, interpreter = 3 };
constexpr std::uint32_t section_without_bytes = 8;
constexpr std::uint64_t no_default_directories_flag = 0x800;
constexpr std::size_t most_records = 4096;
constexpr std::size_t longest_name = 4096;

void limit_records(std::size_t count) {
  if (count > most_records) throw Error("damaged: a dynamic table has more than the limit of 4,096 records");
}

std::string short_name(std::string name) {
  if (name.size() > longest_name) throw Error("damaged: a name is longer than the limit of 4,096 bytes");
  return name;
}

}  // namespace

ElfHeader ElfHeader::read(const ByteSource& source) {
  const std::string bytes = source.read_some(0, 64);
  if (bytes.empty()) throw Error("the file is empty");
  if (!bytes.starts_with(elf_magic)) throw Error("it is not an ELF file");
  if (u8(bytes, 5) == 2) throw Error("it is a big-endian ELF file, which CUDA does not support");
  if (u8(bytes, 5) != 1 || (u8(bytes, 4) != 1 && u8(bytes, 4) != 2)) throw Error("damaged: the ELF header is invalid");
  const bool is_wide = u8(bytes, 4) == 2;
  return {is_wide, u8(bytes, 8), u16(bytes, 16), u16(bytes, 18), u32(bytes, 20), u32(bytes, is_wide ? 48 : 36)};
}

ElfFile::ElfFile(const ByteSource& source)
    : source_(source), header_(ElfHeader::read(source)), raw_header_(source.read(0, header_.wide ? 64 : 52)) {
  read_segments();
}

void ElfFile::read_segments() {
  const std::size_t size = header_.wide ? 56 : 32;
  const std::size_t count = u16(raw_header_, header_.wide ? 56 : 44);
  if (count == 0 && header_.type != ElfHeader::object && header_.machine != ElfHeader::cuda) {
    throw Error("damaged: it has no program headers");
  }
  if (count == 0) return;
  if (u16(raw_header_, header_.wide ? 54 : 42) != size) throw Error("damaged: the program headers have a wrong size");
  const std::string headers = source_.read(u64_or_32(raw_header_, 32, 28), count * size);
  for (std::size_t i = 0; i < count; ++i) {
    const auto entry = std::string_view(headers).substr(i * size, size);
    const Range range{u64_or_32(entry, 8, 4), u64_or_32(entry, 32, 16)};
    const std::uint32_t type = u32(entry, 0);
    if (type > interpreter || range.size == 0) continue;
    source_.require(range.offset, range.size);
    if (type == load) segments_.push_back({u64_or_32(entry, 16, 8), range});
    if (type == dynamic && dynamic_.empty()) read_dynamic(range);
    if (type == interpreter) interpreter_ = range;
  }
}

void ElfFile::read_dynamic(Range range) {
  const std::size_t size = header_.wide ? 16 : 8;
  const std::string entries =
      source_.read(range.offset, std::min<std::uint64_t>(range.size, (most_records + 1) * size));
  for (std::size_t at = 0; at + size <= entries.size() && u64_or_32(entries, at, at) != 0; at += size) {
    dynamic_.emplace(u64_or_32(entries, at, at), u64_or_32(entries, at + 8, at + 4));
  }
  limit_records(dynamic_.size());
}

std::uint64_t ElfFile::offset_of(std::uint64_t address) const {
  for (const auto& segment : segments_) {
    if (address >= segment.address && address - segment.address < segment.bytes.size) {
      return segment.bytes.offset + (address - segment.address);
    }
  }
  throw Error("damaged: a dynamic table lies outside the loaded segments");
}

std::optional<std::uint64_t> ElfFile::table(std::uint64_t tag) const {
  const auto found = dynamic_.find(tag);
  if (found == dynamic_.end()) return std::nullopt;
  return offset_of(found->second);
}

std::string ElfFile::dynamic_string(std::uint64_t index) const {
  const auto strings = table(elf_tag::strings);
  if (!strings || index > source_.size()) throw Error("damaged: a name lies outside the string table");
  return source_.read_string(*strings + index);
}

std::optional<ElfFile::Range> ElfFile::section(std::string_view name) const {
  if (!has_sections()) return std::nullopt;
  const std::uint64_t start = u64_or_32(raw_header_, 40, 32);
  const std::size_t size = header_.wide ? 64 : 40;
  std::uint64_t count = u16(raw_header_, header_.wide ? 60 : 48);
  std::uint64_t names_index = u16(raw_header_, header_.wide ? 62 : 50);
  // Numbers too large for the header are kept in section 0.
  if (count == 0) count = u64_or_32(source_.read(start, size), 32, 20);
  if (names_index == 0xFFFF) names_index = u32(source_.read(start, size), header_.wide ? 40 : 24);
  if (count > source_.size() || names_index >= count) throw Error("damaged: the section table is invalid");

  const std::string headers = source_.read(start, count * size);
  const auto entry = [&](std::uint64_t index) { return std::string_view(headers).substr(index * size, size); };
  const auto range = [&](std::uint64_t i) { return Range{u64_or_32(entry(i), 24, 16), u64_or_32(entry(i), 32, 20)}; };
  const std::string names = source_.read(range(names_index).offset, range(names_index).size);
  const std::string wanted = std::string(name) + '\0';
  for (std::uint64_t i = 0; i < count; ++i) {
    if (u32(entry(i), 0) >= names.size()) throw Error("damaged: a section's name lies outside its table");
    if (names.compare(u32(entry(i), 0), wanted.size(), wanted) != 0) continue;
    if (u32(entry(i), 4) != section_without_bytes) return range(i);
  }
  return std::nullopt;
}

Strings ElfFile::versions_defined() const {
  Strings names;
  for (auto at = table(elf_tag::versions_defined); at;) {
    const std::string record = source_.read(*at, 20);
    names.push_back(short_name(dynamic_string(u32(source_.read(*at + u32(record, 12), 8), 0))));
    limit_records(names.size());
    at = u32(record, 16) == 0 ? std::nullopt : std::optional(*at + u32(record, 16));
  }
  return names;
}

std::vector<Linkage::VersionNeed> ElfFile::versions_needed() const {
  std::vector<Linkage::VersionNeed> needs;
  for (auto at = table(elf_tag::versions_needed); at;) {
    const std::string record = source_.read(*at, 16);
    const std::string library = short_name(dynamic_string(u32(record, 4)));
    for (std::uint64_t item_at = *at + u32(record, 8);;) {
      const std::string item = source_.read(item_at, 16);
      needs.push_back({library, short_name(dynamic_string(u32(item, 8))), (u16(item, 4) & 2U) != 0, u16(item, 6)});
      limit_records(needs.size());
      if (u32(item, 12) == 0) break;
      item_at += u32(item, 12);
    }
    at = u32(record, 12) == 0 ? std::nullopt : std::optional(*at + u32(record, 12));
  }
  return needs;
}

Linkage ElfFile::linkage() const {
  Linkage result{.header = header_};
  if (interpreter_) result.interpreter = source_.read_string(interpreter_->offset);
  for (const auto& [tag, value] : dynamic_) {
    if (tag == elf_tag::needed) result.needed.push_back(short_name(dynamic_string(value)));
    if (tag == elf_tag::soname) result.soname = dynamic_string(value);
    if (tag == elf_tag::rpath) result.rpath = dynamic_string(value);
    if (tag == elf_tag::runpath) result.runpath = dynamic_string(value);
    if (tag == elf_tag::flags_1) result.no_default_directories = (value & no_default_directories_flag) != 0;
  }
  result.versions_defined = versions_defined();
  result.versions_needed = versions_needed();
  return result;
}

}  // namespace gpuready
