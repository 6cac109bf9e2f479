#pragma once

#include "knowledge/tables.hpp"

namespace gpuready {

/// Windows drivers, which WSL uses too, are numbered apart from Linux ones.
enum class DriverPlatform { linux_kernel, windows };

struct CudaRelease {
  FIELDS;
  Version FIELD(version, Row::Required{});
  int FIELD(branch, Row::Required{});
  Version FIELD(oldest_linux_driver, Row::Required{}, Row::Key{"linux"});
  Version FIELD(oldest_windows_driver, Row::Required{}, Row::Key{"windows"});
  Version FIELD(ptx, Row::Required{});
  int FIELD(newest_gcc, Row::Required{}, Row::Key{"gcc"});
  int FIELD(newest_clang, Row::Required{}, Row::Key{"clang"});
  bool FIELD_OR(has_toolkit, true, Row::Key{"toolkit"});
};

struct GlibcClash {
  FIELDS;
  Version FIELD(glibc, Row::Required{});
  std::string FIELD(cuda, Row::Required{});
  std::string FIELD(architecture);
  std::string FIELD(function);
  Message FIELD(symptom, Row::Required{});
};

struct CompilerClash {
  FIELDS;
  std::string FIELD(nvcc, Row::Required{});
  std::string FIELD(gcc, Row::Required{});
  Message FIELD(symptom, Row::Required{});
};

struct CudaLibrary {
  FIELDS;
  std::string FIELD(stem, Row::Required{});
  std::string FIELD(wheel, Row::Required{});
  std::string FIELD(directory, Row::Required{}, Row::Key{"folder"});
  Strings FIELD(sonames);
  bool FIELD(suffixed);
  Strings FIELD(dlls);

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
  /// Returns the CUDA version that a driver reports.
  [[nodiscard]] std::optional<Version> ceiling_of(const Version& driver) const;
  /// Returns the oldest driver that runs cubins built with `cuda`, by minor-version compatibility where that exists.
  [[nodiscard]] std::optional<Version> oldest_driver(const Version& cuda, DriverPlatform platform) const;
  /// Returns the first release whose driver reads this PTX version.
  [[nodiscard]] std::optional<Version> first_with_ptx(const Version& ptx) const;
  [[nodiscard]] std::optional<std::vector<ComputeCapability>> targets_of(const Version& cuda) const;
  /// Whether a release is known, and compiles only for GPUs that are newer than this one.
  [[nodiscard]] bool has_dropped(const Version& cuda, ComputeCapability gpu) const;
  [[nodiscard]] bool compiles_for(const Version& cuda, ComputeCapability gpu) const;
  /// Returns the oldest toolkit that can have built `code`.
  [[nodiscard]] std::optional<Version> toolkit_behind(const DeviceCode& code) const;
  /// Returns the toolkit that built `code`, if known. Two releases that share a PTX version both give the first.
  [[nodiscard]] std::optional<Version> toolkit_of(const DeviceCode& code) const;
  /// Returns the oldest CUDA version that has a library of this name.
  [[nodiscard]] std::optional<Version> cuda_behind(const std::string& soname) const;
  [[nodiscard]] const std::vector<GlibcClash>& glibc_clashes() const { return glibc_clashes_; }
  /// Returns why this nvcc fails with this GCC, or null. A short version counts as the last of its series.
  [[nodiscard]] const CompilerClash* compiler_clash(const Version& nvcc, const Version& gcc) const;

  /// Finds a library by its stem, or its file name on either platform. cuDNN's parts count as cuDNN.
  [[nodiscard]] const CudaLibrary* library(std::string_view name) const;
  [[nodiscard]] bool is_cudnn(std::string_view name) const;
  [[nodiscard]] const std::vector<CudaLibrary>& libraries() const { return libraries_; }
  [[nodiscard]] bool is_driver_library(std::string_view name) const;

 private:
  struct Span {
    FIELDS;
    std::vector<ComputeCapability> FIELD(capabilities);
    std::string FIELD(cuda, Row::Required{});
  };
  struct Format8 {
    FIELDS;
    ComputeCapability FIELD(below, Row::Required{});
    Version FIELD(cuda, Row::Required{});
  };

  std::vector<CudaRelease> releases_;
  std::vector<Span> targets_;
  std::vector<Format8> format_8_;
  std::vector<GlibcClash> glibc_clashes_;
  std::vector<CompilerClash> compiler_clashes_;
  std::vector<CudaLibrary> libraries_;
  Strings driver_libraries_;
};

}  // namespace gpuready
