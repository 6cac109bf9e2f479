#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "machine/container/engines.hpp"
#include "machine/hardware.hpp"
#include "machine/python/workplace.hpp"
#include "machine/software.hpp"
#include "machine/system/packages.hpp"
#include "machine/windows/windows.hpp"

namespace gpuready {

/// A fact that could not be learnt.
struct Unknown {
  std::string fact;
  std::string reason;
};

struct System {
  bool windows = false;
  /// Also under WSL, where it is the host's.
  std::optional<int> windows_build;
  /// "Ubuntu 24.04.1 LTS"
  std::string name;
  /// The distribution whose packages it takes: "ubuntu", "debian", "rhel", "fedora", or its own id.
  std::string family;
  std::optional<Version> release;
  std::string architecture = "x86_64";
  std::string kernel;
  std::optional<Version> glibc;
  bool musl = false;
  /// False for a tree that holds no C library, whose system libraries are then unknown.
  bool has_c_library = true;
  bool in_container = false;
  /// The size of /dev/shm, in a container.
  std::optional<std::uint64_t> shared_memory;
  /// A Jetson, whose GPU is not on the PCI bus and whose driver comes with the system.
  bool tegra = false;
  /// NVIDIA's .run installer put the driver there, so the package manager does not know of it.
  bool driver_from_runfile = false;
  bool administrator = false;
  std::string user;
  /// The variables that bear on CUDA. Unknown under --root.
  std::optional<std::map<std::string, std::string>> variables;
  /// Where each entry of LD_LIBRARY_PATH leads.
  std::map<std::string, std::string> real_library_directories;
  /// The installed packages that bear on CUDA, with their versions, where dpkg keeps the list. Half-installed ones
  /// count. The name of one for another architecture ends with that, as in "libnvidia-gl-580:i386".
  std::map<std::string, std::string> packages;
  /// "noble": the release as apt names it.
  std::string codename;
  /// Unknown for a paste, and in a snapshot that was taken without it.
  std::optional<PackageState> package_state;

  [[nodiscard]] std::optional<std::string> variable(const std::string& key) const;
  [[nodiscard]] std::string toolkit_variable() const;
};

/// CUDA_HOME or CUDA_PATH: the one that is set, and of two or none the one that the system's tools prefer.
std::string pick_toolkit_variable(bool windows, bool home_is_set, bool path_is_set);

struct Wsl {
  int version = 2;
  std::string distribution;
  /// Unknown if /dev cannot be seen.
  std::optional<bool> has_dxg;
  /// /usr/lib/wsl/lib exists, and holds libcuda.
  bool has_lib_directory = false;
  bool has_libcuda = false;
  /// Switches in /etc/wsl.conf.
  bool gpu_disabled = false;
  bool ldconfig_disabled = false;
  /// Files of a Linux driver.
  Strings linux_driver_files;
  /// Where Windows drives are mounted, and the current directory if it is on one.
  Strings windows_mounts;
  std::string project_on_windows;
  std::optional<std::uint64_t> memory;
  std::optional<std::uint64_t> swap;
};

/// Everything known about one machine: plain values, gathered by `probe` and judged by `diagnose`.
struct Machine {
  System system;
  /// This system, or under WSL its host. Empty on Linux, and where Windows cannot be seen.
  std::optional<Windows> windows;
  /// Empty outside WSL.
  std::optional<Wsl> wsl;
  /// What it runs inside, outermost first.
  std::vector<Host> hosts;
  std::optional<Containers> containers;
  /// Empty if unknown, which is not the same as none.
  std::optional<std::vector<Gpu>> gpus;
  Driver driver;
  std::optional<std::vector<Toolkit>> toolkits;
  /// The GCC versions installed beside the default one, with the path of each one's g++.
  std::map<int, std::string> other_compilers;
  /// Those on PATH come first.
  std::optional<std::vector<Profiler>> profilers;
  /// Whether the driver keeps the GPU's performance counters for administrators.
  std::optional<bool> counters_restricted;
  /// What a program outside Python would load, newest major version first.
  std::optional<std::vector<Cudnn>> cudnns;
  /// The path of the cuBLAS that such a program would load; empty if there is none.
  std::string cublas;
  /// Copies of cuDNN that the loader does not find.
  Strings cudnns_off_path;
  /// Empty if there is none, or if `python_known` is false.
  std::optional<Python> python;
  bool python_known = false;
  /// False if a library that was not found may lie where it could not be seen.
  bool all_libraries_seen = true;
  /// The facts come from pasted text, so a file or a device that is not named may still be there.
  bool from_text = false;
  std::vector<Unknown> unknowns;
  /// Empty under --root and for a paste.
  std::optional<Workplace> workplace;

  /// Whether the Python environment, present or to be made, is one for Windows.
  [[nodiscard]] bool python_is_for_windows() const { return system.windows || (python && python->windows); }
  /// "linux-x86_64" and the like, as in data/frameworks.toml.
  [[nodiscard]] std::string wheel_platform() const;
  /// Under WSL, Windows. Null if nothing is known of its GPUs.
  [[nodiscard]] const Host* windows_host() const;
  /// The toolkit that a build would use, or null.
  [[nodiscard]] const Toolkit* selected_toolkit() const;
  [[nodiscard]] const Framework* framework(std::string_view id) const;
  /// The first framework that loads a cuDNN, or null.
  [[nodiscard]] const Framework* framework_with_cudnn() const;
};

}  // namespace gpuready
