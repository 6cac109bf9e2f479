#pragma once

#include "machine/inspection.hpp"
#include "probe/probe.hpp"

namespace gpuready {

/// Reads a program, library, cubin, PTX or fatbin file, a wheel or a directory, as seen under `root`. Nothing is run.
/// Throws an Error that names the file if it cannot be read.
Inspection inspect(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                   const std::string& root, const std::string& typed_path);

}  // namespace gpuready
