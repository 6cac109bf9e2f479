#include "machine/snapshot/compare.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "machine/fields.hpp"

namespace gpuready {
namespace {

/// A trait that starts with this is a pattern, for the facts that are unknown rather than absent.
constexpr char unknown_mark = '?';

struct Collector {
  Traits traits;

  void add(const std::string& fact, const std::string& value) {
    if (!value.empty()) traits.emplace(fact, value);
  }
  void add(const std::string& fact, const std::optional<Version>& version) {
    if (version) add(fact, version->str());
  }
  void flag(const std::string& fact, const std::optional<bool>& value) {
    if (value) traits.emplace(fact, *value ? "yes" : "no");
  }
  void unknown(const Strings& patterns) {
    for (const auto& pattern : patterns) traits.emplace(unknown_mark + pattern, "");
  }
  void driver_library(const std::string& fact, const std::optional<DriverLibrary>& library) {
    if (library)
      add(fact,
          library->path + (library->kind == DriverLibrary::Kind::driver ? "" : strf(" ({})", word_for(library->kind))));
  }
  void library(const std::string& fact, const LoadedLibrary& library) {
    add(fact, library.path.value_or("not found") + (library.path && !library.loads() ? " (cannot be loaded)" : ""));
  }
};

void add_system(Collector& out, const Machine& machine) {
  const System& system = machine.system;
  out.add("system", system.name);
  out.add("architecture", system.architecture);
  out.add("kernel", system.kernel);
  out.add("glibc", system.glibc);
  out.flag("container", system.in_container);
  if (system.windows_build) out.add("windows.build", std::to_string(*system.windows_build));
  for (const auto& [name, version] : system.packages) out.add("system-package." + name, version);
  if (system.package_state) {
    for (const auto& [name, state] : system.package_state->unfinished) out.add("system-package-state." + name, state);
  }
  if (system.variables) {
    for (const auto& [name, value] : *system.variables) out.add("variable." + name, value.empty() ? "(empty)" : value);
  }
  if (const auto& wsl = machine.wsl) {
    out.add("wsl.version", std::to_string(wsl->version));
    out.flag("wsl.dxg", wsl->has_dxg);
    out.flag("wsl.libcuda", wsl->has_libcuda);
    out.flag("wsl.gpu-disabled", wsl->gpu_disabled);
    out.add("wsl.linux-driver", join(wsl->linux_driver_files, " "));
    if (wsl->memory) out.add("wsl.memory", format_size(*wsl->memory));
  }
}

void add_windows(Collector& out, const Windows& windows) {
  out.flag("windows.hypervisor", windows.hypervisor_runs);
  out.flag("windows.vm-platform", windows.has_vm_platform);
  out.flag("windows.wsl-feature", windows.has_wsl_feature);
  out.add("windows.winsock-layers", join(windows.winsock_layers, " "));
  out.add("windows.cxx-runtime", windows.cxx_runtime);
  if (windows.paging_limit) out.add("windows.paging-limit", format_size(*windows.paging_limit));
  out.add("wsl.package", windows.wsl.version);
  out.add("wsl.gpu-off", windows.wsl.settings.gpu_off);
  for (const auto& studio : windows.visual_studios.value_or(std::vector<VisualStudio>())) {
    for (const auto& toolset : studio.toolsets) out.add("compiler.msvc-" + toolset.version.first(2).str(), studio.name);
  }
}

void add_containers(Collector& out, const Containers& containers) {
  for (const auto& engine : containers.engines) {
    const std::string fact = strf("container.{}", word_for(engine.kind));
    out.add(fact, "installed");
    out.flag(fact + ".nvidia-runtime", engine.has_runtime("nvidia"));
    out.flag(fact + ".config-valid", !engine.config || engine.config->faults.empty());
    out.add(fact + ".version", engine.version);
    if (engine.state == Engine::State::not_asked) {
      out.unknown({fact + ".state", fact + ".version"});
    } else {
      out.add(fact + ".state", word_for(engine.state));
    }
  }
  if (containers.has_toolkit == true)
    out.add("container.toolkit", containers.toolkit_version ? containers.toolkit_version->str() : "installed");
  for (const auto& spec : containers.cdi_specs)
    out.add("container.cdi." + spec.file, spec.lost_files.empty() ? "current" : "stale");
}

void add_gpus(Collector& out, const std::vector<Gpu>& gpus) {
  out.add("gpu.count", std::to_string(gpus.size()));
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const Gpu& gpu = gpus[i];
    out.add(strf("gpu.{}", i),
            gpu.name + (gpu.lost ? " (lost)" : "") + (gpu.mig_without_instances ? " (MIG, no instance)" : ""));
    out.add(strf("gpu.{}.bound-to", i), gpu.bound_to);
    if (gpu.mode) out.add(strf("gpu.{}.mode", i), word_for(*gpu.mode));
    if (gpu.problem != 0) out.add(strf("gpu.{}.problem", i), std::to_string(gpu.problem));
    out.flag(strf("gpu.{}.tcc", i), gpu.tcc);
  }
}

void add_kernel(Collector& out, const Kernel& kernel) {
  out.add("driver.module", kernel.module ? kernel.module->version.value_or(Version()).str() : "not loaded");
  if (kernel.module) out.add("driver.flavour", kernel.module->flavour);
  out.add("driver.blocked-by", kernel.blocked_by);
  out.flag("driver.nouveau", kernel.nouveau_loaded);
  out.flag("secure-boot", kernel.secure_boot);
  out.flag("secure-boot.key-enrolled", kernel.signing_key_enrolled);
  if (kernel.module_built == false) out.add("driver.module-built", "not for this kernel");
  out.add("driver.denied-nodes", join(kernel.denied_nodes, " "));
  for (const auto& module : kernel.dkms)
    out.add("driver.dkms." + module.version.str(), module.kernels.empty() ? "not built" : "built");
  for (const auto& xid : kernel.xids) {
    // Programs cause these, and every busy machine has some.
    if (!has(std::array{13, 31, 43, 45}, xid.number)) out.add(strf("xid.{}", xid.number), "logged");
  }
  if (const auto& manager = kernel.fabric_manager) {
    out.add("driver.fabric-manager", manager->installed ? manager->version.value_or(Version()).str() : "not installed");
    out.flag("driver.fabric-manager.running", manager->running);
  }
}

void add_driver(Collector& out, const Driver& driver) {
  out.add("driver.version", driver.version());
  out.driver_library("driver.libcuda", driver.cuda);
  out.driver_library("driver.nvml", driver.nvml);
  if (driver.kernel) add_kernel(out, *driver.kernel);
  const auto& call = driver.cuda_call;
  if (!call) return out.unknown({"driver.start", "gpu.*.mode", "gpu.*.tcc"});
  out.add("driver.start", call->succeeded()                        ? "works"
                          : call->end == DriverCall::End::returned ? strf("error {}", call->code)
                                                                   : word_for(call->end));
}

std::string describe(const Cudnn& cudnn) { return cudnn.str() + (cudnn.zlib_missing ? ", without zlib" : ""); }

void add_unknowns(Collector& out, const Machine& machine) {
  const Driver& driver = machine.driver;
  if (!machine.gpus) out.unknown({"gpu.*"});
  if (!machine.system.variables) out.unknown({"variable.*"});
  if (!machine.toolkits) out.unknown({"toolkit*", "compiler"});
  if (!machine.cudnns) out.unknown({"cudnn"});
  if (!machine.containers) out.unknown({"container.*"});
  if (!machine.python_known) out.unknown({"python.*", "framework.*", "package.*", "library.*", "cudnn.*"});
  if (driver.assumed || driver.assumed_absent || machine.from_text)
    out.unknown({"driver.libcuda*", "driver.nvml", "gpu.*.bound-to"});
  if (!driver.kernel)
    out.unknown({"driver.module*", "driver.flavour", "driver.nouveau", "driver.dkms.*", "driver.fabric*",
                 "secure-boot*", "xid.*"});
}

void add_python(Collector& out, const Python& python) {
  out.add("python.version", python.version);
  out.add("python.prefix", python.prefix);
  for (const auto& framework : python.frameworks) {
    const std::string build = word_for(framework.build);
    out.add("framework." + framework.id,
            strf("{} ({}{})", framework.version, build, framework.cuda ? " " + framework.cuda->str() : ""));
    // Under one prefix the paths of two environments would all differ, and say nothing.
    const auto foreign = [&](const LoadedLibrary& library) {
      if (!library.loads() || !is_within(library.path.value_or(""), python.prefix))
        out.library(strf("library.{}.{}", framework.id, file_name(library.name)), library);
    };
    for (const auto& entry : framework.libraries) foreign(entry.library);
    if (framework.driver_library && framework.driver_library->kind != DriverLibrary::Kind::driver)
      out.driver_library("driver.libcuda." + framework.id, framework.driver_library);
    if (!framework.cudnn) continue;
    out.add("cudnn." + framework.id, describe(*framework.cudnn));
    foreign(framework.cudnn->library);
    for (const auto& part : framework.cudnn->parts) foreign(part.library);
  }
  for (const auto& package : python.packages) {
    if (python.framework(package.name) == nullptr)
      out.add("package." + package.name,
              package.version + (package.cpu_only && !contains(package.version, "cpu") ? " (cpu)" : ""));
  }
}

std::size_t place_in(const Strings& patterns, const std::string& fact) {
  return std::find_if(patterns.begin(), patterns.end(),
                      [&](const std::string& pattern) { return wildcard_match(pattern, fact); }) -
         patterns.begin();
}

}  // namespace

