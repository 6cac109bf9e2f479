#pragma once

#include "machine/fact.hpp"

#include "base/device_code.hpp"

namespace gpuready {

struct HostCompiler {
  FIELDS;
  /// What nvcc asks for: "gcc", or the value of -ccbin.
  std::string FIELD(name);
  /// Empty if there is no such program.
  std::string FIELD(path);
  bool FIELD(clang);
  /// Microsoft's, whose version is its toolset's.
  bool FIELD(msvc);
  bool FIELD(makes_32_bit_code);
  /// See MsvcToolset.
  std::optional<Version> FIELD(oldest_cuda);
  std::optional<Version> FIELD(version, Diff{"compiler"});
  /// False for a GCC installed without its C++ half.
  std::optional<bool> FIELD(compiles_cxx);
  /// The user has told nvcc to skip its version check.
  bool FIELD(check_waived);
};

struct Toolkit {
  FIELDS;
  std::string FIELD(root, Diff{"toolkit.root"});
  enum class Origin { unknown, nvidia, distribution, conda, wheels };
  friend SPELLINGS(Origin, "", "NVIDIA", "distribution", "conda", "wheels");
  Origin FIELD(origin);
  std::optional<Version> FIELD(version, Diff{"toolkit.version"});
  /// As in V11.5.119, which tells the updates of a release apart.
  std::optional<Version> FIELD(nvcc_version);
  /// Empty if it has libraries only.
  std::string FIELD(nvcc);
  /// What nvcc needs and lacks: "cuda_runtime.h", "ptxas".
  Strings FIELD(missing_parts, Redact::never, Diff{"toolkit.missing-parts"});
  /// The versions of parts that can be installed apart from nvcc.
  std::optional<Version> FIELD(headers_version);
  std::optional<Version> FIELD(nvvm_version);
  /// nvcc's own list.
  std::optional<std::vector<ComputeCapability>> FIELD(targets);
  /// From its own host_config.h.
  std::optional<int> FIELD(newest_gcc);
  std::optional<int> FIELD(newest_clang);
  /// Values of _MSC_VER.
  std::optional<int> FIELD(oldest_msvc);
  std::optional<int> FIELD(newest_msvc);
  /// The directory with its files for MSBuild, if it has them.
  std::string FIELD(msbuild_files);
  /// For maths functions that glibc declares too: whether this toolkit's declaration has an exception specifier.
  std::map<std::string, bool> FIELD(declared_noexcept, Redact::never);
  std::optional<HostCompiler> FIELD(compiler);
  bool FIELD(on_path);
  bool FIELD(is_cuda_home);
  /// Where /usr/local/cuda leads.
  bool FIELD(is_default);
};

}  // namespace gpuready
