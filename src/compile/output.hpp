// The file that `build` leaves in the user's directory.
#pragma once

#include "compile/inputs.hpp"

namespace gpuready {

/// Whether the flags ask for an object, PTX or a cubin in place of a program.
bool stops_early(const Strings& flags);

/// `typed`, or else a name after the first source. Throws Error if that is the name of a source or a header.
std::string output_of(const Strings& sources, const Strings& flags, const std::string& typed);

}  // namespace gpuready
