#pragma once

#include <vector>

#include "knowledge/knowledge.hpp"
#include "machine/container/workload.hpp"

// What a Dockerfile's commands put into an image.
namespace gpuready {

/// Whether `command` has one of these programs install something.
bool installs(const BuildCommand& command, const Strings& tools);

struct BuiltFramework {
  const FrameworkInfo* info = nullptr;
  /// The builds that it may turn out to be, newest first: without a pin, that depends on the image's Python. Empty if
  /// the build cannot be told.
  std::vector<Framework> builds;
  /// The line that installs it, or that names the image which holds it.
  Place place;
  /// It brings no CUDA libraries, and needs the image's.
  bool needs_libraries = false;
};

/// The framework that the image's name tells of, and those that the build installs beside it or over it.
std::vector<BuiltFramework> frameworks_of(const Knowledge& knowledge, const Service& service, const ImageInfo& image);

}  // namespace gpuready
