#pragma once

#include <string>

// In Windows: keeps what users can write out of the way of an elevated process.
namespace gpuready {

/// Throws Error if someone who is no administrator could change `directory`, its files or the records in it. Does
/// nothing in Linux.
void require_protected(const std::string& directory);
/// Replaces the variables and the current directory, which the user has chosen, by the system's own. Throws Error.
void use_system_environment();

}  // namespace gpuready
