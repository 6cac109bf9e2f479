#pragma once

#include "machine/fact.hpp"

namespace gpuready {

struct WslDistribution {
  FIELDS;
  std::string FIELD(name);
  int FIELD_OR(version, 2);
  bool FIELD(is_default);
};

/// .wslconfig. A size is empty where the default holds.
struct WslSettings {
  FIELDS;
  std::string FIELD(file);
  std::optional<std::uint64_t> FIELD(memory);
  std::optional<std::uint64_t> FIELD(swap);
  /// The setting that turns the GPU off, if one does.
  std::string FIELD(gpu_off, Redact::never, Diff{"wsl.gpu-off"});
  /// The lines that WSL skips.
  std::vector<ConfigFault> FIELD(faults);
};

/// WSL, as Windows sees it.
struct WslInstall {
  FIELDS;
  /// Of the package; empty for the WSL that is built in.
  std::optional<Version> FIELD(version, Diff{"wsl.package"});
  std::optional<bool> FIELD(has_kernel);
  /// Without Docker Desktop's own.
  std::optional<std::vector<WslDistribution>> FIELD(distributions);
  bool FIELD(has_desktop_distribution);
  WslSettings FIELD(settings);
  /// The distribution that was to be examined and could not be, with what wsl.exe said of it.
  std::string FIELD(wanted);
  Message FIELD(failure);
};

/// WSL, as a distribution sees it.
struct Wsl {
  FIELDS;
  int FIELD_OR(version, 2, Diff{"wsl.version"});
  std::string FIELD(distribution);
  /// Unknown if /dev cannot be seen.
  std::optional<bool> FIELD(has_dxg, Diff{"wsl.dxg"});
  /// /usr/lib/wsl/lib exists, and holds libcuda.
  bool FIELD(has_lib_directory, StoredAs{"has_lib_folder"});
  bool FIELD(has_libcuda, Diff{"wsl.libcuda"});
  /// Switches in /etc/wsl.conf.
  bool FIELD(gpu_disabled, Diff{"wsl.gpu-disabled"});
  bool FIELD(ldconfig_disabled);
  /// Files of a Linux driver.
  Strings FIELD(linux_driver_files, Diff{"wsl.linux-driver"});
  /// Where Windows drives are mounted, and the current directory if it is on one.
  Strings FIELD(windows_mounts);
  std::string FIELD(project_on_windows);
  std::optional<std::uint64_t> FIELD(memory, Diff{"wsl.memory"});
  std::optional<std::uint64_t> FIELD(swap);
};

}  // namespace gpuready
