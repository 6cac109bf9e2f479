// The kernel modules on disk, and what DKMS has made of them.
#include "base/pattern.hpp"
#include "probe/driver/boot.hpp"
#include "probe/driver/driver.hpp"
#include "probe/system/packages.hpp"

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

ModuleFlavour packaged_flavour(const System& system) {
  ModuleFlavour flavour = ModuleFlavour::unknown;
  for (const auto& [name, version] : system.packages) {
    if (!matches_any({"nvidia-dkms-*", "nvidia-kernel*-dkms", "linux-modules-nvidia-*"}, name)) continue;
    if (contains(name, "-open")) return ModuleFlavour::open;
    flavour = ModuleFlavour::proprietary;
  }
  return flavour;
}

/// Ubuntu's linux-modules-nvidia packages put it there.
bool is_presigned(const std::string& file) { return file.starts_with("kernel/nvidia-"); }

bool any_module_beside(const Context& context, const std::string& tree) {
  return any_of(context.files.glob(parent_path(tree), "*"), [&](const std::string& other) {
    return other != tree && !module_file(context, other).value_or("").empty();
  });
}

/// Returns nothing unless the driver is installed on this disk: a container of NVIDIA's may have loaded the module.
std::optional<NextKernel> examine_next_kernel(const Context& context, const std::string& trees,
                                              const std::string& release, const Kernel& kernel) {
  const std::string tree = join_path(trees, release);
  const auto file = release.empty() ? std::nullopt : module_file(context, tree);
  if (!file || (file->empty() && kernel.dkms.empty() && !any_module_beside(context, tree))) return std::nullopt;
  NextKernel next{release, !file->empty() && !kernel.has_emptied_module(release)};
  next.headers_installed = context.files.is_directory(tree + "/build");
  if (!next.module_built || is_presigned(*file)) return next;
  for (const auto& module : kernel.dkms) {
    if (has(module.kernels, release)) next.module_version = std::max(next.module_version, {module.version});
  }
  next.rejection = secure_boot_rejection(context, kernel, is_absolute(*file) ? *file : join_path(tree, *file));
  return next;
}

}  // namespace

std::optional<std::string> module_file(const Context& context, const std::string& tree) {
  // A power cut leaves empty the files that were written just before it.
  const auto whole = [&](const std::string& file) {
    const native::Status status = context.files.status(is_absolute(file) ? file : join_path(tree, file));
    return status.kind == native::Kind::file && status.size == 0 ? "" : file;
  };
  const auto index = context.files.read_bytes(tree + "/modules.dep", FileSystem::text_limit);
  for (std::string_view rest = index ? std::string_view(*index) : ""; !rest.empty(); rest = after(rest, "\n")) {
    const auto file = before(before(rest, "\n"), ":");
    if (contains(file, "nvidia") && is_main_module(file)) return whole(std::string(file));
  }
  for (const auto& path : context.glob_each(
           tree, {"updates/dkms/nvidia*", "extra/nvidia*", "extra/nvidia/nvidia*", "kernel/drivers/video/nvidia*"})) {
    if (is_main_module(path)) return whole(path);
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
    const auto is_empty = [&](const std::string& path) {
      return context.files.is_file(path) && context.files.status(path).size == 0;
    };
    for (const auto& release : module.kernels) {
      if (any_of(context.glob_each("/lib/modules/" + release, {"updates/dkms/" + name + "*", "extra/" + name + "*"}),
                 is_empty))
        module.emptied_kernels.push_back(release);
    }
    if (const std::string log = directory + "/build/make.log"; context.files.is_file(log)) {
      module.failure_log = log;
      module.failure = read_build_failure(context.text(log));
    }
    modules.push_back(std::move(module));
  }
  return modules;
}

void find_module_on_disk(const Context& context, const System& system, Kernel& kernel) {
  kernel.dkms = dkms_modules(context);
  kernel.uses_akmods = !context.files.glob("/usr/src/akmods", "nvidia*").empty();
  if (system.kernel.empty() || system.in_container) return;
  const std::string trees = context.files.is_directory("/lib/modules") ? "/lib/modules" : "/usr/lib/modules";
  const std::string next = next_kernel(context, trees, system.kernel);
  kernel.next = examine_next_kernel(context, trees, next, kernel);
  kernel.full_boot = full_boot(context, {system.kernel, next});
  if (kernel.module) return;
  if (!system.driver_from_runfile) kernel.installed_flavour = packaged_flavour(system);
  const std::string tree = join_path(trees, system.kernel);
  if (const auto file = module_file(context, tree)) {
    kernel.module_built = !file->empty() && !kernel.has_emptied_module(system.kernel);
    kernel.module_presigned = is_presigned(*file);
    kernel.headers_installed = context.files.is_directory(tree + "/build");
  } else if (!kernel.dkms.empty()) {
    kernel.module_built =
        any_of(kernel.dkms, [&](const DkmsModule& module) { return has(module.kernels, system.kernel); });
  }
  if (kernel.module_built == true) return;
  kernel.module_exists_for_another_kernel = any_module_beside(context, tree);
  const std::string series = system.package_state ? system.package_state->kernel_series : "";
  kernel.headers_withdrawn =
      kernel.headers_installed == false && system.family == "debian" && !series.empty() &&
      apt_has_withdrawn(context.files, "linux-headers-" + system.kernel, "linux-headers-" + series);
}

BuildFailure read_build_failure(const std::string& log) {
  using Reason = BuildFailure::Reason;
  static const Pattern kernel(R"(make\.log for \S+ for kernel (\S+))");
  static const Pattern gcc(R"(kernel was built by: \S*gcc-(\d+)|gcc-(\d+): (?:command )?(?:not found|No such file))");
  // A full disk, a killed compiler and the wrong compiler each lead to errors in the source too, so they come first.
  static const std::vector<std::pair<Reason, Pattern>> signs{
      {Reason::disk_full, Pattern("No space left on device|Disk quota exceeded")},
      {Reason::out_of_memory, Pattern("Killed signal terminated program|virtual memory exhausted|out of memory alloc")},
      {Reason::compiler, Pattern(R"((?:\b|-)g?cc(?:-\d+)?: (?:command )?(?:not found|No such file)|)"
                                 R"(unrecognized command.line option|compiler .* does not appear to be able)")},
      {Reason::kernel_too_new, Pattern(R"(\.[ch]:\d+:\d+: (?:fatal )?error: |ERROR: modpost: )")},
      {Reason::unknown, Pattern(R"(: \*\*\* | [Ee]rror[: ])")}};
  BuildFailure failure;
  if (const auto found = kernel.first(before(log, "\n"))) failure.kernel = found->groups[0];
  if (const auto found = gcc.first(log)) failure.gcc = leading_number(join(found->groups, ""));
  for (const auto& [reason, sign] : signs) {
    const auto found = sign.first(log);
    if (!found) continue;
    failure.reason = reason;
    // With no earlier line end, npos + 1 is the log's start.
    failure.line = trim(before(log.substr(log.rfind('\n', found->start) + 1, 300), "\n"));
    break;
  }
  return failure;
}

}  // namespace gpuready
