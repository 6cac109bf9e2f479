#pragma once

#include <string>

namespace gpuready {

/// Returns a file's SHA-256 in lower-case hexadecimal. Throws Error if it cannot be read.
std::string sha256_of(const std::string& path);

}  // namespace gpuready
