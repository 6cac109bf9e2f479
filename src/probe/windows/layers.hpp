#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/windows/hardware.hpp"
#include "probe/layers.hpp"
#include "probe/windows/dll_process.hpp"

// The probes for Windows. They build everywhere, since a Windows disk can be examined from Linux. What the registry
// holds is then unknown.
namespace gpuready {

void describe_windows_system(const Context& context, System& system);
/// Without `outside_ascii` and `visual_studios`.
Windows probe_windows(const Context& context);
/// See the member of Windows with this name.
Strings cuda_on_machine_path(const Context& context);
WslInstall probe_wsl_install(const Context& context);
/// .wslconfig, in the user's profile directory.
WslSettings read_wsl_settings(const Context& context, const std::string& profile);
Strings paths_outside_ascii(const Context& context, const std::optional<Python>& python);

std::optional<std::vector<Gpu>> probe_windows_gpus(const Context& context);
Driver probe_windows_driver(const Context& context);

Strings windows_toolkit_roots(const Context& context);
/// The directories with the DLLs of the toolkit in `root`.
Strings toolkit_dll_directories(const Context& context, const std::string& root);
std::vector<VisualStudio> probe_visual_studios(const Context& context);
/// The cl.exe that nvcc would call. `requested` is the value of -ccbin, if there is one.
HostCompiler probe_msvc(const Context& context, const std::string& requested);

/// Loads the parts of the cuDNN `main` into `process`, as cuDNN itself would.
Cudnn describe_cudnn_dll(const Context& context, DllProcess& process, const DllProcess::Dll& main);
/// Every directory in which an installer, a guide or a package manager puts cuDNN.
Strings cudnn_dll_directories(const Context& context, const std::optional<Python>& python);
SystemCudnn probe_windows_cudnn(const Context& context, const std::optional<Python>& python);

/// The environment in `prefix`, if it is laid out for Windows. Its packages are not read.
std::optional<Python> windows_environment(const Context& context, const std::string& prefix);
/// Its package directories, in import order.
Strings windows_site_directories(const Context& context, const Python& python, const std::string& config);
/// The directory of the environment that `python` or else `py` would start.
std::optional<std::string> default_windows_prefix(const Context& context);

/// The directories of the Pythons in the registry, newest first.
Strings registered_pythons();

/// NVIDIA's GPUs among the devices.
std::vector<PciDevice> nvidia_displays(std::vector<PciDevice> devices);

}  // namespace gpuready
