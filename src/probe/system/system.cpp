#include "probe/system/system.hpp"

#include "host/system.hpp"

#include "config/node.hpp"
#include "probe/system/packages.hpp"
#include "probe/windows/windows.hpp"

namespace gpuready {
namespace {

Strings relevant_variables(const Knowledge& knowledge) {
  Strings names{"PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING"};
  append(names, on_windows ? Strings{"USERPROFILE", "TEMP", "TMP", "PYTHONUTF8"}
                           : Strings{"LD_LIBRARY_PATH", "LD_PRELOAD", "NVIDIA_VISIBLE_DEVICES"});
  if (on_windows) append(names, knowledge.frameworks.cache_variables());
  return names;
}

void read_distribution(const Context& context, System& system) {
  auto text = context.files.read_text("/etc/os-release");
  if (!text) text = context.files.read_text("/usr/lib/os-release");
  const auto value = [&](std::string_view key) { return field(text.value_or(""), key, '=').value_or(""); };
  system.name = value("PRETTY_NAME");
  if (system.name.empty()) system.name = trim(value("ID") + " " + value("VERSION_ID"));
  if (system.name.empty()) system.name = "Linux";
  system.family = value("ID");
  system.release = Version::parse_prefix(value("VERSION_ID"));
  system.codename = value(value("UBUNTU_CODENAME").empty() ? "VERSION_CODENAME" : "UBUNTU_CODENAME");
  const Strings ids = words(value("ID") + " " + value("ID_LIKE"));
  for (const char* family : {"ubuntu", "debian", "rhel", "fedora"}) {
    if (!has(ids, family)) continue;
    // Rebuilds of RHEL keep its numbers. Other derivatives, such as Mint, have their own.
    if (system.family != family && std::string_view(family) != "rhel" && system.family != "pop") system.release.reset();
    system.family = family;
    break;
  }
}

/// Returns the version in the banner that the C library prints when it is run.
std::optional<Version> stated_glibc_version(const Context& context, const std::string& path) try {
  const std::string_view marker = "release version ";
  const auto file = context.files.open(path);
  const Slice start(*file, 0, std::min(file->size(), ByteSource::largest_read));
  const auto at = start.find(marker);
  return at ? Version::parse_prefix(start.read_some(*at + marker.size(), 32)) : std::nullopt;
} catch (const Error& error) {
  context.note_unknown(verbatim(path), error.message());
  return std::nullopt;
}

std::optional<Version> glibc_version(const Context& context, const ProcessImage& process) {
  const auto path = process.locate("libc.so.6");
  auto version = path ? stated_glibc_version(context, *path) : std::nullopt;
  if (version) return version->first(2);
  const auto header = context.text("/usr/include/features.h");
  if (const auto minor = leading_number(macro_value(header, "__GLIBC_MINOR__").value_or(""))) return Version{2, *minor};
  const auto file = path ? context.libraries.file(*path) : nullptr;
  for (const auto& name : file && file->linkage ? file->linkage->versions_defined : Strings()) {
    version = std::max(version, Version::parse(after(name, "GLIBC_")));
  }
  return version;
}

/// WSL distributions and virtual machines made from an image keep its marker file, but only an engine mounts
/// /etc/hosts.
bool in_container(const Context& context) {
  const FileSystem& files = context.files;
  if (!files.exists("/.dockerenv") && !files.exists("/run/.containerenv") && !files.exists("/.singularity.d") &&
      !context.environment.filled("KUBERNETES_SERVICE_HOST"))
    return false;
  const auto mounts = files.read_text("/proc/mounts");
  return !mounts || contains(*mounts, " /etc/hosts ") || contains(*mounts, " /etc/hostname ");
}

/// A mount with no size has half of the memory.
std::optional<std::uint64_t> shared_memory(const Context& context) {
  std::optional<std::uint64_t> size;
  for (const auto& line : lines(context.text("/proc/mounts"))) {
    const Strings fields = words(line);
    if (fields.size() >= 4 && fields[1] == "/dev/shm") size = docker_size(before(after(fields[3], "size="), ","));
  }
  return size;
}

std::string kernel_release(const Context& context) {
  if (auto release = context.read_value("/proc/sys/kernel/osrelease")) return *release;
  return std::string(before(after(context.read_value("/proc/version").value_or(""), "version "), " "));
}

}  // namespace

System probe_system(const Context& context, const ProbeOptions& options) {
  const FileSystem& files = context.files;
  System system;
  system.architecture = context.platform.machine == ElfHeader::aarch64 ? "aarch64" : "x86_64";
  if (context.environment.known()) {
    system.administrator = is_administrator();
    system.user = context.variable("USER");
    system.variables.emplace();
    for (const auto& name : relevant_variables(context.knowledge())) {
      if (auto value = context.environment.get(name)) system.variables->emplace(name, std::move(*value));
    }
  }
  for (const auto& entry : words(context.libraries.library_path().value_or(""), ":;")) {
    if (auto real = files.real_path(entry)) system.real_library_directories.emplace(entry, std::move(*real));
  }
  if (files.is_windows()) {
    describe_windows_system(context, system);
    return system;
  }
  read_distribution(context, system);
  system.kernel = kernel_release(context);
  const ProcessImage process(context.libraries, "", context.platform);
  system.has_c_library = process.locate("libc.so.6").has_value();
  system.glibc = glibc_version(context, process);
  system.musl = !system.has_c_library && !files.glob("/lib", "ld-musl-*").empty();
  system.in_container = in_container(context);
  if (system.in_container) system.shared_memory = shared_memory(context);
  system.driver_from_runfile = files.exists("/usr/bin/nvidia-uninstall");
  system.tegra = files.exists("/etc/nv_tegra_release");
  if (options.software || options.engines) probe_system_packages(context, system);
  return system;
}

}  // namespace gpuready
