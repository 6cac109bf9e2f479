#pragma once

#include <chrono>
#include <memory>

#include "host/environment.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"
#include "messages/progress.hpp"

namespace gpuready {

/// Which container engines are asked about themselves. Asking can start Docker, and makes Podman set up its storage.
enum class AskEngines { none, docker, all };

struct ProbeOptions {
  /// A directory to examine as if it were /, as the user typed it; empty for this machine.
  std::string root;
  /// A Python environment's directory or interpreter; empty for the active one.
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
  /// The limit for each check. By default it grows with the number of GPUs, since each takes seconds to wake.
  std::optional<std::chrono::milliseconds> time_limit;
  /// A plan is to follow, which also needs the free space and the images that are built.
  bool planning = false;
};

/// Returns the compiled-in tables, with those replaced or added that GPUREADY_DATA holds. Throws Error for a bad one.
std::shared_ptr<const Knowledge> load_knowledge(const Environment& environment);

/// Gathers the facts. A probe that fails or times out leaves its facts unknown, with a reason. Throws Error only for
/// a root, a Python environment or a distribution that was named and cannot be used. `progress` may be empty.
Machine probe(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
              const ProbeOptions& options, const Progress& progress = {});

}  // namespace gpuready
