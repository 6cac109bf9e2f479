#pragma once

#include "diagnose/remedy.hpp"
#include "diagnose/situation.hpp"

namespace gpuready {

/// "through LD_LIBRARY_PATH"
Message describe_search(FoundBy found_by);
/// Returns the remedy that makes the loader find the libraries in `directory`: for `framework` or, if that is null, for
/// new programs.
Remedy find_libraries_in(const Situation& situation, const std::string& directory, const Framework* framework);
/// Returns the remedies that stop the loader from taking the file at `path`.
std::vector<Remedy> stop_loading(const std::string& path, FoundBy found_by,
                                 DriverLibrary::Kind kind = DriverLibrary::Kind::driver);

}  // namespace gpuready
