#pragma once

#include "base/text.hpp"

namespace gpuready {

/// Everything of the user's that goes into a build.
struct Inputs {
  struct File {
    std::string path;
    /// Where a copy would lie, under a directory of copies: the same path, spelled as nvcc can take it.
    std::string plain_path;
  };

  /// The sources, in their order, and then what they include and what the flags name.
  std::vector<File> files;
  /// What they include from elsewhere: "cublas_v2.h".
  Strings outside_headers;
  /// Their text, without comments.
  std::string code;
  /// False if an include is named by a macro, and so cannot be followed.
  bool complete = true;
};

/// Whether a path is safe with nvcc, which hands it to a shell and parts lists at commas, and in Windows loses what is
/// outside ASCII.
bool suits_nvcc(std::string_view path);
/// A relative path with as many parts, all of which do.
std::string plain_path(const std::string& path);
bool is_source_name(const std::string& path);
bool is_header_name(const std::string& path);

/// The values of an option among nvcc's flags, be they joined to it or after it.
Strings flag_values(const Strings& flags, const std::string& short_name, const std::string& long_name);

/// Conditions are not evaluated, so it may find more than the compiler reads. Throws Error for a source that cannot be
/// read.
Inputs find_inputs(const Strings& sources, const Strings& flags);

}  // namespace gpuready
