// Windows from inside WSL, through programs that every Windows has. Only their numbers and names are read, which no
// language translates.
#include "base/encoding.hpp"
#include "msg/probe.hpp"
#include "probe/gpu/gpus.hpp"
#include "probe/wsl/wsl.hpp"
#include "remote/command_runner.hpp"

namespace gpuready {
namespace {

std::optional<std::string> system_directory(const Context& context) {
  Strings directories;
  for (const auto& entry : windows_mounts(context)) directories.push_back(entry.first + "/Windows/System32");
  append(directories, context.environment.program_directories());
  directories.emplace_back("/mnt/c/Windows/System32");
  const auto program = context.find_program("reg.exe", directories);
  return program ? std::optional(parent_path(*program)) : std::nullopt;
}

/// Returns the value in a line such as "    CurrentBuildNumber    REG_SZ    19045".
std::string registry_value(const std::string& listing, const std::string& name) {
  for (const auto& line : lines(listing)) {
    const Strings parts = words(line);
    if (parts.size() >= 3 && parts[0] == name) return parts[2];
  }
  return "";
}

std::optional<std::string> profile_directory(const Context& context, const CommandRunner& here,
                                             const std::string& system32) {
  // With /u it writes UTF-16, and not the legacy code page. Unlike echo, set never takes the value for a command.
  const ProcessResult result = here.run({system32 + "/cmd.exe", "/u", "/d", "/c", "set", "USERPROFILE"});
  const std::string path =
      from_windows_path(field(decode_text(result.output, encoding::utf16le), "USERPROFILE", '=').value_or(""));
  for (const auto& [point, letter] : windows_mounts(context)) {
    if (lower(path).starts_with(letter + ":/") && context.files.is_directory(point + path.substr(2)))
      return point + path.substr(2);
  }
  return std::nullopt;
}

std::vector<Host> ask_nvidia_smi(const Context& context, const CommandRunner& here, const std::string& system32) {
  const auto program = context.find_program(
      "nvidia-smi.exe", {system32, parent_path(parent_path(system32)) + "/Program Files/NVIDIA Corporation/NVSMI"});
  if (!program) return {};
  const ProcessResult result =
      here.run({*program, "--query-gpu=pci.bus_id,pci.device_id,driver_version,driver_model.current,memory.total,name",
                "--format=csv,noheader,nounits"});
  Host host{Host::Kind::windows, std::vector<Gpu>()};
  for (const auto& line : result.succeeded() ? lines(decode_text(result.output)) : Strings()) {
    Strings columns = split(line, ",");
    for (auto& column : columns) column = std::string(trim(column));
    const auto ids = columns.size() < 6 ? std::nullopt : parse_number(lower(columns[1]), 16);
    if (!ids) continue;
    Gpu gpu = gpu_of_pci_id(context.knowledge(), *ids >> 16U);
    gpu.address = lower(columns[0]).substr(std::max<std::size_t>(columns[0].size(), 12) - 12);
    gpu.tcc = Gpu::is_tcc(columns[3]);
    if (const auto mebibytes = leading_number(columns[4])) gpu.memory = static_cast<std::uint64_t>(*mebibytes) << 20U;
    gpu.name = columns[5];
    host.driver = Version::parse(columns[2]);
    host.gpus->push_back(std::move(gpu));
  }
  if (!host.gpus->empty()) return {host};
  context.note_unknown(msg::windows_gpus(),
                       msg::program_failed({.program = "nvidia-smi.exe", .reason = describe_failure(result)}));
  return {};
}

}  // namespace

Interop ask_windows(const Context& context, const ProbeOptions& options, std::chrono::milliseconds limit) {
  const CommandRunner here(context.environment, "", limit);
  const auto system32 = system_directory(context);
  const ProcessResult listing =
      system32 ? here.run({*system32 + "/reg.exe", "query", R"(HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion)"})
               : ProcessResult();
  Interop found{leading_number(registry_value(listing.output, "CurrentBuildNumber"))};
  if (!found.build) {
    context.note_unknown(msg::the_windows_host(), msg::interop_off());
    return found;
  }
  found.windows = Windows{.edition = printable(registry_value(listing.output, "EditionID")),
                          .server = registry_value(listing.output, "InstallationType") == "Server"};
  if (const auto profile = profile_directory(context, here, *system32))
    found.windows->wsl.settings = read_wsl_settings(context, *profile);
  if (options.live) found.hosts = ask_nvidia_smi(context, here, *system32);
  return found;
}

}  // namespace gpuready
