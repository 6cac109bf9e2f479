#pragma once

#include "base/bytes.hpp"
#include "base/device_code.hpp"
#include "base/message.hpp"
#include "binary/elf.hpp"

namespace gpuready {

/// The name of a format, such as "ELF library". It is only printed.
struct FileFormat {
  std::string in_json;
  Message for_people = verbatim(in_json);
};
/// The formats that hold files of the other formats. A zip archive is a wheel if `path` says so.
FileFormat directory_format();
FileFormat zip_format(std::string_view path);

/// One compiled file of any format, recognised by its content.
struct Object {
  FileFormat format;
  DeviceCode code;
  /// ELF programs and libraries only.
  std::optional<Linkage> linkage;
  /// Windows programs and libraries only.
  std::optional<Strings> dll_imports;
};

/// Whether a member of a directory or a wheel is worth reading, given its first eight bytes.
bool may_be_object(std::string_view name, std::string_view start);

/// Returns nothing for an unknown format. Throws Error if the format is known and the file is damaged.
std::optional<Object> read_object(const ByteSource& source);

}  // namespace gpuready
