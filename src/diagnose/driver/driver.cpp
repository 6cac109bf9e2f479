// Faults of the driver's libraries, what the live driver says, and the order in which a failed start is explained.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using Kind = DriverLibrary::Kind;

std::optional<Version> module_version(const Machine& machine) {
  return machine.driver.kernel && machine.driver.kernel->module ? machine.driver.kernel->module->version : std::nullopt;
}

bool is_unpacked_image(const Machine& machine) {
  return !machine.from_text && !machine.system.windows && !machine.system.variables && !machine.driver.kernel &&
         !machine.wsl && !machine.gpus;
}

std::string how_loaded(const DriverLibrary& library) {
  const std::string name =
      library.loaded_as == library.path ? library.path : strf("{} (really {})", library.loaded_as, library.path);
  return strf("the loader takes {} {}", name, through(library.found_by));
}

Finding stub_loaded(const Situation& situation, const DriverLibrary& library) {
  const Machine& machine = situation.machine;
  Finding finding{"driver.stub-loaded",
                  "The toolkit's stub is loaded instead of the driver",
                  {how_loaded(library), "that file is a stub: it has every function, and none of them works"},
                  stop_loading(library.loaded_as, library.found_by, true)};
  const bool has_real_copy =
      any_of(machine.driver.copies, [](const DriverLibrary& copy) { return copy.kind != Kind::stub; });
  if (!has_real_copy && machine.driver.kernel && !machine.driver.kernel->module) {
    finding.evidence.emplace_back("no real driver is installed either");
    finding.remedies.emplace_back(InstallDriver{});
  }
  // A container engine lists the real driver ahead of whatever an image has in its cache.
  if (!has_real_copy && is_unpacked_image(machine) && library.found_by == FoundBy::cache &&
      contains(library.loaded_as, "/stubs/"))
    finding.severity = Severity::warning;
  return finding;
}

Verdict compat_misuse(const Situation& situation, const DriverLibrary& library) {
  const auto module = module_version(situation.machine);
  Finding finding{"driver.compat-misuse", "", {how_loaded(library)}, stop_loading(library.loaded_as, library.found_by)};
  if (situation.machine.wsl) {
    finding.summary = "A cuda-compat library is loaded under WSL, where only the Windows driver's works";
    return finding;
  }
  if (!module || !library.version || library.version == module) return std::nullopt;
  finding.evidence.push_back(
      strf("that library is {}, and the kernel module is {}", library.version->str(), module->str()));
  if (library.version < module) {
    finding.summary = "A cuda-compat library older than the driver is loaded (error 803)";
    return finding;
  }
  if (!situation.knowledge.gpus.compat_reaches(*library.version, *module)) {
    finding.summary = "The kernel module is too old for the cuda-compat library that is loaded (error 803)";
    return finding;
  }
  const auto* gpu =
      first_where(situation.gpus, [&](const Gpu& g) { return situation.knowledge.gpus.is_consumer_product(g.name); });
  if (gpu == nullptr) return std::nullopt;
  finding.summary = strf("A cuda-compat library is loaded, and {} does not allow one (error 804)", gpu->name);
  return finding;
}

Verdict version_mismatch(const Situation& situation, const DriverLibrary& library) {
  const Driver& driver = situation.machine.driver;
  const auto module = module_version(situation.machine);
  if (!module || !library.version || library.version == module) return std::nullopt;
  Finding finding{
      "driver.version-mismatch",
      strf("The loaded kernel module is {}, but the driver's libraries are {}", module->str(), library.version->str()),
      {"the running module is " + module->str(), how_loaded(library)}};
  const auto* match = first_where(driver.copies, [&](const DriverLibrary& copy) { return copy.version == module; });
  const System& system = situation.machine.system;
  const auto& dkms = driver.kernel->dkms;
  const bool next_boot_matches =
      any_of(dkms, [&](const DkmsModule& built) { return built.version == library.version; });
  const bool by_default = library.found_by == FoundBy::cache || library.found_by == FoundBy::default_directory;
  const auto packaged = [&](const auto& entry) {
    return matches_any(situation.knowledge.platforms.driver_packages, entry.first);
  };
  if (by_default && system.driver_from_runfile && any_of(system.packages, packaged)) {
    finding.evidence.emplace_back(
        "one driver came from a .run file and another from packages, so a reboot will not help");
    finding.remedies = {Action::reinstall_driver};
  } else if (match != nullptr && !(by_default && next_boot_matches)) {
    finding.evidence.push_back(match->path + " would match");
    finding.remedies = stop_loading(by_default ? library.path : library.loaded_as, library.found_by);
  } else if (system.in_container) {
    finding.remedies = {Advice{"Remove the driver's files from the image. If it has none, reboot the host."}};
  } else if (!dkms.empty() && !next_boot_matches) {
    finding.evidence.push_back(strf("DKMS has no module {}, so a reboot alone will not help", library.version->str()));
    finding.remedies = {Action::reinstall_driver};
  } else {
    finding.remedies = {Action::reboot};
  }
  return finding;
}

