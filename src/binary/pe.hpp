#pragma once

#include "base/bytes.hpp"
#include "base/device_code.hpp"
#include "base/version.hpp"

namespace gpuready {

/// A Windows program or DLL.
struct PeFile {
  bool is_library = false;
  bool wide = true;
  /// The linker's version. For Visual Studio's linker it is the toolset's.
  Version linker;
  /// The file version of its version resource.
  std::optional<Version> version;
  Strings imports;
  /// The DLLs that are loaded on first use.
  Strings delayed_imports;
};

/// Each reads a Windows program or DLL, and throws Error if it is damaged.
PeFile read_pe(const ByteSource& source);
DeviceCode read_pe_device_code(const ByteSource& source);

}  // namespace gpuready
