#pragma once

#include "probe/context.hpp"

namespace gpuready {

/// Returns nothing outside WSL.
std::optional<Wsl> probe_wsl(const Context& context, const System& system);
/// Returns each directory that is mounted from Windows, with its drive's letter in lower case.
std::map<std::string, std::string> windows_mounts(const Context& context);

/// What Windows' own programs say inside WSL, where they can be started.
struct Interop {
  std::optional<int> build;
  std::optional<Windows> windows;
  std::vector<Host> hosts;
};
/// Asks nvidia-smi.exe too if `options.live` allows it.
Interop ask_windows(const Context& context, const ProbeOptions& options, std::chrono::milliseconds limit);

/// Returns what Windows has of WSL.
WslInstall probe_wsl_install(const Context& context);
/// Reads .wslconfig in the user's profile directory.
WslSettings read_wsl_settings(const Context& context, const std::string& profile);
/// Returns a figure in the text of /proc/meminfo.
std::optional<std::uint64_t> meminfo_bytes(const std::string& meminfo, std::string_view key);

}  // namespace gpuready