Finding without_gpu(const std::string& evidence) {
  return {
      "container.no-gpu-requested",
      "The host has a GPU, and this container was started without it",
      {evidence},
      {Advice{
          "Start the container with --gpus all (Docker), --device nvidia.com/gpu=all (Podman) or --nv (Apptainer)."}}};
}

Verdict no_libcuda(const Situation& situation) {
  const Machine& machine = situation.machine;
  const auto& kernel = machine.driver.kernel;
  if (!kernel || machine.driver.cuda) return std::nullopt;
  const std::string not_found = "the kernel module is loaded, and the loader finds no libcuda.so.1";
  const auto* copy =
      first_where(machine.driver.copies, [](const DriverLibrary& library) { return library.kind == Kind::driver; });
  if (copy != nullptr) {
    if (auto mismatch = version_mismatch(situation, *copy)) return mismatch;
    // With LD_LIBRARY_PATH unknown, it may lead there.
    return Finding{"library.missing",
                   "The driver's libcuda is installed where the loader does not look",
                   {not_found, copy->path + " exists"},
                   {Action::refresh_loader_cache,
                    Advice{strf("If that is not enough, list {} in a file in /etc/ld.so.conf.d, and run that again.",
                                parent_path(copy->path))}},
                   machine.system.variables ? Severity::error : Severity::warning};
  }
  if (!machine.system.in_container)
    return Finding{"driver.missing",
                   "The driver's CUDA library is not installed",
                   {not_found},
                   {Action::install_driver_libraries}};
  if (!machine.driver.nvml) return without_gpu(not_found);
  return Finding{"container.no-gpu-requested",
                 "This container was given nvidia-smi's library, but not CUDA's",
                 {not_found, machine.driver.nvml->path + " exists"},
                 {Advice{"Start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility."}}};
}

/// What an image holds in the driver's place shows only when the engine has mounted nothing over it.
Verdict no_nodes_in_container(const Situation& situation) {
  const Machine& machine = situation.machine;
  const auto& kernel = machine.driver.kernel;
  if (!machine.system.in_container || machine.from_text || !kernel || !kernel->module ||
      has(kernel->nodes, "/dev/nvidiactl") || (machine.driver.cuda && machine.driver.cuda->kind == Kind::driver))
    return std::nullopt;
  return without_gpu("the kernel module is loaded, and /dev/nvidiactl does not exist");
}

Verdict absent_by_request(const Situation& situation) {
  if (!situation.machine.driver.assumed_absent) return std::nullopt;
  return Finding{"driver.missing", "No NVIDIA driver is installed", {"--driver none"}, {InstallDriver{}}};
}

Verdict stub_first(const Situation& situation) {
  const auto& cuda = situation.machine.driver.cuda;
  if (!cuda || cuda->kind != Kind::stub) return std::nullopt;
  return stub_loaded(situation, *cuda);
}

/// Situation keeps a GPU with an obstacle only if every GPU has one.
Verdict no_gpu_driven(const Situation& situation) {
  const auto* gpu = first_where(situation.gpus, [&](const Gpu& g) {
    return situation.obstacle(g) != Obstacle::none && situation.obstacle(g) != Obstacle::nouveau;
  });
  if (gpu == nullptr) return std::nullopt;
  return obstacle_finding(situation, *gpu);
}

