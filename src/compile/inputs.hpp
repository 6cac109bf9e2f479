#pragma once

#include "diagnose/situation.hpp"
#include "host/environment.hpp"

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
  /// What the sources include from elsewhere: "cublas_v2.h".
  Strings outside_headers;
  /// The text of the files, without comments.
  std::string code;
  /// False if an include is named by a macro, and so cannot be followed.
  bool complete = true;
};

/// Whether a path is safe with nvcc, which passes it to a shell and splits lists at commas, and in Windows loses what
/// is outside ASCII.
bool suits_nvcc(std::string_view path);
/// Returns a relative path with as many parts as `path`, all of which suit nvcc.
std::string plain_path(const std::string& path);
bool is_source_name(const std::string& path);
bool is_header_name(const std::string& path);

/// Returns the values of an option among nvcc's flags, whether they are joined to it or follow it.
Strings flag_values(const Strings& flags, const std::string& short_name, const std::string& long_name);

/// Returns the directories that a variable such as CPATH lists.
Strings directories_in(const Environment& environment, const std::string& variable);

/// Follows the includes of the sources. Conditions are not evaluated, so it may find more than the compiler reads.
/// Throws Error for a source that cannot be read.
Inputs find_inputs(const Environment& environment, const Strings& sources, const Strings& flags);

/// Returns the flags that link the CUDA libraries whose headers the sources include, and let the program find them. A
/// library that is not installed is left out, since its header may be included under a condition.
Strings library_flags(const Situation& situation, const Toolkit& toolkit, const Inputs& inputs);

// system_files.cpp: the files that a build depends on besides the user's own, which are the headers and static
// libraries of the system, the toolkit and installed libraries. There are too many to read each time, so they are
// watched by size and time.

/// Returns an environment in which GCC logs each header that it reads to a file in `scratch`. nvcc's own -MF would list
/// only those of the last source.
Environment logging_headers(Environment environment, const std::string& scratch);
/// Returns the absolute paths in that log. Empty with any other host compiler.
Strings logged_headers(const Environment& environment, const std::string& scratch);

/// Returns each path where the compiler may look for a header that the sources include from elsewhere, or for a library
/// that `arguments` name, whether a file is there or not.
Strings system_candidates(const Environment& environment, const Inputs& inputs, const Strings& arguments,
                          const std::string& toolkit_root);

/// Returns a line for each path, with its file's size and time.
std::string stamps_of(const Strings& paths);
/// Whether each file in a result of stamps_of() is as it was.
bool stamps_hold(const std::string& stamps);

}  // namespace gpuready
