#include "binary/device_code.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/pattern.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

/// Format 8 has no flag for `f`, and from CUDA 13 none for `a`. The note that ptxas leaves has its command line.
void read_tool_note(const ElfFile& elf, Target& target, DeviceCode& code) {
  const auto section = elf.section(".note.nv.tkinfo");
  const std::string note = section ? Slice(elf.source(), section->offset, section->size).read_some(0, 4096) : "";
  if (const auto toolkit = Version::parse_prefix(after(note, "release "))) code.add_toolkit(*toolkit);
  const auto named = Target::parse(before(after(note, "-arch "), " "));
  if (named && named->capability == target.capability) target.scope = named->scope;
}

constexpr std::size_t container_header_size = 16;
constexpr std::size_t entry_header_size = 48;
constexpr int most_entries = 1'000'000;

enum EntryKind : std::uint32_t { ptx = 1, cubin = 2, link_time_ir = 8 };
enum EntryFlag : std::uint64_t { debug = 0x2, exact_target = 0x100000, family_target = 0x200000 };

class FatbinReader {
 public:
  DeviceCode read(const ByteSource& source) && {
    for (auto at = source.find(fatbin_magic); at;) {
      count_one();
      const std::string header = source.read(*at, container_header_size);
      if (u16(header, 6) < container_header_size) throw Error(msg::short_fatbin_header());
      const std::uint64_t start = *at + u16(header, 6);
      const Slice entries(source, start, u64(header, 8));
      read_entries(entries);
      at = source.find(fatbin_magic, start + entries.size());
    }
    return std::move(code_);
  }

 private:
  void count_one() {
    if (++seen_ > most_entries) throw Error(msg::too_many_fatbin_entries());
  }

  void read_entries(const ByteSource& entries) {
    for (std::uint64_t at = 0; at < entries.size();) {
      count_one();
      const std::string header = entries.read(at, entry_header_size);
      if (u32(header, 4) < entry_header_size) throw Error(msg::short_entry_header());
      const Slice payload(entries, at + u32(header, 4), u64(header, 8));
      add(header, payload);
      at += u32(header, 4) + payload.size();
    }
  }

  void add(std::string_view header, const ByteSource& payload) {
    const std::uint32_t kind = u16(header, 0);
    if (kind == link_time_ir) code_.link_time_ir = true;
    if (kind != ptx && kind != cubin) return;
    if (u32(header, 28) < 10 || u32(header, 28) > 999) throw Error(msg::entry_without_architecture());

    const std::uint64_t flags = u64(header, 40);
    code_.debug = code_.debug || (flags & debug) != 0;
    Target target{kind == ptx ? Target::Kind::ptx : Target::Kind::cubin, {static_cast<int>(u32(header, 28))}};
    if ((flags & family_target) != 0) target.scope = Target::Scope::family;
    if ((flags & exact_target) != 0) target.scope = Target::Scope::exact;
    const int format_major = static_cast<int>(u16(header, 26));
    const int format_minor = static_cast<int>(u16(header, 24));
    if (kind == ptx) return code_.add({target, Version{format_major, format_minor}});

    code_.add({target});
    if (format_major == 1 && format_minor >= 8) code_.add_format_8(target.capability);
    if (cubins_to_open_ > 0 && u32(header, 16) == 0) read_toolkit(payload);
  }

  void read_toolkit(const ByteSource& payload) {
    --cubins_to_open_;
    try {
      if (const auto toolkit = read_cubin(ElfFile(payload)).toolkit) code_.add_toolkit(*toolkit);
    } catch (const Error&) {
      cubins_to_open_ = 0;  // a packing that we do not know: the entry headers still hold
    }
  }

  DeviceCode code_;
  int seen_ = 0;
  int cubins_to_open_ = 4;
};

/// The first few words outside comments.
Strings opening_words(std::string_view text) {
  static const Pattern token(R"((?://|#)[^\n]*|(?s:/\*.*?(?:\*/|$))|([^\s,][^\s,/]*))");
  Strings result;
  for (auto match = token.first(text); match && result.size() < 8; match = token.first(text, match->end)) {
    if (!match->groups[0].empty()) result.push_back(match->groups[0]);
  }
  return result;
}

}  // namespace

DeviceCode read_cubin(const ElfFile& elf) {
  const ElfHeader& header = elf.header();
  if (header.machine != ElfHeader::cuda) throw Error(msg::not_cubin());
  const bool format_8 = header.abi_version >= 8;
  DeviceCode code;
  Target target{Target::Kind::cubin, {static_cast<int>((format_8 ? header.flags >> 8U : header.flags) & 0xFFU)}};
  if (target.capability.number < 10) throw Error(msg::cubin_without_architecture());
  if ((header.flags & (format_8 ? 0x8U : 0x800U)) != 0) target.scope = Target::Scope::exact;
  if (format_8) {
    code.add_format_8(target.capability);
    read_tool_note(elf, target, code);
  } else if (header.version >= 50 && header.version < 1000) {
    code.add_toolkit({static_cast<int>(header.version / 10), static_cast<int>(header.version % 10)});
  }
  code.add({target});
  return code;
}

DeviceCode read_device_code(const ElfFile& elf) {
  if (elf.header().machine == ElfHeader::cuda) return read_cubin(elf);
  if (!elf.has_sections()) return read_fatbins(elf.source());
  // A linked file keeps its relocatable code too, but only the finished fatbins are loaded.
  for (const std::string_view name : {".nv_fatbin", "__nv_relfatbin"}) {
    const auto section = elf.section(name);
    if (!section || section->size == 0) continue;
    const Slice bytes(elf.source(), section->offset, section->size);
    if (!bytes.find(fatbin_magic)) throw Error(msg::section_without_fatbin());
    return read_fatbins(bytes);
  }
  return {};
}

DeviceCode read_fatbins(const ByteSource& source) { return FatbinReader().read(source); }

std::optional<DeviceCode> read_ptx(const ByteSource& source) {
  const Strings opening = opening_words(decode_text(source.read_some(0, 256U << 10U)));
  if (opening.size() < 2 || opening[0] != ".version") return std::nullopt;
  const auto version = Version::parse(opening[1]);
  if (!version) throw Error(msg::ptx_without_version());
  for (std::size_t i = 3; i < opening.size() && opening[2] == ".target"; ++i) {
    auto target = Target::parse(opening[i]);
    if (!target) continue;
    target->kind = Target::Kind::ptx;
    DeviceCode code;
    code.add({*target, version});
    return code;
  }
  throw Error(msg::ptx_without_target());
}

}  // namespace gpuready
