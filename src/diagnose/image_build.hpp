#pragma once

#include <vector>

#include "knowledge/knowledge.hpp"
#include "machine/workload.hpp"

// What a Dockerfile's commands put into an image.
namespace gpuready {

/// Whether `command` has one of these programs install something.
bool installs(const BuildCommand& command, const Strings& tools);

struct BuiltFrameworks {
  std::vector<Framework> known;
  /// A command installs a PyTorch whose build cannot be told.
  bool has_unknown = false;
};

/// The framework that the image's name tells of, and the PyTorch that the build puts over it.
BuiltFrameworks frameworks_of(const Knowledge& knowledge, const Service& service, const ImageInfo& info);

}  // namespace gpuready