Traits traits_of(const Machine& machine) {
  Collector out;
  add_system(out, machine);
  if (machine.windows) add_windows(out, *machine.windows);
  if (machine.containers) add_containers(out, *machine.containers);
  if (machine.gpus) add_gpus(out, *machine.gpus);
  add_driver(out, machine.driver);
  if (const Toolkit* toolkit = machine.selected_toolkit()) {
    out.add("toolkit.version", toolkit->version);
    out.add("toolkit.root", toolkit->root);
    out.add("toolkit.missing-parts", join(toolkit->missing_parts, " "));
    if (toolkit->compiler) out.add("compiler", toolkit->compiler->version);
  }
  for (const auto& toolkit : machine.toolkits.value_or(std::vector<Toolkit>())) {
    if (toolkit.origin != "wheels") out.add("toolkit-installed." + toolkit.root, toolkit.version);
  }
  if (machine.cudnns && !machine.cudnns->empty()) out.add("cudnn", describe(machine.cudnns->front()));
  if (machine.python) add_python(out, *machine.python);
  add_unknowns(out, machine);
  return std::move(out.traits);
}

std::vector<Difference> changes_between(const Traits& before, const Traits& after, const Strings& suspects) {
  std::vector<Difference> changes;
  for (const auto& [fact, value] : before) {
    const auto now = after.contains(fact) ? std::optional(after.at(fact)) : std::nullopt;
    if (now != value) changes.push_back({fact, value, now});
  }
  for (const auto& [fact, value] : after) {
    if (!before.contains(fact)) changes.push_back({fact, std::nullopt, value});
  }
  Strings unknown{std::string{unknown_mark, '*'}};
  for (const auto& change : changes) {
    if (change.fact.starts_with(unknown_mark)) unknown.push_back(change.fact.substr(1));
  }
  std::erase_if(changes, [&](const Difference& change) {
    return matches_any(unknown, change.fact) && !(change.before && change.after);
  });
  const Strings order({"gpu.*", "variable.*_VISIBLE_DEVICES", "driver.version", "driver.*", "wsl.*", "kernel",
                       "secure-boot", "framework.*", "cudnn*", "variable.LD_*", "library.*", "toolkit.*", "compiler",
                       "python.version", "package.*", "glibc", "system"});
  std::stable_sort(changes.begin(), changes.end(), [&](const Difference& a, const Difference& b) {
    return std::pair(place_in(suspects, a.fact), place_in(order, a.fact)) <
           std::pair(place_in(suspects, b.fact), place_in(order, b.fact));
  });
  return changes;
}

void drop_incidentals(Traits& traits) {
  std::erase_if(traits, [](const auto& trait) {
    return matches_any({"variable.PATH", "python.prefix", "toolkit-installed.*"}, trait.first);
  });
}

std::vector<std::vector<std::size_t>> group_alike(const std::vector<Traits>& machines) {
  std::vector<std::vector<std::size_t>> groups;
  std::map<Traits, std::size_t> known;
  for (std::size_t i = 0; i < machines.size(); ++i) {
    const auto [entry, fresh] = known.try_emplace(machines[i], groups.size());
    if (fresh) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return groups;
}

}  // namespace gpuready
