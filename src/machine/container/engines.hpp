#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"
#include "machine/source_line.hpp"

// Facts about container engines. An empty optional means unknown, unless its comment says otherwise.
namespace gpuready {

/// daemon.json.
struct DaemonConfig {
  std::string file;
  /// What keeps dockerd from starting.
  std::vector<ConfigFault> faults;
  Strings runtimes;
  std::string default_runtime;
  /// The program of the runtime named nvidia, and whether it exists.
  std::string nvidia_program;
  std::optional<bool> nvidia_program_exists;
  std::optional<bool> cdi;
  bool mentions_nvidia = false;
};

struct Engine {
  enum class Kind { docker, rootless, snap, desktop, podman };
  /// `elsewhere` is an engine on another machine, which is never contacted.
  enum class State { not_asked, answers, down, denied, elsewhere };

  Kind kind = Kind::docker;
  /// Empty if the client cannot be started here.
  std::string client;
  State state = State::not_asked;
  /// What the client said, or what else shows the state.
  std::string detail;
  /// For Docker Desktop, its own version.
  std::optional<Version> version;
  /// The engine's own program is here, not only a client.
  bool installed_here = false;
  /// The group that may use the socket.
  std::string socket_group;
  /// As the running engine lists them.
  std::optional<Strings> runtimes;
  std::string default_runtime;
  bool systemd_cgroups = false;
  /// Docker Desktop is set to use Hyper-V instead of WSL.
  bool on_hyper_v = false;
  /// Empty if there is no such file.
  std::optional<DaemonConfig> config;

  [[nodiscard]] std::string name() const;
  /// Whether a container could be started with --runtime NAME.
  [[nodiscard]] std::optional<bool> has_runtime(const std::string& runtime) const;
};

/// A file that describes NVIDIA's devices to an engine.
struct CdiSpec {
  std::string file;
  std::optional<Version> version;
  /// Driver files that it names and that are gone.
  Strings lost_files;
};

inline constexpr const char* container_toolkit_config = "/etc/nvidia-container-runtime/config.toml";

struct Containers {
  /// The one that a `docker` command reaches comes first.
  std::vector<Engine> engines;
  /// The NVIDIA Container Toolkit. Only the hook serves --gpus without CDI.
  std::optional<bool> has_toolkit;
  bool has_hook = false;
  std::optional<Version> toolkit_version;
  /// nvidia-container-cli leaves the device rules alone.
  bool no_cgroups = false;
  std::vector<CdiSpec> cdi_specs;
  /// Podman's old way, which clashes with CDI.
  std::string oci_hook;
  /// Package lists of the retired nvidia-docker project.
  Strings retired_repositories;
  bool has_systemd = false;
};

}  // namespace gpuready
