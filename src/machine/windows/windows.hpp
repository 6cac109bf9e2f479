#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"
#include "machine/source_line.hpp"

// Facts about Windows itself. An empty optional means unknown, unless its comment says otherwise.
namespace gpuready {

struct MsvcToolset {
  /// "14.39.33519", or "12.0" for that of Visual Studio 2013.
  Version version;
  /// The oldest CUDA that its standard library accepts, from that library's own header.
  std::optional<Version> oldest_cuda;
};

struct VisualStudio {
  /// "Visual Studio 2022 Community"
  std::string name;
  std::string root;
  std::string vcvarsall;
  /// Oldest first.
  std::vector<MsvcToolset> toolsets;
  /// Where MSBuild looks for CUDA's files; empty if it cannot build C++ projects at all.
  std::string customizations;
  /// The CUDA versions that have their files there.
  std::vector<Version> integrations;
};

struct WslDistribution {
  std::string name;
  int version = 2;
  bool is_default = false;
};

/// .wslconfig. A size is empty where the default holds.
struct WslSettings {
  std::string file;
  std::optional<std::uint64_t> memory;
  std::optional<std::uint64_t> swap;
  /// The setting that turns the GPU off, if one does.
  std::string gpu_off;
  /// The lines that WSL passes over.
  std::vector<ConfigFault> faults;
};

/// WSL, as Windows sees it.
struct WslInstall {
  /// Of the package; empty for the WSL that is built in.
  std::optional<Version> version;
  std::optional<bool> has_kernel;
  /// Without Docker Desktop's own.
  std::optional<std::vector<WslDistribution>> distributions;
  bool has_desktop_distribution = false;
  WslSettings settings;
  /// The distribution that was to be examined and could not be, with what wsl.exe said of it.
  std::string wanted;
  std::string failure;
};

struct Windows {
  /// "Professional", "ServerStandard"
  std::string edition;
  bool server = false;
  std::optional<bool> hypervisor_runs;
  std::optional<bool> firmware_allows_virtualization;
  /// The boot entry has hypervisorlaunchtype off.
  bool hypervisor_switched_off = false;
  /// Optional features.
  std::optional<bool> has_vm_platform;
  std::optional<bool> has_wsl_feature;
  /// What waits for a restart.
  Strings pending_restart;
  std::optional<std::uint64_t> memory;
  /// How far the paging files may grow. Also empty if Windows decides that.
  std::optional<std::uint64_t> paging_limit;
  /// The DLLs of layered Winsock providers that WSL is not exempt from.
  Strings winsock_layers;
  std::optional<int> code_page;
  /// The variables whose directories have names outside ASCII, and "python" for the environment's. Redaction changes
  /// the names, so it is kept as a fact of its own.
  Strings outside_ascii;
  /// The first nvcc.exe and the first of each cuDNN on the machine's PATH, which comes before the user's.
  Strings cuda_on_machine_path;
  /// Of msvcp140.dll in System32.
  std::optional<Version> cxx_runtime;
  std::optional<std::vector<VisualStudio>> visual_studios;
  WslInstall wsl;
};

}  // namespace gpuready
