#pragma once

#include "probe/context.hpp"

namespace gpuready {

/// Returns this machine's architecture as dpkg names it.
std::string dpkg_architecture(const Context& context);
bool dpkg_was_interrupted(const FileSystem& files);
/// Returns the files of sources that apt reads, in its order.
Strings apt_source_files(const FileSystem& files);
/// Returns the entries of apt and dnf for NVIDIA's and Docker's repositories.
PackageSources probe_package_sources(const Context& context);
/// Fills `packages` and `package_state`, from files alone.
void probe_system_packages(const Context& context, System& system);

}  // namespace gpuready
