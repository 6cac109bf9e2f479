#pragma once

#include "machine/fact.hpp"

#include "base/module_flavour.hpp"

namespace gpuready {

inline constexpr const char* dkms_signing_key = "/var/lib/dkms/mok.pub";
inline constexpr const char* shim_signing_key = "/var/lib/shim-signed/mok/MOK.der";
/// What the module logs when the kernel has accepted it, and there is no card.
inline constexpr const char* no_gpu_found = "NVRM: No NVIDIA GPU found.";

struct KernelModule {
  FIELDS;
  std::optional<Version> FIELD(version);
  ModuleFlavour FIELD(flavour, Diff{"driver.flavour"});
};

/// Why DKMS could not build the module, from its log.
struct BuildFailure {
  FIELDS;
  std::string FIELD(kernel, Redact::as_label);
  enum class Reason { unknown, disk_full, out_of_memory, compiler, kernel_too_new };
  friend SPELLINGS(Reason, "unknown", "disk_full", "out_of_memory", "compiler", "kernel_too_new");
  Reason FIELD(reason);
  /// The line that shows it.
  std::string FIELD(line, Redact::as_error);
  /// The major version of the GCC that built the kernel, if the log names it.
  std::optional<int> FIELD(gcc);
};

struct DkmsModule {
  FIELDS;
  std::string FIELD(name, Redact::never);
  Version FIELD(version);
  /// The kernels that it is built for.
  Strings FIELD(kernels, Redact::as_label);
  /// Those of them for which an installed file is empty, as a power cut leaves it.
  Strings FIELD(emptied_kernels, Redact::as_label);
  /// The log that a failed build left behind.
  std::string FIELD(failure_log);
  std::optional<BuildFailure> FIELD(failure);
};

/// The kernel that the boot loader will start, which may be the running one, and the module that it will find.
struct NextKernel {
  FIELDS;
  std::string FIELD(release, Redact::as_label);
  bool FIELD(module_built);
  /// Known only for a module of DKMS's.
  std::optional<Version> FIELD(module_version);
  /// Set if Secure Boot is known to reject the module.
  enum class Rejection { none, not_signed, key_not_enrolled };
  friend SPELLINGS(Rejection, "none", "not_signed", "key_not_enrolled");
  Rejection FIELD(rejection);
  bool FIELD(headers_installed);
};

/// /boot has no room for the copy of an initramfs that is made while it is replaced.
struct FullBoot {
  FIELDS;
  std::uint64_t FIELD(free);
  std::uint64_t FIELD(needed);
  /// The packages of the kernels that apt installed by itself, and that are neither running, next nor the newest.
  Strings FIELD(old_kernels, Redact::as_label);
};

struct Xid {
  FIELDS;
  int FIELD(number);
  std::string FIELD(address, Redact::never);
  std::string FIELD(line, Redact::as_error);
};

struct FabricManager {
  FIELDS;
  bool FIELD(installed);
  std::optional<Version> FIELD(version);
  std::optional<bool> FIELD(running, Diff{"driver.fabric-manager.running"});
};

struct Kernel {
  FIELDS;
  /// Empty if the module is not loaded.
  std::optional<KernelModule> FIELD(module);
  /// Whether the module exists for the running kernel.
  std::optional<bool> FIELD(module_built);
  std::optional<bool> FIELD(module_exists_for_another_kernel);
  /// The distribution ships it already signed.
  bool FIELD(module_presigned);
  /// The flavour on disk, where the module is not loaded.
  ModuleFlavour FIELD(installed_flavour);
  /// RPM Fusion's akmods builds it.
  bool FIELD(uses_akmods);
  std::optional<bool> FIELD(headers_installed);
  /// apt's lists no longer have the running kernel's headers.
  bool FIELD(headers_withdrawn);
  std::vector<DkmsModule> FIELD(dkms);
  /// Empty if the boot loader's choice is unknown, or if the driver is not installed on this disk.
  std::optional<NextKernel> FIELD(next);
  std::optional<FullBoot> FIELD(full_boot);
  /// The modprobe.d file that keeps it from loading, if one does.
  std::string FIELD(blocked_by, Diff{"driver.blocked-by"});
  std::optional<bool> FIELD(secure_boot, Diff{"secure-boot"});
  /// The certificate that DKMS signs with, and whether the firmware trusts it.
  std::string FIELD(signing_key);
  std::optional<bool> FIELD(signing_key_enrolled, Diff{"secure-boot.key-enrolled"});
  /// The firmware will ask at the next start whether to enrol the key.
  bool FIELD(signing_key_requested);
  bool FIELD(nouveau_loaded, Diff{"driver.nouveau"});
  bool FIELD(nouveau_blacklisted);
  std::optional<bool> FIELD(uvm_loaded);
  /// nvidia-modprobe loads modules and makes device nodes on first use.
  bool FIELD(has_modprobe_helper);
  /// The NVIDIA nodes under /dev.
  Strings FIELD(nodes, Redact::never);
  /// Those that this user may not open, and a group that may.
  Strings FIELD(denied_nodes, Redact::never, Diff{"driver.denied-nodes"});
  std::string FIELD(node_group);
  /// From this boot's log: Xid errors, and NVIDIA's other complaints.
  std::vector<Xid> FIELD(xids);
  Strings FIELD(log, Redact::as_error);
  /// Empty if there is no NVSwitch.
  std::optional<FabricManager> FIELD(fabric_manager);

  /// Returns the DKMS module whose last build, for this kernel, has failed; or null.
  [[nodiscard]] const DkmsModule* failed_build(const std::string& release) const;
  [[nodiscard]] bool has_emptied_module(const std::string& release) const;
};

}  // namespace gpuready
