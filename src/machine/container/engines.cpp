#include "machine/container/engines.hpp"

#include <array>

#include "base/list.hpp"

namespace gpuready {

std::string Engine::name() const {
  return std::array{"Docker Engine", "rootless Docker", "Docker from snap", "Docker Desktop", "Podman"}.at(
      static_cast<std::size_t>(kind));
}

std::optional<bool> Engine::has_runtime(const std::string& runtime) const {
  if (runtimes) return has(*runtimes, runtime);
  if (config && has(config->runtimes, runtime)) return true;
  const bool file_decides = (kind == Kind::docker || kind == Kind::rootless) && (installed_here || config) &&
                            state != State::elsewhere && (!config || config->faults.empty());
  return file_decides ? std::optional(false) : std::nullopt;
}

}  // namespace gpuready
