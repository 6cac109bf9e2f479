#include "probe/wsl/wsl.hpp"

#include "config/ini.hpp"
#include "host/windows/registry.hpp"
#include "msg/probe.hpp"

namespace gpuready {
namespace {

Strings linux_driver_files(const Context& context) {
  Strings found;
  const auto consider = [&](const std::string& path) {
    const auto real = context.files.real_path(path);
    if (real && !is_within(*real, "/usr/lib/wsl")) add_once(found, *real);
  };
  // A Linux driver's libraries carry its version in their names. The toolkit's stubs and WSL's own do not.
  for (const auto& directory : context.libraries.default_directories(context.platform)) {
    for (const auto& path :
         context.glob_each(directory, {"libcuda.so.*", "libnvidia-ml.so.*", "nvidia/current/libcuda.so.*"})) {
      if (version_in_name(path, 2).value_or(Version()).major_part() > 100) consider(path);
    }
  }
  if (!found.empty()) consider("/usr/bin/nvidia-smi");
  return found;
}

}  // namespace

std::optional<std::uint64_t> meminfo_bytes(const std::string& meminfo, std::string_view key) {
  const auto kibibytes = parse_number(before(field(meminfo, key, ':').value_or(""), " "));
  return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
}

std::map<std::string, std::string> windows_mounts(const Context& context) {
  std::map<std::string, std::string> mounts;
  for (const auto& line : lines(context.text("/proc/mounts"))) {
    const Strings fields = words(line);
    if (fields.size() < 4 || fields[1] == "/" || is_within(fields[1], "/usr/lib/wsl")) continue;
    if (fields[2] != "drvfs" && fields[2] != "virtiofs" && !contains(fields[3], "aname=drvfs")) continue;
    const std::string point = replace_all(fields[1], "\\040", " ");
    const std::string source = contains(fields[3], "path=") ? std::string(after(fields[3], "path=")) : fields[0];
    mounts[point] = lower(source.size() > 1 && source[1] == ':' ? source.substr(0, 1) : file_name(point));
  }
  return mounts;
}

std::optional<Wsl> probe_wsl(const Context& context, const System& system) {
  const FileSystem& files = context.files;
  if (system.windows) return std::nullopt;
  // A custom kernel may not say "microsoft", and a disk image has no kernel to ask.
  const bool has_libcuda = files.is_file("/usr/lib/wsl/lib/libcuda.so.1");
  if (!contains(lower(system.kernel), "microsoft") && !files.exists("/dev/dxg") && !has_libcuda &&
      !files.exists("/run/WSL")) {
    return std::nullopt;
  }
  const IniFile config(context.text("/etc/wsl.conf", 65536));
  const std::string meminfo = context.text("/proc/meminfo");
  Wsl wsl{.version = contains(system.kernel, "Microsoft") && !contains(system.kernel, "WSL2") ? 1 : 2,
          .distribution = context.variable("WSL_DISTRO_NAME"),
          .has_lib_directory = !files.glob("/usr/lib/wsl/lib", "lib*").empty(),
          .has_libcuda = has_libcuda,
          .gpu_disabled = config.flag("gpu.enabled") == false,
          .ldconfig_disabled = config.flag("automount.ldconfig") == false,
          .linux_driver_files = linux_driver_files(context),
          .memory = meminfo_bytes(meminfo, "MemTotal"),
          .swap = meminfo_bytes(meminfo, "SwapTotal")};
  if (files.exists("/dev/dxg") || !system.kernel.empty()) wsl.has_dxg = files.exists("/dev/dxg");
  const std::string here = context.environment.directory();
  for (const auto& entry : windows_mounts(context)) {
    wsl.windows_mounts.push_back(entry.first);
    if (files.is_live() && is_within(here, entry.first)) wsl.project_on_windows = here;
  }
  return wsl;
}

WslSettings read_wsl_settings(const Context& context, const std::string& profile) {
  const std::string file = join_path(profile, ".wslconfig");
  if (const auto text = context.files.read_text(file, 65536)) return read_wslconfig(file, *text);
  if (!context.files.exists(file + ".txt")) return {};
  return {.faults = {{{file + ".txt"}, msg::wslconfig_txt()}}};
}

// The registry says what `wsl --list` would, in no language, and starts nothing.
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
