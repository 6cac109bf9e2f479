#pragma once

#include <string>

namespace gpuready {

/// Adds an archive's files to `directory`, without the one directory that holds them all in the archive. Throws Error
/// for an entry that could reach outside `directory`: an absolute path, a `..`, a link that leads out, or a path
/// through a link.
void extract(const std::string& archive, const std::string& directory);

}  // namespace gpuready
