#pragma once

#include "host/environment.hpp"

namespace gpuready {

/// Parses a command line, runs its command, prints the result, and returns the exit status. `arguments` are without
/// the program's name.
int run_command_line(Environment environment, Strings arguments);

}  // namespace gpuready
