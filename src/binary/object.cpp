#include "binary/object.hpp"

#include "base/error.hpp"
#include "base/list.hpp"
#include "binary/cubin.hpp"
#include "binary/fatbin.hpp"
#include "binary/pe.hpp"
#include "binary/ptx.hpp"

namespace gpuready {
namespace {

constexpr std::string_view archive_magic = "!<arch>\n";

Object read_elf(const ByteSource& source) {
  const ElfFile elf(source);
  if (elf.header().machine == ElfHeader::cuda) {
    static_cast<void>(elf.section(".text"));  // the section table comes last, so this notices a cut
    return {"cubin", read_cubin(elf)};
  }
  if (elf.header().type == ElfHeader::object) return {"ELF object", read_device_code(elf)};
  const Linkage linkage = elf.linkage();
  const bool program =
      elf.header().type == ElfHeader::program || (!linkage.interpreter.empty() && linkage.soname.empty());
  return {program ? "ELF program" : "ELF library", read_device_code(elf), linkage};
}

Object read_static_library(const ByteSource& source) {
  constexpr std::uint64_t header_size = 60;
  Object library{"static library"};
  for (std::uint64_t at = archive_magic.size(); at < source.size();) {
    const auto size = parse_number(source.read(at, header_size).substr(48, 10));
    if (!size) throw Error("damaged: a member of the archive has no size");
    const Slice member(source, at + header_size, *size);
    if (member.read_some(0, 4) == elf_magic) library.code.merge(read_device_code(ElfFile(member)));
    at += header_size + *size + *size % 2;
  }
  return library;
}

}  // namespace

bool may_be_object(std::string_view name, std::string_view start) {
  const std::string plain = lower(name);
  for (const std::string_view suffix : {".ptx", ".dll", ".exe", ".pyd"}) {
    if (plain.ends_with(suffix)) return true;
  }
  return start.starts_with(elf_magic) || start.starts_with(fatbin_magic) || start.starts_with(archive_magic);
}

std::optional<Object> read_object(const ByteSource& source) {
  const std::string start = source.read_some(0, 8);
  if (start.starts_with(elf_magic)) return read_elf(source);
  if (start.starts_with(fatbin_magic)) return Object{"fatbin", read_fatbins(source)};
  if (start.starts_with(archive_magic)) return read_static_library(source);
  if (start.starts_with("MZ")) {
    PeFile file = read_pe(source);
    append(file.imports, std::move(file.delayed_imports));
    return Object{
        file.is_library ? "Windows DLL" : "Windows program", read_pe_device_code(source), {}, std::move(file.imports)};
  }
  if (auto code = read_ptx(source)) return Object{"PTX", std::move(*code)};
  return std::nullopt;
}

}  // namespace gpuready
