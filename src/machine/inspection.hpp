#pragma once

#include "base/device_code.hpp"
#include "base/loaded_library.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// The facts about one file, wheel or directory.
struct Inspection {
  /// A file that holds device code: the one inspected, or one inside it.
  struct Member {
    std::string path;
    DeviceCode code;
    /// The names that it goes by, or asks for directly.
    Strings linked_names;
    /// The package has one such library for each CUDA version, and loads only one.
    bool is_variant = false;
  };

  std::string path;
  /// As JSON spells it, and as people read it.
  std::string format;
  Message format_name;
  DeviceCode code;
  std::vector<Member> members;
  /// Those of every file, with device code or without.
  Strings linked_names;
  /// The whole closure, in load order.
  std::vector<LoadedLibrary> libraries;
  /// The names of those that are not found, but that the framework which hosts extensions would have loaded.
  Strings from_host;
  /// Members that could not be read.
  std::vector<Unknown> unreadable;
};

}  // namespace gpuready
