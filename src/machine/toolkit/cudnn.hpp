#pragma once

#include "machine/fact.hpp"

#include "base/device_code.hpp"
#include "base/loaded_library.hpp"

namespace gpuready {

struct Cudnn {
  FIELDS;
  struct Part {
    FIELDS;
    LoadedLibrary FIELD(library);
    std::optional<Version> FIELD(version);
    /// Whether a copy lies beside libcudnn, whichever is loaded.
    bool FIELD(beside_main);
  };

  LoadedLibrary FIELD(library);
  std::optional<Version> FIELD(version);
  /// The CUDA major version that it was built for.
  std::optional<int> FIELD(cuda_major);
  std::optional<DeviceCode> FIELD(kernels);
  std::vector<Part> FIELD(parts);
  bool FIELD(zlib_missing);
  /// The wheels that own its directory, with their versions. More than one have overwritten each other.
  std::map<std::string, std::string> FIELD(wheels, Redact::as_label);

  /// "9.1.0 for CUDA 12"
  [[nodiscard]] Message describe() const;
};

}  // namespace gpuready
