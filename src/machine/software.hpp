#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/device_code.hpp"
#include "base/loaded_library.hpp"
#include "base/requirement.hpp"
#include "machine/hardware.hpp"

// Facts about toolkits, cuDNN and Python. An empty optional means unknown, unless its comment says otherwise.
namespace gpuready {

struct HostCompiler {
  /// What nvcc asks for: "gcc", or the value of -ccbin.
  std::string name;
  /// Empty if there is no such program.
  std::string path;
  bool clang = false;
  /// Microsoft's, whose version is its toolset's.
  bool msvc = false;
  bool makes_32_bit_code = false;
  /// See MsvcToolset.
  std::optional<Version> oldest_cuda;
  std::optional<Version> version;
  /// False for a GCC installed without its C++ half.
  std::optional<bool> compiles_cxx;
  /// The user has told nvcc to skip its version check.
  bool check_waived = false;
};

struct Toolkit {
  std::string root;
  /// "NVIDIA", "distribution", "conda" or "wheels"
  std::string origin;
  std::optional<Version> version;
  /// As in V11.5.119, which tells the updates of a release apart.
  std::optional<Version> nvcc_version;
  /// Empty if it has libraries only.
  std::string nvcc;
  /// What nvcc needs and lacks: "cuda_runtime.h", "ptxas".
  Strings missing_parts;
  /// The versions of parts that can be installed apart from nvcc.
  std::optional<Version> headers_version;
  std::optional<Version> nvvm_version;
  /// nvcc's own list.
  std::optional<std::vector<ComputeCapability>> targets;
  /// From its own host_config.h.
  std::optional<int> newest_gcc;
  std::optional<int> newest_clang;
  /// Values of _MSC_VER.
  std::optional<int> oldest_msvc;
  std::optional<int> newest_msvc;
  /// The directory with its files for MSBuild, if it has them.
  std::string msbuild_files;
  /// For maths functions that glibc declares too: whether this toolkit's declaration has an exception specifier.
  std::map<std::string, bool> declared_noexcept;
  std::optional<HostCompiler> compiler;
  bool on_path = false;
  bool is_cuda_home = false;
  /// Where /usr/local/cuda leads.
  bool is_default = false;
};

struct Profiler {
  /// "nsys", "ncu" or "nvprof"
  std::string name;
  std::string path;
  std::optional<Version> version;
  /// What `ncu --list-chips` prints; empty if it has not been asked.
  Strings chips;

  /// "Nsight Systems 2026.1.0"
  [[nodiscard]] std::string str() const;
};

struct Cudnn {
  struct Part {
    LoadedLibrary library;
    std::optional<Version> version;
    /// Whether a copy lies beside libcudnn, whichever is loaded.
    bool beside_main = false;
  };

  LoadedLibrary library;
  std::optional<Version> version;
  /// The CUDA major version that it was built for.
  std::optional<int> cuda_major;
  std::optional<DeviceCode> kernels;
  std::vector<Part> parts;
  bool zlib_missing = false;
  /// The wheels that own its directory, with their versions. More than one have overwritten each other.
  std::map<std::string, std::string> wheels;

  /// "9.1.0 for CUDA 12"
  [[nodiscard]] std::string str() const;
};

struct Package {
  /// In normal form.
  std::string name;
  /// As spelled, with any local part: "2.6.0+cu124".
  std::string version;
  /// The site-packages directory.
  std::string directory;
  std::string metadata_directory;
  bool from_conda = false;
  /// The rest is read for frameworks and their companions only.
  std::vector<Requirement> requirements;
  std::string requires_python;
  /// The one Python version that it was compiled for; empty if it suits many.
  std::optional<Version> built_for_python;
  /// From a local version such as +cu124.
  std::optional<Version> cuda;
  bool cpu_only = false;

  [[nodiscard]] Version release() const { return Version::parse_prefix(version).value_or(Version()); }
};

/// A library of a framework's process that is CUDA's, or that fails to load.
struct FrameworkLibrary {
  LoadedLibrary library;
  std::optional<Version> version;
  /// The oldest version that the framework asks for, and the wheel that supplies it, as pip would be told.
  std::optional<Version> wanted;
  std::string wheel;
  /// Where that wheel would unpack, if the framework would not look there by itself.
  std::string wheel_directory;
  /// The environment's own copy, or failing that a toolkit's, where it is not the file that loads.
  std::string other_copy;
  bool other_copy_is_own = false;
  /// Whether the file that loads was built with an older CUDA release than the framework.
  bool from_older_cuda = false;
  /// Only some features need it.
  bool optional = false;
  /// In Windows: it is sought as Python seeks the DLLs of an extension, which leaves out PATH.
  bool ignores_path = false;
  /// In Windows: the newest toolset among the files that need it.
  std::optional<Version> needed_by_toolset;
};

struct Framework {
  enum class Build { unknown, cuda, cpu, rocm };

  std::string id;
  /// The distribution whose files are in place.
  Package package;
  /// As the framework reports it.
  std::string version;
  Build build = Build::unknown;
  /// Where that was read.
  std::string build_evidence;
  std::optional<Version> cuda;
  std::optional<DeviceCode> kernels;
  std::string kernels_file;
  std::vector<FrameworkLibrary> libraries;
  /// Empty if it loads none.
  std::optional<Cudnn> cudnn;
  /// The oldest cuDNN that it accepts, and the wheel that it asks for, as pip would be told.
  std::optional<Version> cudnn_wanted;
  std::string cudnn_wheel;
  /// The environment has a cuDNN wheel, whether or not that is the copy which loads.
  bool has_own_cudnn = false;
  /// The libcuda that its process would load; empty if it finds none.
  std::optional<DriverLibrary> driver_library;
  /// Its libraries are found only after the program calls this.
  std::string needs_call;
  /// It compiles kernels at run time, and lacks these files to do so.
  Strings missing_jit_files;

  [[nodiscard]] Version release() const { return Version::parse_prefix(version).value_or(package.release()); }
};

struct Python {
  std::string prefix;
  std::string interpreter;
  /// "venv", "uv", "conda", "pyenv" or "system"
  std::string kind;
  std::optional<Version> version;
  /// It is made for Windows, whatever system it is seen from.
  bool windows = false;
  /// In Windows: the directory of the real python.exe, which for a virtual environment is elsewhere.
  std::string home;
  /// In import order.
  Strings directories;
  /// False if a directory could not be read, so that a package may be there unseen.
  bool fully_read = true;
  /// pip refuses to install into it.
  bool externally_managed = false;
  /// In import order.
  std::vector<Package> packages;
  std::vector<Framework> frameworks;
  /// A package directory of another Python version, left behind when the interpreter was upgraded.
  std::string stranded_directory;
  Strings stranded_frameworks;

  [[nodiscard]] bool is_virtual() const { return kind == "venv" || kind == "uv"; }
  /// Its packages belong to the system's package manager.
  [[nodiscard]] bool is_the_systems() const { return externally_managed || prefix == "/usr"; }
  [[nodiscard]] const Package* package(std::string_view name) const;
  [[nodiscard]] const Framework* framework(std::string_view id) const;
};

}  // namespace gpuready
