#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

struct Interpreter {
  std::string path;
  Version version;
  /// Debian keeps ensurepip in a package of its own.
  bool makes_environments = true;
};

/// What installing has to work with: this user's directories and tools. An empty optional means unknown.
struct Workplace {
  /// The name of the current directory, and where its virtual environment belongs.
  std::string project;
  std::string environment = ".venv";
  std::optional<int> user_id;
  /// Where this user's toolkits and Pythons go.
  std::string store;
  /// Free bytes where the project, the store and the system lie. Directories on one disk have the same number.
  std::optional<std::uint64_t> free_in_project;
  std::optional<std::uint64_t> free_in_store;
  std::optional<std::uint64_t> free_in_system;
  /// Those outside virtual environments.
  std::vector<Interpreter> interpreters;
  /// Programs; each is empty if there is none.
  std::string uv;
  std::string conda;
  bool has_curl = true;
  /// The active conda environment, unless that is the base.
  std::string conda_prefix;
  /// The major version of g++. Also empty if there is none.
  std::optional<int> gcc;

  /// The container files of the project. A Compose file of any name counts as compose.yaml.
  Strings container_files;
  /// The text of its Dockerfile. It is read only for a plan, so no snapshot has it.
  std::string dockerfile;
  /// The local images that gpuready has built.
  Strings images;
};

/// Where work in a distribution goes when it is set up from Windows, under the user's home there.
inline constexpr const char* guest_project = "gpu-project";
/// In the order in which Compose looks for them.
inline const Strings compose_file_names{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"};
inline const Strings container_file_names{"Dockerfile", "compose.yaml", ".devcontainer/devcontainer.json"};

}  // namespace gpuready
