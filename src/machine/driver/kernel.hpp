#pragma once

#include "machine/fact.hpp"

#include "base/module_flavour.hpp"

namespace gpuready {

inline constexpr const char* dkms_signing_key = "/var/lib/dkms/mok.pub";
inline constexpr const char* shim_signing_key = "/var/lib/shim-signed/mok/MOK.der";

struct KernelModule {
  FIELDS;
  std::optional<Version> FIELD(version);
  ModuleFlavour FIELD(flavour, Diff{"driver.flavour"});
};

struct DkmsModule {
  FIELDS;
  std::string FIELD(name, Redact::never);
  Version FIELD(version);
  /// The kernels that it is built for.
  Strings FIELD(kernels, Redact::as_label);
  /// The log that a failed build left behind.
  std::string FIELD(failure_log);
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
  std::vector<DkmsModule> FIELD(dkms);
  /// The modprobe.d file that keeps it from loading, if one does.
  std::string FIELD(blocked_by, Diff{"driver.blocked-by"});
  std::optional<bool> FIELD(secure_boot, Diff{"secure-boot"});
  /// The certificate that DKMS signs with, and whether the firmware trusts it.
  std::string FIELD(signing_key);
  std::optional<bool> FIELD(signing_key_enrolled, Diff{"secure-boot.key-enrolled"});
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
};

}  // namespace gpuready
