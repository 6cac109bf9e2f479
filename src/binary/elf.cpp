#include "binary/elf.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

enum SegmentType : std::uint32_t { load = 1, dynamic = 2, interpreter = 3 };
constexpr std::uint32_t section_without_bytes = 8;
constexpr std::uint64_t no_default_directories_flag = 0x800;
constexpr std::size_t most_records = 4096;
constexpr std::size_t longest_name = 4096;

void limit_records(std::size_t count) {
  if (count > most_records) throw Error(msg::too_many_records());
}

std::string short_name(std::string name) {
  if (name.size() > longest_name) throw Error(msg::name_too_long());
  return name;
}

constexpr std::size_t longest_chain = 65536;
constexpr std::uint64_t most_symbols = 4'000'000;

std::uint32_t word_at(const ByteSource& source, std::uint64_t offset) { return u32(source.read(offset, 4), 0); }

void extend(std::vector<std::uint64_t>& chain, std::uint64_t index) {
  if (chain.size() == longest_chain) throw Error(msg::endless_hash_chain());
  chain.push_back(index);
}

class GnuHash {
 public:
  GnuHash(const ByteSource& source, std::uint64_t offset, bool wide) : source_(source) {
    const std::string header = source.read(offset, 16);
    buckets_ = u32(header, 0);
    first_symbol_ = u32(header, 4);
    buckets_at_ = offset + 16 + std::uint64_t{u32(header, 8)} * (wide ? 8 : 4);
    if (buckets_ == 0) throw Error(msg::no_hash_buckets());
  }

  [[nodiscard]] std::vector<std::uint64_t> chain_of(std::string_view symbol) const {
    std::uint32_t hash = 5381;
    for (const char c : symbol) hash = hash * 33 + static_cast<unsigned char>(c);
    return chain_from(word_at(source_, buckets_at_ + hash % buckets_ * 4));
  }

  [[nodiscard]] std::uint64_t symbol_count() const {
    const std::string buckets = source_.read(buckets_at_, buckets_ * 4);
    std::uint32_t last = 0;
    for (std::size_t at = 0; at < buckets.size(); at += 4) last = std::max(last, u32(buckets, at));
    const auto chain = chain_from(last);
    return chain.empty() ? first_symbol_ : chain.back() + 1;
  }

 private:
  [[nodiscard]] std::vector<std::uint64_t> chain_from(std::uint64_t index) const {
    std::vector<std::uint64_t> chain;
    for (; index != 0 && index >= first_symbol_; ++index) {
      extend(chain, index);
      if ((word_at(source_, buckets_at_ + (buckets_ + index - first_symbol_) * 4) & 1U) != 0) break;
    }
    return chain;
  }

  const ByteSource& source_;
  std::uint64_t buckets_ = 0;
  std::uint64_t first_symbol_ = 0;
  std::uint64_t buckets_at_ = 0;
};

std::vector<std::uint64_t> classic_chain(const ByteSource& source, std::uint64_t table, std::string_view symbol) {
  std::uint32_t hash = 0;
  for (const char c : symbol) {
    hash = (hash << 4U) + static_cast<unsigned char>(c);
    hash = (hash ^ ((hash & 0xF0000000U) >> 24U)) & 0x0FFFFFFFU;
  }
  const std::uint64_t buckets = word_at(source, table);
  std::vector<std::uint64_t> chain;
  for (std::uint64_t index = buckets == 0 ? 0 : word_at(source, table + 8 + hash % buckets * 4); index != 0;
       index = word_at(source, table + 8 + (buckets + index) * 4)) {
    extend(chain, index);
  }
  return chain;
}

}  // namespace

ElfHeader ElfHeader::read(const ByteSource& source) {
  const std::string bytes = source.read_some(0, 64);
  if (bytes.empty()) throw Error(msg::file_empty());
  if (!bytes.starts_with(elf_magic)) throw Error(msg::not_elf());
  if (u8(bytes, 5) == 2) throw Error(msg::big_endian());
  if (u8(bytes, 5) != 1 || (u8(bytes, 4) != 1 && u8(bytes, 4) != 2)) throw Error(msg::bad_elf_header());
  const bool is_wide = u8(bytes, 4) == 2;
  return {is_wide, u8(bytes, 8), u16(bytes, 16), u16(bytes, 18), u32(bytes, 20), u32(bytes, is_wide ? 48 : 36)};
}

ElfFile::ElfFile(const ByteSource& source)
    : source_(source), header_(ElfHeader::read(source)), raw_header_(source.read(0, header_.wide ? 64 : 52)) {
  const std::size_t size = header_.wide ? 56 : 32;
  const std::size_t count = u16(raw_header_, header_.wide ? 56 : 44);
  if (count == 0 && header_.type != ElfHeader::object && header_.machine != ElfHeader::cuda) {
    throw Error(msg::no_program_headers());
  }
  if (count == 0) return;
  if (u16(raw_header_, header_.wide ? 54 : 42) != size) throw Error(msg::bad_program_headers());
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
  throw Error(msg::table_outside_segments());
}

