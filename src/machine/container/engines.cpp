#include "machine/container/engines.hpp"

#include "base/list.hpp"
#include "machine/container/workload.hpp"
#include "msg/machine.hpp"

namespace gpuready {

Message Engine::name() const {
  if (kind == Kind::rootless) return msg::rootless_docker();
  if (kind == Kind::snap) return msg::snap_docker();
  if (kind == Kind::desktop) return verbatim("Docker Desktop");
  return verbatim(kind == Kind::podman ? "Podman" : "Docker Engine");
}

Message Workload::kind_name() const {
  if (kind == Kind::compose) return msg::compose_file();
  if (kind == Kind::devcontainer) return msg::dev_container();
  return kind == Kind::image ? msg::image() : verbatim(spelling_of(kind));
}

std::optional<bool> Engine::has_runtime(const std::string& runtime) const {
  if (runtimes) return has(*runtimes, runtime);
  if (config && has(config->runtimes, runtime)) return true;
  const bool file_decides = (kind == Kind::docker || kind == Kind::rootless) && (installed_here || config) &&
                            state != State::elsewhere && (!config || config->faults.empty());
  return file_decides ? std::optional(false) : std::nullopt;
}

}  // namespace gpuready