/// nvidia-smi and the frameworks' device queries fail over it, even where CUDA itself starts.
Verdict nvml_fault(const Situation& situation) {
  const Driver& driver = situation.machine.driver;
  constexpr int library_and_module_differ = 18;
  if (driver.nvml_call && driver.nvml_call->succeeded()) return std::nullopt;
  if (driver.nvml && driver.nvml->kind == Kind::stub) return stub_loaded(situation, *driver.nvml);
  if (auto mismatch = driver.nvml ? version_mismatch(situation, *driver.nvml) : std::nullopt) return mismatch;
  if (!driver.nvml_call || !driver.nvml_call->returned(library_and_module_differ)) return std::nullopt;
  return Finding{"driver.version-mismatch",
                 "The kernel module and the driver's libraries differ",
                 {"NVML fails with error 18"},
                 {Action::reboot}};
}

Finding by_error_code(const Situation& situation, int code) {
  const Machine& machine = situation.machine;
  switch (code) {
    case 2:
      return {"gpu.out-of-memory", "CUDA cannot start for lack of memory", {}, {Action::list_gpu_processes}};
    case 34:
      return {"driver.stub-loaded",
              "The toolkit's stub is loaded instead of the driver",
              {},
              {Advice{"Take every stubs folder off the library path."}}};
    case 46:
      return {"gpu.busy", "Every GPU is busy or unavailable", {}, {Action::list_gpu_processes}};
    case 802:
      return {
          "driver.fabric-manager", "The driver is waiting for Fabric Manager", {}, {Action::install_fabric_manager}};
    case 803:
      return {"driver.version-mismatch", "The kernel module and the driver's libraries differ", {}, {Action::reboot}};
    case 804:
      return {"driver.compat-misuse",
              "A library newer than the kernel module is loaded on a GPU that does not allow that",
              {},
              {Advice{"Remove the cuda-compat package, or reboot if the driver was just upgraded."}}};
    default:
      break;
  }
  if (code == 100 && machine.wsl) {
    return {"wsl.gpu-not-forwarded",
            "The driver finds no GPU under WSL",
            {},
            {Advice{"In Windows, check that nvidia-smi lists the GPU in WDDM mode, not TCC."}, Action::restart_wsl}};
  }
  if (code == 100 && !machine.gpus)
    return {"gpu.none",
            "The driver finds no NVIDIA GPU",
            {},
            {Advice{"If one is fitted, check that it is powered and enabled."}}};
  if (code == 999 && machine.driver.kernel)
    return {
        "driver.uvm-broken", "The nvidia_uvm module is stuck, as happens after a suspend", {}, {Action::reload_uvm}};
  const auto failed_adapter = [](const std::string& line) { return contains(line, "RmInitAdapter failed"); };
  if (const auto* line = machine.driver.kernel ? first_where(machine.driver.kernel->log, failed_adapter) : nullptr) {
    return {"gpu.lost", "The driver cannot initialise the GPU", {*line}, {Action::reboot}};
  }
  return {"driver.unresponsive", "The driver fails to start", {}, {Action::read_kernel_log}};
}

}  // namespace

std::string through(FoundBy found_by) {
  if (found_by == FoundBy::cache) return "from its cache";
  if (found_by == FoundBy::default_directory) return "from a default folder";
  if (found_by == FoundBy::path) return "by its path";
  if (found_by == FoundBy::system_directory) return "from Windows' own folder, ahead of PATH";
  if (found_by == FoundBy::program_directory) return "from beside the program";
  if (found_by == FoundBy::added_directory) return "from a folder that the package adds";
  return strf("through {}", found_by == FoundBy::preload ? "LD_PRELOAD" : name_of(found_by));
}

