#pragma once

#include <functional>
#include <map>
#include <memory>

#include "compile/nvcc.hpp"
#include "compile/resources.hpp"

namespace gpuready {

struct BuildRequest {
  /// As the user typed them.
  Strings sources;
  /// Flags for nvcc, which override gpuready's own.
  Strings flags;
  bool debug = false;
  bool force = false;
  /// Receives each command line of nvcc's before it runs.
  std::function<void(const Strings& command)> starting;
};

struct Build {
  bool succeeded = false;
  /// False if nothing had changed since the last build.
  bool compiled = false;
  Strings command;
  CompilerOutput output;
  /// Why nvcc crashed or did not start.
  std::optional<Message> failure;
  /// The program lies in gpuready's cache, and stays as it is while `hold` lives.
  std::string program;
  std::shared_ptr<void> hold;
};

/// Whether the flags ask for an object, PTX or a cubin in place of a program.
bool stops_early(const Strings& flags);
/// Returns the file that `build` leaves in the user's directory: `typed`, or else a name after the first source. Throws
/// Error if that is the name of a source or a header.
std::string output_of(const Strings& sources, const Strings& flags, const std::string& typed);

/// Returns the GPUs that the flags name, which then replace the machine's.
std::vector<Gpu> gpus_in_flags(const Strings& flags);

/// Compiles the sources, unless the cache has their program. Throws Error for a source that cannot be read.
Build build(const Environment& environment, const Situation& situation, Toolchain toolchain,
            const BuildRequest& request);

/// The files of sample/, compiled in.
std::map<std::string, std::string> embedded_sample();

}  // namespace gpuready
