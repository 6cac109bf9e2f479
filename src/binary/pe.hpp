#pragma once

#include "base/bytes.hpp"
#include "base/device_code.hpp"
#include "base/version.hpp"

namespace gpuready {

/// A Windows program or DLL.
struct PeFile {
  bool is_library = false;
  bool wide = true;
  /// With Visual Studio's linker, that of the toolset.
  Version linker;
  /// The file version of its version resource.
  std::optional<Version> version;
  Strings imports;
  /// Those loaded on first use.
  Strings delayed_imports;
};

/// Both throw Error on damage.
PeFile read_pe(const ByteSource& source);
DeviceCode read_pe_device_code(const ByteSource& source);

}  // namespace gpuready
