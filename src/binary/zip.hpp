#pragma once

#include <functional>

#include "base/bytes.hpp"
#include "host/environment.hpp"

namespace gpuready {

inline constexpr std::string_view zip_magic = "PK\x03\x04";

/// Calls `visit` for each member that `wanted` accepts by its name and first eight bytes. A large member passes
/// through a temporary file; member names are never used as paths. Throws Error on damage or past a limit.
void for_each_zip_member(const Environment& environment, const ByteSource& archive,
                         const std::function<bool(std::string_view name, std::string_view start)>& wanted,
                         const std::function<void(const std::string& name, const ByteSource& content)>& visit);

}  // namespace gpuready
