#pragma once

#include <map>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace gpuready {

inline constexpr std::string_view elf_magic = "\177ELF";

/// Dynamic tags from the ELF specification. <elf.h> does not exist on Windows.
namespace elf_tag {
inline constexpr std::uint64_t needed = 1;
inline constexpr std::uint64_t hash = 4;
inline constexpr std::uint64_t strings = 5;
inline constexpr std::uint64_t symbols = 6;
inline constexpr std::uint64_t soname = 14;
inline constexpr std::uint64_t rpath = 15;
inline constexpr std::uint64_t runpath = 29;
inline constexpr std::uint64_t gnu_hash = 0x6FFFFEF5;
inline constexpr std::uint64_t symbol_versions = 0x6FFFFFF0;
inline constexpr std::uint64_t flags_1 = 0x6FFFFFFB;
inline constexpr std::uint64_t versions_defined = 0x6FFFFFFC;
inline constexpr std::uint64_t versions_needed = 0x6FFFFFFE;
}  // namespace elf_tag

struct ElfHeader {
  enum Machine : std::uint32_t { x86 = 3, x86_64 = 62, aarch64 = 183, cuda = 190 };
  enum Type : std::uint32_t { object = 1, program = 2 };

  bool wide = true;
  std::uint32_t abi_version = 0;
  std::uint32_t type = 0;
  std::uint32_t machine = 0;
  std::uint32_t version = 0;
  std::uint32_t flags = 0;

  /// Throws Error unless `source` starts with a little-endian ELF header.
  static ElfHeader read(const ByteSource& source);
  [[nodiscard]] bool same_platform(const ElfHeader& other) const {
    return wide == other.wide && machine == other.machine;
  }
};

/// What the dynamic loader reads from a file.
struct Linkage {
  struct VersionNeed {
    std::string library;
    std::string version;
    bool weak = false;
    std::uint32_t index = 0;
  };

  ElfHeader header;
  std::string interpreter;
  std::string soname;
  Strings needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool no_default_directories = false;
  Strings versions_defined;
  std::vector<VersionNeed> versions_needed;
};

/// Reads an ELF file piece by piece, so that a library of a gigabyte costs a few small reads. Like the loader, it
/// finds the dynamic tables through the program headers. Any method throws Error on damage.
class ElfFile {
 public:
  struct Range {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  struct Import {
    std::string symbol;
    std::string library;
  };

  /// `source` must outlive this.
  explicit ElfFile(const ByteSource& source);

  [[nodiscard]] const ByteSource& source() const { return source_; }
  [[nodiscard]] const ElfHeader& header() const { return header_; }
  [[nodiscard]] bool has_sections() const { return u64_or_32(raw_header_, 40, 32) != 0; }
  [[nodiscard]] std::optional<Range> section(std::string_view name) const;
  [[nodiscard]] Linkage linkage() const;

  /// Returns the symbols that this file must get from the libraries of `needs`.
  [[nodiscard]] std::vector<Import> imports(const std::vector<Linkage::VersionNeed>& needs) const;
  /// Returns the symbols that some other file must define.
  [[nodiscard]] Strings undefined_symbols() const;
  [[nodiscard]] bool exports(std::string_view symbol) const { return exported_address(symbol).has_value(); }
  /// Returns the first bytes of an exported constant.
  [[nodiscard]] std::optional<std::string> constant(std::string_view symbol, std::size_t size) const;
  [[nodiscard]] std::uint64_t symbol_count() const;

 private:
  struct Segment {
    std::uint64_t address = 0;
    Range bytes;
  };
  struct Symbol {
    std::uint32_t name = 0;
    bool weak = false;
    bool defined = false;
    std::uint64_t address = 0;
  };

  /// Reads a field whose offset and width depend on the file's class.
  [[nodiscard]] std::uint64_t u64_or_32(std::string_view bytes, std::size_t wide_at, std::size_t narrow_at) const {
    return header_.wide ? u64(bytes, wide_at) : u32(bytes, narrow_at);
  }
  void read_dynamic(Range range);
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const;
  /// Returns the file offset of the table that a dynamic tag points at.
  [[nodiscard]] std::optional<std::uint64_t> table(std::uint64_t tag) const;
  [[nodiscard]] std::string dynamic_string(std::uint64_t index) const;
  [[nodiscard]] Strings versions_defined() const;
  [[nodiscard]] std::vector<Linkage::VersionNeed> versions_needed() const;
  [[nodiscard]] Symbol symbol_at(std::uint64_t index) const;
  [[nodiscard]] std::optional<std::uint64_t> exported_address(std::string_view symbol) const;
  [[nodiscard]] std::vector<std::uint64_t> hash_chain(std::string_view symbol) const;

  const ByteSource& source_;
  ElfHeader header_;
  std::string raw_header_;
  std::vector<Segment> segments_;
  std::optional<Range> interpreter_;
  std::multimap<std::uint64_t, std::uint64_t> dynamic_;
};

}  // namespace gpuready
