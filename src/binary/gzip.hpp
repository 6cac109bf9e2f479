#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace gpuready {

/// The whole of a file, unpacked if it is gzipped. Throws Error if it is damaged or comes to more than `limit` bytes.
std::string read_unpacked(const ByteSource& source, std::size_t limit);

}  // namespace gpuready