std::optional<std::uint64_t> ElfFile::table(std::uint64_t tag) const {
  const auto found = dynamic_.find(tag);
  if (found == dynamic_.end()) return std::nullopt;
  return offset_of(found->second);
}

std::string ElfFile::dynamic_string(std::uint64_t index) const {
  const auto strings = table(elf_tag::strings);
  if (!strings || index > source_.size()) throw Error(msg::name_outside_strings());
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
  if (count > source_.size() || names_index >= count) throw Error(msg::bad_section_table());

  const std::string headers = source_.read(start, count * size);
  const auto entry = [&](std::uint64_t index) { return std::string_view(headers).substr(index * size, size); };
  const auto range = [&](std::uint64_t i) { return Range{u64_or_32(entry(i), 24, 16), u64_or_32(entry(i), 32, 20)}; };
  const std::string names = source_.read(range(names_index).offset, range(names_index).size);
  const std::string wanted = std::string(name) + '\0';
  for (std::uint64_t i = 0; i < count; ++i) {
    if (u32(entry(i), 0) >= names.size()) throw Error(msg::bad_section_name());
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

// Symbols are found through the hash tables, as the loader finds them: a framework has tens of megabytes of names.
ElfFile::Symbol ElfFile::symbol_at(std::uint64_t index) const {
  const auto symbols = table(elf_tag::symbols);
  if (!symbols) throw Error(msg::no_symbol_table());
  const std::uint64_t size = header_.wide ? 24 : 16;
  const std::string entry = source_.read(*symbols + index * size, size);
  return {u32(entry, 0), u8(entry, header_.wide ? 4 : 12) >> 4U == 2, u16(entry, header_.wide ? 6 : 14) != 0,
          u64_or_32(entry, 8, 4)};
}

std::vector<std::uint64_t> ElfFile::hash_chain(std::string_view symbol) const {
  if (const auto at = table(elf_tag::gnu_hash)) return GnuHash(source_, *at, header_.wide).chain_of(symbol);
  if (const auto at = table(elf_tag::hash)) return classic_chain(source_, *at, symbol);
  return {};
}

std::uint64_t ElfFile::symbol_count() const {
  if (const auto at = table(elf_tag::hash)) return word_at(source_, *at + 4);
  const auto at = table(elf_tag::gnu_hash);
  if (!at) return 0;
  // A file that exports nothing has a hash table that says nothing of its imports.
  const std::uint64_t count = GnuHash(source_, *at, header_.wide).symbol_count();
  const auto listed = count > 1 ? std::nullopt : section(".dynsym");
  return listed ? listed->size / (header_.wide ? 24 : 16) : count;
}

std::optional<std::uint64_t> ElfFile::exported_address(std::string_view symbol) const {
  for (const std::uint64_t index : hash_chain(symbol)) {
    const Symbol candidate = symbol_at(index);
    if (candidate.defined && dynamic_string(candidate.name) == symbol) return candidate.address;
  }
  return std::nullopt;
}

std::optional<std::string> ElfFile::constant(std::string_view symbol, std::size_t size) const {
  const auto address = exported_address(symbol);
  if (!address) return std::nullopt;
  return source_.read(offset_of(*address), size);
}

Strings ElfFile::undefined_symbols() const {
  std::uint64_t count = symbol_count();
  if (count > most_symbols) throw Error(msg::too_many_symbols());
  // A GNU hash table covers the defined symbols, which come last.
  if (const auto at = table(elf_tag::gnu_hash); at && word_at(source_, *at + 4) > 1)
    count = std::min<std::uint64_t>(count, word_at(source_, *at + 4));
  Strings names;
  for (std::uint64_t i = 1; i < count; ++i) {
    if (names.size() == longest_chain) throw Error(msg::too_many_imports());
    const Symbol symbol = symbol_at(i);
    if (!symbol.defined && !symbol.weak) names.push_back(dynamic_string(symbol.name).substr(0, 4096));
  }
  return names;
}

std::vector<ElfFile::Import> ElfFile::imports(const std::vector<Linkage::VersionNeed>& needs) const {
  std::vector<Import> result;
  const auto versions_at = table(elf_tag::symbol_versions);
  if (!versions_at || needs.empty()) return result;
  const std::uint64_t count = symbol_count();
  if (count > most_symbols) throw Error(msg::too_many_symbols());
  std::map<std::uint32_t, const std::string*> library_of;
  for (const auto& need : needs) library_of.emplace(need.index, &need.library);

  const std::string versions = source_.read(*versions_at, count * 2);
  for (std::uint64_t i = 1; i < count; ++i) {
    const auto library = library_of.find(u16(versions, i * 2) & 0x7FFFU);
    if (library == library_of.end()) continue;
    if (result.size() == longest_chain) throw Error(msg::too_many_imports());
    const Symbol symbol = symbol_at(i);
    if (!symbol.defined && !symbol.weak)
      result.push_back({dynamic_string(symbol.name).substr(0, 4096), *library->second});
  }
  return result;
}

}  // namespace gpuready
