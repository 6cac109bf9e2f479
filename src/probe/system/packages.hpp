#pragma once

#include <string>

#include "machine/machine.hpp"
#include "probe/context.hpp"

namespace gpuready {

/// This machine's architecture as dpkg names it.
std::string dpkg_architecture(const Context& context);
bool dpkg_was_interrupted(const FileSystem& files);
/// The files of sources that apt reads, in its order.
Strings apt_source_files(const FileSystem& files);
/// The entries of apt and dnf for NVIDIA's and Docker's repositories.
PackageSources probe_package_sources(const Context& context);
/// Fills `packages` and `package_state`, from files alone.
void probe_system_packages(const Context& context, System& system);

}  // namespace gpuready
