#pragma once

#include "changes/kind.hpp"

// Container engines, their access to the GPU, and a project's images.
namespace gpuready::change {

enum class ServiceAction { start, restart };
SPELLINGS(ServiceAction, "start", "restart");

struct DockerService {
  PLAIN_COMMAND("docker-service", admin, "service docker {action}");
  ServiceAction FIELD(action);
};
struct DockerSnap {
  PLAIN_COMMAND("docker-snap", admin, "snap {action} docker");
  ServiceAction FIELD(action);
};
struct AddDockerGroup {
  CHANGE("add-docker-group", admin, command, "addgroup --system docker");
};
struct RegisterRuntime {
  CHANGE("register-runtime", admin, command, "nvidia-ctk runtime configure --runtime=docker");
};
struct FixDaemonJson {
  CHANGE("fix-daemon-json", admin, edit, "");
};
struct GenerateCdi {
  CHANGE("generate-cdi", admin, command, "nvidia-ctk cdi generate --output={path} {options}");
  std::string FIELD(path, Matching{R"(/(?:etc|run|var/run)/cdi/[\w.-]+)"});
  Strings FIELD(options, Matching{"--feature-flag|no-additional-gids-for-device-nodes"});
};
struct SetNoCgroups {
  CHANGE("set-no-cgroups", admin, command,
         "nvidia-ctk config --set nvidia-container-cli.no-cgroups={value} --in-place");
  bool FIELD(value, Flag{"false", "true"});
};
/// A file that is there, and not empty, stays as it is.
struct WriteProjectFile {
  CHANGE("write-project-file", user, edit, "");
  std::string FIELD(path, Matching{accepted::operand});
  std::string FIELD(text, Matching{"(?s).*"});
};
struct PullImage {
  CHANGE("pull-image", user, download, "{client} pull {image}");
  std::string FIELD(client, Matching{accepted::operand});
  std::string FIELD(image, Matching{accepted::operand});
};
struct BuildImage {
  CHANGE("build-image", user, command, "{client} build --tag {image} {options} .");
  std::string FIELD(client, Matching{accepted::operand});
  std::string FIELD(image, Matching{accepted::operand});
  Strings FIELD(options, Matching{R"(--secret=id=\w+,env=\w+)"});
};

using ContainerChanges = Kinds<DockerService, DockerSnap, AddDockerGroup, RegisterRuntime, FixDaemonJson, GenerateCdi,
                               SetNoCgroups, WriteProjectFile, PullImage, BuildImage>;

}  // namespace gpuready::change
