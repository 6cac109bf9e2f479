#pragma once

#include "changes/kind.hpp"

// Windows' features, devices, installers and PATH.
namespace gpuready::change {

struct EnableFeature {
  CHANGE("enable-feature", admin, command, "dism.exe /online /enable-feature /featurename:{name} /all /norestart");
  std::string FIELD(name, Matching{"VirtualMachinePlatform|Microsoft-Windows-Subsystem-Linux"});
};
struct StartHypervisor {
  CHANGE("start-hypervisor", admin, command, "bcdedit.exe /set hypervisorlaunchtype Auto");
};
struct UseWddm {
  CHANGE("use-wddm", admin, command, "nvidia-smi.exe -i {gpu} -dm 0");
  std::string FIELD(gpu, Matching{accepted::pci_address});
};
struct CycleGpus {
  CHANGE("cycle-gpus", admin, command, "");
};
struct EnableGpus {
  CHANGE("enable-gpus", admin, command, "");
};
struct CopyMsbuildFiles {
  CHANGE("copy-msbuild-files", admin, command, "xcopy.exe /y /i {from} {to}");
  std::string FIELD(from, Matching{accepted::program_files, R"(\\MSBuildExtensions)"});
  std::string FIELD(to, Matching{accepted::program_files, R"(\\BuildCustomizations)"});
};
/// Changes the PATH of the whole machine, which Windows puts before the user's in every new window.
struct PutFirstOnMachinePath {
  CHANGE("put-first-on-machine-path", admin, edit, "");
  Strings FIELD(directories, Matching{accepted::program_files}, NotEmpty{});
};
struct InstallCuda {
  CHANGE("install-cuda", admin, download, "");
  std::string FIELD(url, Matching{accepted::vendor_url, R"(\.exe)"});
  std::string FIELD(version, Matching{accepted::version});
  /// With no part named, the installer would take them all, and the driver with them.
  Strings FIELD(parts, Matching{R"([a-z_]+_\d+\.\d+)"}, NotEmpty{});
};
struct InstallBuildTools {
  CHANGE("install-build-tools", admin, download, "");
  std::string FIELD(url, Matching{accepted::microsoft_url});
  std::string FIELD(component, Matching{R"(Microsoft\.VisualStudio\.Component[\w.]+)"});
};
struct InstallCxxRuntime {
  CHANGE("install-cxx-runtime", admin, download, "");
  std::string FIELD(url, Matching{accepted::microsoft_url});
};
struct InstallPython {
  CHANGE("install-python", user, download, "");
  std::string FIELD(url, Matching{R"(https://www\.python\.org/[\w./-]+)"});
  std::string FIELD(directory, Matching{accepted::operand});
};

struct MachinePathRecord {
  RECORD("machine-path");
  std::string FIELD(old_value);
  std::string FIELD(new_value);
  Strings FIELD(directories);
};

using WindowsChanges = Kinds<EnableFeature, StartHypervisor, UseWddm, CycleGpus, EnableGpus, CopyMsbuildFiles,
                             PutFirstOnMachinePath, InstallCuda, InstallBuildTools, InstallCxxRuntime, InstallPython>;
using WindowsRecords = Kinds<MachinePathRecord>;

}  // namespace gpuready::change
