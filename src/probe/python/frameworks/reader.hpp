#pragma once

#include <optional>
#include <string>

#include "binary/process_image.hpp"
#include "machine/machine.hpp"
#include "probe/context.hpp"

namespace gpuready {

/// Plays through the import of one framework on paper. Each framework's file says what its Python code does, in
/// order; this class keeps the process that results, and turns it into facts.
class FrameworkReader {
 public:
  using Id = ProcessImage::Id;

  /// `directory` holds the framework's Python package.
  FrameworkReader(const Context& its_context, const System& its_system, const Python& its_python, std::string directory,
                  Framework known);

  /// A path under site-packages.
  [[nodiscard]] std::string path(const std::string& relative) const;
  [[nodiscard]] Strings glob(const std::string& pattern) const;
  [[nodiscard]] std::string text(const std::string& relative) const;

  /// Records which build this is, and the file that says so.
  void set_build(Framework::Build build, const std::string& evidence);
  /// Loads one of the framework's own libraries, if it is there. One that its package lists, and that is gone, is
  /// noted.
  std::optional<Id> open_own(const std::string& relative);
  /// Loads a library from NVIDIA's wheels by its path. False if no wheel has it.
  bool preload(const std::string& pattern);
  /// dlopen() by name, from `caller`. `stem` is turned into the name that the framework's CUDA version uses.
  void open_cuda_library(const std::string& stem, Id caller, bool optional = false);
  [[nodiscard]] std::optional<std::string> soname(const std::string& stem) const;
  /// Takes the framework's kernels from this file, if it has any.
  void read_kernels(const std::string& relative);
  /// The CUDA version that the libraries which the framework links against imply.
  [[nodiscard]] std::optional<Version> linked_cuda(const std::string& relative) const;
  /// Checks for the files that XLA needs to compile kernels at run time.
  void find_xla_files();
  /// CUDA libraries that are wanted and absent in the process so far.
  [[nodiscard]] int absent_cuda_libraries() const;

  /// Fills in `wanted` and `wheel`.
  void name_wheel(FrameworkLibrary& library) const;
  /// Fills in `cudnn_wanted` and `cudnn_wheel` from the framework's requirements.
  void note_cudnn_requirement();
  /// Notes one of the framework's own files, if its package lists it and it is gone.
  void note_if_lost(const std::string& relative);

  Framework finish() &&;

  const Context& context;
  const System& system;
  const Python& python;
  ProcessImage process;
  Framework facts;
  /// The names of libraries that only some features need.
  Strings optional_libraries;
  /// Its own code looks for NVIDIA's wheels.
  bool finds_wheels = false;

 private:
  [[nodiscard]] std::optional<Requirement> requirement_for(const CudaLibrary& library) const;
  [[nodiscard]] bool worth_keeping(Id id) const;
  [[nodiscard]] FrameworkLibrary describe(Id id) const;
  void compare_copies(FrameworkLibrary& library) const;

  std::string directory_;
  /// The libraries before this one belong to the interpreter.
  Id first_own_;
  /// The library that calls the driver.
  Id driver_caller_ = 0;
};

void read_torch(FrameworkReader& reader);
void read_tensorflow(FrameworkReader& reader);
void read_jax(FrameworkReader& reader);
void read_cupy(FrameworkReader& reader);
void read_onnxruntime(FrameworkReader& reader);
void read_mindspore(FrameworkReader& reader);

/// The rest of the import in Windows, once the build is known.
void load_torch_dlls(FrameworkReader& reader);
void load_tensorflow_dlls(FrameworkReader& reader, const std::string& directory);
void load_cupy_dlls(FrameworkReader& reader);
void load_onnxruntime_dlls(FrameworkReader& reader);

}  // namespace gpuready
