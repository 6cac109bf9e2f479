#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/device_code.hpp"
#include "knowledge/tables.hpp"

namespace gpuready {

/// Windows drivers, which WSL uses too, are numbered apart from Linux ones.
enum class DriverPlatform { linux_kernel, windows };

struct CudaRelease {
  Version version;
  int branch = 0;
  Version oldest_linux_driver;
  Version oldest_windows_driver;
  Version ptx;
  int newest_gcc = 0;
  int newest_clang = 0;
  bool has_toolkit = true;
};

struct GlibcClash {
  Version glibc;
  std::string cuda;
  std::string architecture;
  std::string function;
  std::string symptom;
};

struct CompilerClash {
  std::string nvcc;
  std::string gcc;
  std::string symptom;
};

struct CudaLibrary {
  std::string stem;
  std::string wheel;
  std::string directory;
  Strings sonames;
  bool suffixed = false;
  Strings dlls;

  /// "libcufft.so.11" for CUDA 12.4.
  [[nodiscard]] std::optional<std::string> soname(const Version& cuda) const;
  /// "cufft64_11.dll"
  [[nodiscard]] std::optional<std::string> dll(const Version& cuda) const;
  [[nodiscard]] std::string wheel_for(int cuda_major) const;
  [[nodiscard]] std::string directory_for(int cuda_major) const;
};

/// data/cuda.toml. Whatever lies beyond the table is answered with nothing, never with a guess.
class CudaTable {
 public:
  explicit CudaTable(const Row& table);

  /// Oldest first.
  [[nodiscard]] const std::vector<CudaRelease>& releases() const { return releases_; }
  [[nodiscard]] const CudaRelease* release(const Version& cuda) const;
  /// The CUDA version that a driver reports.
  [[nodiscard]] std::optional<Version> ceiling_of(const Version& driver) const;
  /// The oldest driver that runs cubins built with `cuda`, by minor-version compatibility where that exists.
  [[nodiscard]] std::optional<Version> oldest_driver(const Version& cuda, DriverPlatform platform) const;
  /// The first release whose driver reads this PTX version.
  [[nodiscard]] std::optional<Version> first_with_ptx(const Version& ptx) const;
  [[nodiscard]] std::optional<std::vector<ComputeCapability>> targets_of(const Version& cuda) const;
  [[nodiscard]] bool compiles_for(const Version& cuda, ComputeCapability gpu) const;
  /// The oldest toolkit that can have built `code`.
  [[nodiscard]] std::optional<Version> toolkit_behind(const DeviceCode& code) const;
  /// The toolkit that built `code`, where it tells. Two releases that share a PTX version both give the first.
  [[nodiscard]] std::optional<Version> toolkit_of(const DeviceCode& code) const;
  /// The oldest CUDA version that has a library of this name.
  [[nodiscard]] std::optional<Version> cuda_behind(const std::string& soname) const;
  [[nodiscard]] const std::vector<GlibcClash>& glibc_clashes() const { return glibc_clashes_; }
  /// Why this nvcc fails with this GCC, or null. A version that lacks its last parts counts as the last of its series.
  [[nodiscard]] const CompilerClash* compiler_clash(const Version& nvcc, const Version& gcc) const;

  /// By stem, or by file name on either platform. cuDNN's parts count as cuDNN.
  [[nodiscard]] const CudaLibrary* library(std::string_view name) const;
  [[nodiscard]] bool is_cudnn(std::string_view name) const;
  [[nodiscard]] const std::vector<CudaLibrary>& libraries() const { return libraries_; }
  [[nodiscard]] bool is_driver_library(std::string_view name) const;

 private:
  struct Span {
    ComputeCapability capability;
    std::string cuda;
  };

  std::vector<CudaRelease> releases_;
  std::vector<Span> targets_;
  std::vector<std::pair<ComputeCapability, Version>> format_8_;
  std::vector<GlibcClash> glibc_clashes_;
  std::vector<CompilerClash> compiler_clashes_;
  std::vector<CudaLibrary> libraries_;
  Strings driver_libraries_;
};

}  // namespace gpuready
