#include "binary/object.hpp"

#include "base/error.hpp"
#include "base/list.hpp"
#include "binary/device_code.hpp"
#include "binary/pe.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

constexpr std::string_view archive_magic = "!<arch>\n";

Object read_elf(const ByteSource& source) {
  const ElfFile elf(source);
  if (elf.header().machine == ElfHeader::cuda) {
    static_cast<void>(elf.section(".text"));  // the section table comes last, so this notices a cut
    return {{"cubin"}, read_cubin(elf)};
  }
  if (elf.header().type == ElfHeader::object) return {{"ELF object", msg::format_elf_object()}, read_device_code(elf)};
  const Linkage linkage = elf.linkage();
  const bool program =
      elf.header().type == ElfHeader::program || (!linkage.interpreter.empty() && linkage.soname.empty());
  return {program ? FileFormat{"ELF program", msg::format_elf_program()}
                  : FileFormat{"ELF library", msg::format_elf_library()},
          read_device_code(elf), linkage};
}

Object read_static_library(const ByteSource& source) {
  constexpr std::uint64_t header_size = 60;
  Object library{{"static library", msg::format_static_library()}};
  for (std::uint64_t at = archive_magic.size(); at < source.size();) {
    const auto size = parse_number(source.read(at, header_size).substr(48, 10));
    if (!size) throw Error(msg::member_without_size());
    const Slice member(source, at + header_size, *size);
    if (member.read_some(0, 4) == elf_magic) library.code.merge(read_device_code(ElfFile(member)));
    at += header_size + *size + *size % 2;
  }
  return library;
}

}  // namespace

FileFormat directory_format() { return {"folder", msg::format_directory()}; }

FileFormat zip_format(std::string_view path) {
  return lower(path).ends_with(".whl") ? FileFormat{"wheel"} : FileFormat{"zip archive", msg::format_zip_archive()};
}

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
  if (start.starts_with(fatbin_magic)) return Object{{"fatbin"}, read_fatbins(source)};
  if (start.starts_with(archive_magic)) return read_static_library(source);
  if (start.starts_with("MZ")) {
    PeFile file = read_pe(source);
    append(file.imports, std::move(file.delayed_imports));
    return Object{
        file.is_library ? FileFormat{"Windows DLL"} : FileFormat{"Windows program", msg::format_windows_program()},
        read_pe_device_code(source),
        {},
        std::move(file.imports)};
  }
  if (auto code = read_ptx(source)) return Object{{"PTX"}, std::move(*code)};
  return std::nullopt;
}

}  // namespace gpuready
