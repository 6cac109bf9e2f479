// WSL from outside. The registry says what `wsl --list` would, in no language, and starts nothing.
#include "base/path.hpp"
#include "config/ini.hpp"
#include "host/windows/registry.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {

WslSettings read_wsl_settings(const Context& context, const std::string& profile) {
  const std::string file = join_path(profile, ".wslconfig");
  if (const auto text = context.files.read_text(file, 65536)) return read_wslconfig(file, *text);
  if (!context.files.exists(file + ".txt")) return {};
  return {.faults = {{{file + ".txt"}, "WSL reads only .wslconfig, and Notepad has added .txt to the name"}}};
}

WslInstall probe_wsl_install(const Context& context) {
  constexpr std::uint64_t wsl2_flag = 0x8;
  constexpr std::uint64_t being_installed = 3;
  constexpr std::uint64_t being_removed = 4;
  const std::string lxss = "/SOFTWARE/Microsoft/Windows/CurrentVersion/Lxss";
  const RegistryKey user("HKCU" + lxss);
  WslInstall wsl{.version = Version::parse(RegistryKey("HKLM" + lxss + "/MSI").text("Version")),
                 .distributions = std::vector<WslDistribution>(),
                 .settings = read_wsl_settings(context, context.windows_directory("USERPROFILE"))};
  for (const auto& key : user.children()) {
    const std::string name = key.text("DistributionName");
    const auto state = key.number("State");
    wsl.has_desktop_distribution |= name == "docker-desktop";
    if (name.empty() || name.starts_with("docker-desktop") || state == being_installed || state == being_removed)
      continue;
    wsl.distributions->push_back({name, (key.number("Flags").value_or(wsl2_flag) & wsl2_flag) != 0 ? 2 : 1,
                                  lower(key.name()) == lower(user.text("DefaultDistribution"))});
  }
  // The package brings its kernel. The WSL that is built in has one only after an update of its own.
  const std::string system32 = context.windows_directory("SystemRoot") + "/System32";
  const FileSystem& files = context.files;
  if (wsl.version || files.exists(context.windows_directory("LOCALAPPDATA") + "/Microsoft/WindowsApps/wsl.exe") ||
      files.exists(context.windows_directory("ProgramFiles") + "/WSL") ||
      files.exists(system32 + "/lxss/tools/kernel")) {
    wsl.has_kernel = true;
  } else if (files.is_directory(system32 + "/lxss/tools")) {
    wsl.has_kernel = false;
  }
  return wsl;
}

}  // namespace gpuready
