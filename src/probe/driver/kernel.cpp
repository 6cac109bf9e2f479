#include "host/system.hpp"
#include "probe/driver/driver.hpp"
#include "probe/gpu/gpus.hpp"

namespace gpuready {
namespace {

/// Debian calls it nvidia-current, nvidia-tesla-470 and so on.
bool is_main_module(std::string_view file) {
  const std::string name(before(file_name(file), ".ko"));
  return contains(file, ".ko") && !matches_any({"*uvm*", "*drm*", "*modeset*", "*peermem*"}, name) &&
         matches_any(
             {"nvidia", "nvidia-current", "nvidia-current-open", "nvidia-open", "nvidia-tesla*", "nvidia-legacy*"},
             name);
}

std::optional<KernelModule> loaded_module(const Context& context, bool listed) {
  const auto banner = context.read_value("/proc/driver/nvidia/version");
  const auto plain = context.read_value("/sys/module/nvidia/version");
  if (!banner && !plain && !listed && !context.files.exists("/proc/driver/nvidia/version")) return std::nullopt;
  KernelModule module{Version::parse(plain.value_or(""))};
  const std::string line(before(banner.value_or(""), "\n"));
  if (contains(line, "Kernel Module"))
    module.flavour = contains(line, "Open Kernel Module") ? ModuleFlavour::open : ModuleFlavour::proprietary;
  for (const auto& word : words(after(line, "Kernel Module"))) {
    if (!module.version && contains(word, ".")) module.version = Version::parse(word);
  }
  return module;
}

/// Returns the module's path in a kernel's tree: empty if it has none, nothing if the tree cannot be seen.
std::optional<std::string> module_file(const Context& context, const std::string& tree) {
  const auto index = context.files.read_bytes(tree + "/modules.dep", FileSystem::text_limit);
  for (std::string_view rest = index ? std::string_view(*index) : ""; !rest.empty(); rest = after(rest, "\n")) {
    const auto file = before(before(rest, "\n"), ":");
    if (contains(file, "nvidia") && is_main_module(file)) return std::string(file);
  }
  for (const auto& path : context.glob_each(
           tree, {"updates/dkms/nvidia*", "extra/nvidia*", "extra/nvidia/nvidia*", "kernel/drivers/video/nvidia*"})) {
    if (is_main_module(path)) return path;
  }
  return index ? std::optional<std::string>("") : std::nullopt;
}

std::vector<DkmsModule> dkms_modules(const Context& context) {
  std::vector<DkmsModule> modules;
  for (const auto& directory : context.files.glob("/var/lib/dkms", "nvidia*/*")) {
    const std::string name = file_name(parent_path(directory));
    const auto version = Version::parse(file_name(directory));
    if (!version || version->major_part() < 100) continue;  // nvidia-fs and the like are no driver
    DkmsModule module{name, *version};
    for (const auto& built : context.files.glob(directory, "*/*/module")) {
      if (!is_within(built, directory + "/source") && !is_within(built, directory + "/build")) {
        module.kernels.push_back(file_name(parent_path(parent_path(built))));
      }
    }
    if (context.files.is_file(directory + "/build/make.log")) module.failure_log = directory + "/build/make.log";
    modules.push_back(std::move(module));
  }
  return modules;
}

ModuleFlavour packaged_flavour(const System& system) {
  ModuleFlavour flavour = ModuleFlavour::unknown;
  for (const auto& [name, version] : system.packages) {
    if (!matches_any({"nvidia-dkms-*", "nvidia-kernel*-dkms", "linux-modules-nvidia-*"}, name)) continue;
    if (contains(name, "-open")) return ModuleFlavour::open;
    flavour = ModuleFlavour::proprietary;
  }
  return flavour;
}

void find_module_on_disk(const Context& context, const System& system, Kernel& kernel) {
  kernel.dkms = dkms_modules(context);
  kernel.uses_akmods = !context.files.glob("/usr/src/akmods", "nvidia*").empty();
  if (kernel.module || system.kernel.empty() || system.in_container) return;
  if (!system.driver_from_runfile) kernel.installed_flavour = packaged_flavour(system);
  const std::string trees = context.files.is_directory("/lib/modules") ? "/lib/modules" : "/usr/lib/modules";
  const std::string tree = join_path(trees, system.kernel);
  if (const auto file = module_file(context, tree)) {
    kernel.module_built = !file->empty();
    kernel.module_presigned = file->starts_with("kernel/nvidia-");  // Ubuntu's linux-modules-nvidia packages
    kernel.headers_installed = context.files.is_directory(tree + "/build");
  } else if (!kernel.dkms.empty()) {
    kernel.module_built =
        any_of(kernel.dkms, [&](const DkmsModule& module) { return has(module.kernels, system.kernel); });
  }
  if (kernel.module_built == true) return;
  kernel.module_exists_for_another_kernel = any_of(context.files.glob(trees, "*"), [&](const std::string& other) {
    return other != tree && !module_file(context, other).value_or("").empty();
  });
}

void read_modprobe_rules(const Context& context, Kernel& kernel) {
  for (const char* directory : {"/etc/modprobe.d", "/usr/lib/modprobe.d", "/lib/modprobe.d"}) {
    for (const auto& path : context.files.glob(directory, "*.conf")) {
      for (const auto& line : lines(context.text(path))) {
        const Strings rule = words(before(line, "#"));
        if (rule.size() < 2) continue;
        const bool disables =
            rule[0] == "blacklist" || (rule.size() == 3 && (rule[2] == "off" || rule[2].ends_with("/false")));
        if (disables && rule[1] == "nouveau") kernel.nouveau_blacklisted = true;
        if (disables && rule[1] == "nvidia") kernel.blocked_by = path;
      }
    }
  }
}

void read_secure_boot(const Context& context, Kernel& kernel) {
  const FileSystem& files = context.files;
  for (const auto& path : files.glob("/sys/firmware/efi/efivars", "SecureBoot-*")) {
    const std::string value = files.read_bytes(path, 5).value_or("");
    if (value.size() == 5) kernel.secure_boot = value[4] == 1;
  }
  // shim can be told to stop checking, while the firmware still says that Secure Boot is on.
  for (const auto& path : files.glob("/sys/firmware/efi/efivars", "MokSBStateRT-*")) {
    if (files.read_bytes(path, 5).value_or("").ends_with('\1')) kernel.secure_boot = false;
  }
  if (kernel.secure_boot != true || kernel.module) return;
  for (const char* path : {dkms_signing_key, shim_signing_key, "/etc/pki/akmods/certs/public_key.der"}) {
    if (files.is_file(path)) kernel.signing_key = path;
  }
  const auto key = kernel.signing_key.empty() ? std::nullopt : files.read_bytes(kernel.signing_key, 65536);
  for (const auto& path : files.glob("/sys/firmware/efi", "*/MokListRT*")) {
    const auto list = key && !key->empty() ? files.read_bytes(path, FileSystem::text_limit) : std::nullopt;
    if (list) kernel.signing_key_enrolled = kernel.signing_key_enrolled.value_or(false) || contains(*list, *key);
  }
}

void read_nodes(const Context& context, Kernel& kernel) {
  kernel.nodes = context.files.glob("/dev", "nvidia*");
  if (!context.files.is_live()) return;
  for (const auto& node : kernel.nodes) {
    if (node != "/dev/nvidiactl" && node != "/dev/nvidia-uvm" && !is_digit(after(node + " ", "/dev/nvidia").front()))
      continue;
    const DeviceAccess access = device_access(node);
    if (access.allowed) continue;
    kernel.denied_nodes.push_back(node);
    if (!access.group.empty()) kernel.node_group = access.group;
  }
}

constexpr std::size_t most_log_lines = 64;

/// Returns the end of the saved log, from the last boot on.
std::string saved_log(const Context& context) {
  for (const char* path : {"/var/log/kern.log", "/var/log/messages", "/var/log/syslog", "/var/log/dmesg"}) {
    if (!context.files.is_file(path)) continue;
    try {
      const auto file = context.files.open(path);
      const std::uint64_t size = std::min<std::uint64_t>(file->size(), 2U << 20U);
      std::string text = file->read(file->size() - size, size);
      const auto boot = text.rfind("Linux version ");
      return boot == std::string::npos ? text : text.erase(0, boot);
    } catch (const Error&) {
      continue;  // most users may not read the logs, and no verdict waits for them
    }
  }
  return "";
}

/// "NVRM: Xid (PCI:0000:01:00): 79, pid=..., GPU has fallen off the bus."
std::optional<Xid> parse_xid(std::string_view line) {
  const auto rest = after(line, "NVRM: Xid (");
  const auto number = leading_number(after(rest, "):"));
  if (!number) return std::nullopt;
  auto address = before(before(rest, ")"), " ");
  if (address.starts_with("PCI:")) address.remove_prefix(4);
  return Xid{*number, lower(address), std::string(line)};
}

void read_kernel_log(const Context& context, Kernel& kernel) {
  auto text = context.files.is_live() ? kernel_ring_buffer() : std::nullopt;
  if (!text) text = saved_log(context);
  for (std::string_view rest = *text; !rest.empty(); rest = after(rest, "\n")) {
    auto line = trim(before(rest, "\n"));
    const auto start = std::min(line.find("NVRM: "), line.find("Loading of "));
    if (start == std::string_view::npos) continue;
    line = line.substr(start, 300);
    if (auto xid = parse_xid(line)) {
      const auto same = [&](const Xid& seen) { return seen.number == xid->number && seen.address == xid->address; };
      if (kernel.xids.size() < most_log_lines && !any_of(kernel.xids, same)) kernel.xids.push_back(std::move(*xid));
    } else if (line.starts_with("NVRM") || contains(line, "is rejected")) {
      if (kernel.log.size() == most_log_lines) kernel.log.erase(kernel.log.begin());
      add_once(kernel.log, line);
    }
  }
}

}  // namespace

std::optional<Kernel> probe_kernel(const Context& context, const System& system) {
  const FileSystem& files = context.files;
  const auto modules = files.read_text("/proc/modules");
  const auto listed = [&](const std::string& name) {
    return contains("\n" + modules.value_or(""), "\n" + name + " ") || files.is_directory("/sys/module/" + name);
  };
  Kernel kernel{.module = loaded_module(context, listed("nvidia"))};
  if (!kernel.module && !modules) {
    if (!files.list("/sys/module") && !files.list("/sys/bus/pci/devices")) return std::nullopt;
    if (files.is_directory("/proc/driver") && !files.list("/proc/driver")) return std::nullopt;
  }

  kernel.nouveau_loaded = listed("nouveau");
  if (listed("nvidia_uvm") || contains("\n" + modules.value_or(""), "\nnvidia "))
    kernel.uvm_loaded = listed("nvidia_uvm");
  kernel.has_modprobe_helper = files.is_file("/usr/bin/nvidia-modprobe");
  find_module_on_disk(context, system, kernel);
  if (!kernel.module) read_modprobe_rules(context, kernel);
  read_secure_boot(context, kernel);
  read_nodes(context, kernel);
  read_kernel_log(context, kernel);
  kernel.fabric_manager = probe_fabric_manager(context, system);
  return kernel;
}

}  // namespace gpuready