std::vector<Remedy> stop_loading(const std::string& path, FoundBy found_by, bool is_stub) {
  const std::string directory = parent_path(path);
  // Such a directory has other work to do on PATH.
  if (lower(path).ends_with(".dll"))
    return {
        Advice{strf("Move {}, and any other parts of it, out of {}.", file_name(path), to_windows_path(directory))}};
  if (found_by == FoundBy::library_path)
    return {ChangeVariable{ChangeVariable::How::drop_entry, "LD_LIBRARY_PATH", directory}};
  if (found_by == FoundBy::preload)
    return {Advice{strf("Take {} out of LD_PRELOAD and /etc/ld.so.preload.", file_name(path))}};
  const bool listed_directory =
      found_by == FoundBy::cache && (contains(directory, "/stubs") || contains(directory, "compat"));
  return {listed_directory || is_stub ? Remedy(HideFromLoader{path, listed_directory})
                                      : Advice{strf("Move {} out of that folder.", path)},
          Action::refresh_loader_cache};
}

Verdict judge_libcuda(const Situation& situation, const DriverLibrary& library) {
  const Machine& machine = situation.machine;
  if (library.kind == Kind::stub) return stub_loaded(situation, library);
  if (library.kind == Kind::damaged && (machine.system.in_container || is_unpacked_image(machine))) {
    return Finding{
        "container.driver-in-image",
        "The image holds a broken file in the driver's place",
        {how_loaded(library), library.damage},
        {Advice{"Remove libcuda.so* and libnvidia-*.so* from the image, and build or commit it without the GPU."}}};
  }
  if (library.kind == Kind::damaged) {
    return Finding{"driver.missing",
                   "The driver's CUDA library is damaged",
                   {how_loaded(library), library.damage},
                   {Action::reinstall_driver}};
  }
  // Container engines copy an image's compat library in among the driver's own.
  const bool mounted_compat = machine.system.in_container && !machine.wsl && machine.driver.nvml &&
                              machine.driver.nvml->version == module_version(machine);
  if (library.kind == Kind::compat || mounted_compat) return compat_misuse(situation, library);
  return version_mismatch(situation, library);
}

Verdict driver_library_fault(const Situation& situation) {
  const auto& cuda = situation.machine.driver.cuda;
  return cuda ? judge_libcuda(situation, *cuda) : no_libcuda(situation);
}

Verdict live_fault(const Situation& situation) {
  using End = DriverCall::End;
  const Driver& driver = situation.machine.driver;
  const auto& call = driver.cuda_call;
  if (!call) return std::nullopt;
  if (call->end == End::not_loaded)
    return Finding{"driver.missing", "The driver's CUDA library cannot be loaded", {call->detail}, {InstallDriver{}}};
  for (const auto& [name, attempt] : {std::pair("CUDA", call), std::pair("NVML", driver.nvml_call)}) {
    if (!attempt || !attempt->broke()) continue;
    const bool hung = attempt->end == End::timed_out;
    Finding finding{"driver.unresponsive",
                    strf("The driver {} when {} is started", hung ? "hangs" : "crashes", name),
                    {attempt->detail},
                    {Action::read_kernel_log, Action::reboot},
                    call->succeeded() ? Severity::warning : Severity::error};
    if (hung)
      finding.remedies.emplace_back(
          Advice{"If this machine is only slow to wake its GPUs, give --timeout more seconds."});
    return finding;
  }
  // The variable, or the MIG mode, explains an empty list of devices, and is reported on its own.
  const bool explained =
      situation.all_hidden || any_of(situation.gpus, [](const Gpu& gpu) { return gpu.mig_without_instances; });
  const int code = offers_no_gpu(situation.machine) ? 100 : call->code;
  if (code == 0 || (explained && (code == 100 || code == 101))) return std::nullopt;
  Finding finding = by_error_code(situation, code);
  finding.evidence.push_back(call->succeeded() ? "CUDA starts, and counts no device"
                                               : strf("cuInit fails with error {}{}", call->code,
                                                      call->detail.empty() ? "" : ", " + call->detail));
  return finding;
}

Verdict startup_fault(const Situation& situation) {
  // A driver that has started outweighs whatever its files suggest.
  if (situation.machine.driver.proven()) return first_of({wsl_fault, gpu_lost, nvml_fault, live_fault}, situation);
  return first_of({wsl_fault, absent_by_request, gpu_lost, no_nodes_in_container, container_fault, stub_first,
                   no_gpu_driven, windows_driver_missing, module_fault, nvml_fault, live_fault},
                  situation);
}

}  // namespace gpuready
