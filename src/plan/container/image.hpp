#pragma once

#include <map>
#include <string>

#include "plan/stack.hpp"

namespace gpuready {

struct ImageFiles {
  /// The image to be built, and the one that it starts from.
  std::string name;
  std::string base;
  /// "docker" or "podman"
  std::string client;
  std::optional<Version> python;
  /// By their names in the project's directory.
  std::map<std::string, std::string> files;
};

/// A Dockerfile, a Compose file and a dev container for a stack that was solved for an image. `host` is where it runs.
ImageFiles image_files(const Situation& inside, const Machine& host, const Request& request, const Stack& stack);
/// Writes those that are missing, and builds the image unless it is there.
Steps image_steps(const Situation& host, const Request& request, const ImageFiles& image);

}  // namespace gpuready
