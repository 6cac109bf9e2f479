#pragma once

#include "msg/probe.hpp"
#include "probe/python/python.hpp"
#include "probe/toolkit/toolkit.hpp"

namespace gpuready {

/// Simulates the import of one framework, and turns the process that results into facts. The steps come from the
/// [import] table of its entry, or from its own file in frameworks/. Relative paths start from its site-packages.
class FrameworkReader {
 public:
  using Id = ProcessImage::Id;
  using Search = DllProcess::Search;
  /// Whether the framework fails without a library, or only some of its features do.
  enum class Need { essential, optional };

  /// `base` has read the framework that this one is built against, and is null if there is none.
  FrameworkReader(const Context& its_context, const System& its_system, const Python& its_python,
                  const FrameworkInfo& its_info, Framework known, const FrameworkReader* its_base);

  [[nodiscard]] std::string path(const std::string& relative) const { return join_path(directory_, relative); }
  [[nodiscard]] Strings glob(const Strings& patterns) const { return context.glob_each(directory_, patterns); }
  [[nodiscard]] std::string text(const std::string& relative) const { return context.text(path(relative), 1U << 19U); }
  /// Returns the name of a CUDA library for the framework's CUDA version and platform; empty if there is none.
  [[nodiscard]] std::string library_name(const std::string& stem) const;
  /// Returns the copies of a library in NVIDIA's wheels.
  [[nodiscard]] Strings in_wheels(const std::string& pattern) const;
  /// Returns the CUDA version that is implied by the libraries which one of the framework's own is linked against.
  [[nodiscard]] std::optional<Version> linked_cuda(const std::string& relative) const;
  /// Counts the CUDA libraries that the process so far wants and lacks.
  [[nodiscard]] int absent_cuda_libraries() const;

  /// Records which build this is, and how that is known.
  void set_build(Framework::Build build, Message evidence);
  /// Takes the framework's kernels from this file, if it has any and none were read before.
  void read_kernels(const std::string& relative);
  /// Records one of the framework's own files as missing, if its package lists it and it is gone.
  void note_if_lost(const std::string& relative);
  /// Records that the libraries are unknown, since the file that opens them is missing.
  void note_unknown_libraries(const std::string& missing_file) const;
  /// Loads one of the framework's own libraries. Returns nothing if it is not there.
  std::optional<Id> open_own(const std::string& relative);
  /// Loads the one of `variants` that the framework picks, and takes its CUDA version. Returns its path, or "".
  std::string open_variant();
  /// Loads a library from NVIDIA's wheels by its path. Returns false if no wheel has it.
  bool preload(const std::string& pattern);
  /// Loads the entry's `preloads` in that way.
  void preload_listed();
  /// Opens a CUDA library by its name: with dlopen() from `caller`, or with LoadLibrary.
  void open_by_name(const std::string& stem, Id caller, Need need = Need::essential, Search search = Search::standard);
  /// Opens the entry's `opens` and `opens_optional` in that way.
  void open_listed(Id caller);
  /// Checks for the files that XLA needs to compile kernels at run time, also in the framework's `own_roots`.
  void find_xla_files(const Strings& own_roots);

  /// In Windows: loads each DLL that matches.
  void load_dlls(const Strings& patterns, Search search);
  /// In Windows: loads the first of `copies` by its path, unless a DLL called `name` is loaded.
  void load_first_dll(const std::string& name, const Strings& copies);
  /// In Windows: returns the DLLs of that name in `directories`.
  [[nodiscard]] Strings dlls_in(const Strings& directories, const std::string& name) const;

  /// Fills in the rest of `facts`.
  void finish();

  const Context& context;
  const System& system;
  const Python& python;
  const FrameworkInfo& info;
  const FrameworkReader* const base;
  /// The process, in Linux and in Windows. Copy one to try a load and go back.
  ProcessImage process;
  DllProcess dlls;
  /// In Windows: the DLL search mode in which this Python loads an extension.
  const Search like_python;
  /// In Windows: the directory in which conda keeps DLLs, if this is a conda environment.
  Strings conda_dll_directories;
  Framework facts;
  /// The names of the libraries that only some features need.
  Strings optional_libraries;
  /// The framework's own code looks for NVIDIA's wheels.
  bool finds_wheels = false;

 private:
  [[nodiscard]] std::optional<Requirement> requirement_for(const CudaLibrary& library) const;
  void name_wheel(FrameworkLibrary& library) const;
  void note_cudnn_requirement();
  [[nodiscard]] bool worth_keeping(Id id) const;
  [[nodiscard]] bool worth_keeping(const DllProcess::Dll& dll) const;
  [[nodiscard]] FrameworkLibrary describe(Id id) const;
  [[nodiscard]] FrameworkLibrary describe(const DllProcess::Dll& dll) const;
  void compare_copies(FrameworkLibrary& library) const;
  void finish_dlls();

  const CudaTable& cuda_;
  std::string directory_;
  /// The libraries before this one belong to the interpreter, or to `base`.
  Id first_own_;
  /// The library that calls the driver.
  Id driver_caller_ = 0;
};

/// A file in frameworks/ defines one of these, to read a framework whose import its entry cannot describe. No list
/// names those files: the layer is compiled as one unit, so the linker cannot drop them.
struct OwnReader {
  using Read = void (*)(FrameworkReader&);
  OwnReader(const char* id, Read read) noexcept;
};

}  // namespace gpuready
