#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// Asking can start Docker, and makes Podman set up its storage.
enum class AskEngines { none, docker, all };

struct ProbeOptions {
  /// Empty for this machine.
  std::string root;
  /// An environment's directory or interpreter; empty for the active one.
  std::string python;
  /// A WSL distribution to examine instead, from Windows.
  std::string wsl;
  /// Also ask the driver itself. Never done under a root.
  bool live = true;
  /// False stops after the GPUs and the driver.
  bool software = true;
  /// Empty leaves the container engines out.
  std::optional<AskEngines> engines;
  /// Another gpuready has started this one, and knows the host already.
  bool guest = false;
  /// For each check. By default it grows with the number of GPUs, since each takes seconds to wake.
  std::optional<std::chrono::milliseconds> time_limit;
  /// Told of a check that is taking long.
  std::function<void(const std::string&)> progress = [](const std::string&) {};
  /// A plan is to follow, which also needs the free space and the images that are built.
  bool planning = false;
};

/// Gathers the facts. A probe that fails or overruns leaves its facts unknown, with a reason. Throws Error only for
/// a root, a Python environment or a distribution that was named and cannot be used.
Machine probe(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options);

}  // namespace gpuready
