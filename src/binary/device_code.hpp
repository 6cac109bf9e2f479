#pragma once

#include "base/device_code.hpp"
#include "binary/elf.hpp"

// Readers of the forms that device code comes in. Each throws Error on damage.
namespace gpuready {

inline constexpr std::string_view fatbin_magic{"\x50\xED\x55\xBA\x01\x00", 6};

/// Sums up every fatbin in `source` from the headers alone: nothing is decompressed.
DeviceCode read_fatbins(const ByteSource& source);
/// Returns the target and the toolkit of a bare cubin. Throws Error if `elf` is not one.
DeviceCode read_cubin(const ElfFile& elf);
/// Returns the device code of any ELF file: a cubin itself, or the fatbins in a program, a library or an object.
DeviceCode read_device_code(const ElfFile& elf);
/// Returns the target of PTX text, or nothing if `source` does not start as PTX does.
std::optional<DeviceCode> read_ptx(const ByteSource& source);

}  // namespace gpuready
