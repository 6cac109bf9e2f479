#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "binary/process_image.hpp"
#include "cuda/query.hpp"
#include "machine/machine.hpp"
#include "probe/context.hpp"
#include "probe/probe.hpp"

// One function, and one source file, for each layer. They gather and never judge.
namespace gpuready {

System probe_system(const Context& context, bool with_packages);
std::optional<Wsl> probe_wsl(const Context& context, const System& system);
/// Under WSL: what Windows' own programs say, where they can be started. `live` allows nvidia-smi.
struct Interop {
  std::optional<int> build;
  std::optional<Windows> windows;
  std::vector<Host> hosts;
};
Interop ask_windows(const Context& context, bool live, std::chrono::milliseconds limit);
/// Each directory that is mounted from Windows, with its drive's letter in lower case.
std::map<std::string, std::string> windows_mounts(const Context& context);

Containers probe_containers(const Context& context, const System& system, AskEngines ask,
                            std::chrono::milliseconds limit);
/// Empty if there is none.
std::string find_dockerd(const Context& context);
/// Whether the program `daemon` has a key of daemon.json that the tables lack.
bool dockerd_knows(const Context& context, const std::string& daemon, const std::string& key);
/// The engines alone.
std::vector<Engine> probe_engines(const Context& context, const System& system, AskEngines ask,
                                  std::chrono::milliseconds limit);

Gpu gpu_of_pci_id(const Knowledge& knowledge, unsigned id);
std::optional<std::vector<Gpu>> probe_gpus(const Context& context, const System& system, bool under_wsl);

/// Nothing if the kernel cannot be seen.
std::optional<Kernel> probe_kernel(const Context& context, const System& system);
void read_kernel_log(const Context& context, Kernel& kernel);
std::optional<FabricManager> probe_fabric_manager(const Context& context, const System& system);

/// The driver's libraries; `kernel` is left to probe_kernel().
Driver probe_driver_files(const Context& context, bool under_wsl);
/// The copy of `name` that the library `caller` would load.
std::optional<DriverLibrary> locate_driver_library(const Context& context, const ProcessImage& process,
                                                   const std::string& name, ProcessImage::Id caller = 0);
/// Adds what the live driver said to the facts from files.
void merge_live_answers(const DriverAnswer& cuda, const DriverAnswer& nvml, Machine& machine);

std::vector<Toolkit> probe_toolkits(const Context& context, const std::optional<Python>& python);
/// The copy that the loader picks for the toolkit's version, or else the newest that it finds. Empty if there is none.
std::string probe_cublas(const Context& context, const std::optional<Version>& cuda);
/// The lib directories of the toolkits in the usual places.
Strings toolkit_library_directories(const Context& context);
/// The compiler that `nvcc` would call.
HostCompiler probe_host_compiler(const Context& context, const std::string& nvcc, const std::optional<Version>& cuda);
std::map<int, std::string> probe_other_compilers(const Context& context);
std::vector<Profiler> probe_profilers(const Context& context, const std::vector<Toolkit>& toolkits);
std::optional<bool> probe_counters_restricted(const Context& context);
/// The major version of the g++ on PATH.
std::optional<int> default_gcc(const Context& context);

/// Loads the parts of the libcudnn `main` into `process`, as cuDNN itself would.
Cudnn describe_cudnn(const Context& context, const System& system, ProcessImage& process, ProcessImage::Id main);
/// From the first of `headers` that is of that major version.
std::optional<Version> cudnn_header_version(const Context& context, const Strings& headers, int major);
/// Fills in `kernels` and `cuda_major`, once the parts are known.
void read_cudnn_kernels(const Context& context, Cudnn& cudnn);
inline constexpr int oldest_cudnn_sought = 4;
inline constexpr int newest_cudnn_sought = 15;
struct SystemCudnn {
  std::vector<Cudnn> loaded;
  Strings off_path;
};
SystemCudnn probe_system_cudnn(const Context& context, const System& system, const std::optional<Python>& python);

/// The environment that `named` points at, or the active one. Throws Error if `named` is none.
std::optional<Python> probe_python(const Context& context, const System& system, const std::string& named);
/// Fills in `packages`, from `directories`.
void read_packages(const Context& context, Python& python);
std::vector<Framework> probe_frameworks(const Context& context, const System& system, const Python& python);

/// `machine` holds the other facts from files.
Workplace probe_workplace(const Context& context, const Machine& machine, bool planning,
                          std::chrono::milliseconds limit);
/// The Pythons that environments can be made from, the one on PATH first.
std::vector<Interpreter> probe_interpreters(const Context& context);

}  // namespace gpuready
