#pragma once

#include "base/device_code.hpp"
#include "base/loaded_library.hpp"
#include "base/requirement.hpp"
#include "machine/fact.hpp"

namespace gpuready {

/// A CUDA library that an extension needs, and that its process would not find.
struct LackedLibrary {
  FIELDS;
  std::string FIELD(name);
  std::string FIELD(needed_by);
  /// A copy that is not on the search path.
  std::string FIELD(other_copy);
  /// The CUDA release that the name stands for.
  std::optional<Version> FIELD(cuda);
};

/// An installed package, other than a framework, that is linked against CUDA or against the framework that hosts
/// extensions, or that data/extensions names. Or a program that is named there, such as Ollama.
struct Extension {
  FIELDS;
  std::string FIELD(package, Redact::as_label);
  std::string FIELD(version, Redact::as_label);
  /// `package` is then its id in the tables.
  bool FIELD(is_program);
  /// The site-packages directory.
  std::string FIELD(directory);
  bool FIELD(from_conda);
  bool FIELD(is_editable);
  /// `optional` is named only among another package's extras, and was not asked for.
  enum class Wanted { itself, required, optional };
  friend SPELLINGS(Wanted, "itself", "required", "optional");
  Wanted FIELD_OR(wanted, Wanted::itself);
  /// The packages that work only with some of its releases, each with those specifiers.
  std::vector<Requirement> FIELD(pinned_by);
  /// The ids of the known extensions that require it, directly or not.
  Strings FIELD(brought_by, Redact::as_label);

  bool FIELD(uses_host);
  /// The releases of the host that its metadata asks for.
  std::string FIELD(host_releases, Redact::as_label);
  /// The first of its files that wants symbols which the host lacks, the first of those, and their number.
  std::string FIELD(unresolved_in);
  std::string FIELD(unresolved_symbol, Redact::never);
  int FIELD(unresolved_count);
  /// Whether it was compiled for libstdc++'s C++11 ABI. Known only if the host was compiled for the other one.
  std::optional<bool> FIELD(cxx11_abi);

  /// A library that lacks a symbol version which one of its files wants, such as GLIBC_2.32.
  std::optional<LoadedLibrary> FIELD(too_old_library);
  std::vector<LackedLibrary> FIELD(lacked_libraries);
  std::optional<DeviceCode> FIELD(kernels);
  bool FIELD(cpu_only);

  /// It has a library for each of these CUDA versions, and none for the one that it would pick.
  std::vector<Version> FIELD(other_variants);
  /// A variable has made that choice.
  bool FIELD(variant_is_forced);

  /// For one that compiles while it runs.
  bool FIELD(lacks_compiler);
  /// The driver's libcuda.so.1, if the linker would find no libcuda.so for it.
  std::string FIELD(unlinkable_libcuda);
};

}  // namespace gpuready
