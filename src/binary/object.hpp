#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/device_code.hpp"
#include "binary/elf.hpp"

namespace gpuready {

/// One compiled file of any format, recognised by its content.
struct Object {
  /// "ELF library", "PTX" and so on.
  std::string format;
  DeviceCode code;
  /// ELF programs and libraries only.
  std::optional<Linkage> linkage;
  /// Windows programs and libraries only.
  std::optional<Strings> dll_imports;
};

/// Whether a member of a directory or a wheel is worth reading, given its first eight bytes.
bool may_be_object(std::string_view name, std::string_view start);

/// Nothing if the format is not one of ours. Throws Error if it is, and the file is damaged.
std::optional<Object> read_object(const ByteSource& source);

}  // namespace gpuready
