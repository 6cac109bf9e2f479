#include "probe/container/workload.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "config/daemon.hpp"
#include "config/node.hpp"
#include "config/workload.hpp"
#include "machine/python/workplace.hpp"
#include "probe/guest.hpp"
#include "probe/layers.hpp"
#include "remote/site.hpp"

namespace gpuready {
namespace {

/// By its name where that tells, since a broken file must still be read as what it is meant to be.
std::string kind_of(const std::string& path, const std::string& text) {
  static const Pattern from(R"((?im)^\s*FROM\s)");
  static const Pattern services(R"((?m)^services\s*:|"services"\s*:)");
  static const Pattern devcontainer(R"re("(image|build|dockerFile|dockerComposeFile)"\s*:)re");
  const std::string name = lower(file_name(path));
  if (matches_any({"*.yml", "*.yaml"}, name)) return "Compose file";
  if (matches_any({"*daemon*.json*"}, name)) return "daemon.json";
  if (matches_any({"*devcontainer*.json*"}, name)) return "dev container";
  if (matches_any({"*dockerfile*", "*containerfile*"}, name)) return "Dockerfile";
  if (services.in(text)) return "Compose file";
  if (name.ends_with(".json") || trim(text).starts_with('{'))
    return devcontainer.in(text) ? "dev container" : "daemon.json";
  if (from.in(text) && !contains(text, " import ")) return "Dockerfile";
  throw Error("it is not a Dockerfile, a Compose file, a devcontainer.json or a daemon.json");
}

/// The files that Compose or an editor would take in this directory.
Strings files_in(const FileSystem& files, const std::string& directory) {
  Strings names = compose_file_names;
  append(names,
         {".devcontainer/devcontainer.json", ".devcontainer.json", "devcontainer.json", "Dockerfile", "Containerfile"});
  for (const auto& name : names) {
    if (!files.exists(join_path(directory, name))) continue;
    Strings found{join_path(directory, name)};
    if (contains(name, "compose"))
      append(found, files.glob(directory, std::string(before(name, ".")) + ".override.y*ml"));
    return found;
  }
  Strings several = files.glob(directory, ".devcontainer/*/devcontainer.json");
  if (several.size() > 1) throw Error("the folder has several dev containers. Name one: " + join(several, ", "));
  if (!several.empty()) return several;
  throw Error(
      "the folder has no Compose file, devcontainer.json or Dockerfile. To write them: gpuready container init torch");
}

std::string whole_text(const FileSystem& files, const std::string& path) {
  if (files.open(path)->size() > FileSystem::text_limit) throw Error("it is larger than the limit of 4 MiB");
  const auto text = files.read_text(path);
  if (!text || text->find('\0') != std::string::npos) throw Error(text ? "it is not text" : "permission denied");
  return *text;
}

bool names_an_image(const std::string& typed) {
  static const Pattern reference(R"(^[a-zA-Z0-9][\w.:-]*(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]+)?$)");
  return reference.in(typed) &&
         !matches_any({"*.yml", "*.yaml", "*.json", "*dockerfile*", "*containerfile*"}, lower(typed));
}

/// The first engine that has the image, with the image's variables.
const Engine* find_image(const Site& site, const Machine& host, Service& service) {
  if (!host.containers || !names_an_image(service.image)) return nullptr;
  return first_where(host.containers->engines, [&](const Engine& engine) {
    if (engine.state != Engine::State::answers) return false;
    const Node list = json_or_absent(site.run({engine.client, "image", "inspect", service.image}).output);
    if (list.items.empty()) return false;
    for (const auto& entry : list.items[0]["Config"]["Env"].texts())
      service.variables.emplace(before(entry, "="), after(entry, "="));
    return true;
  });
}

}  // namespace

Strings gpu_options(const Engine& engine) {
  if (engine.kind == Engine::Kind::podman) return {"--device", "nvidia.com/gpu=all"};
  return engine.kind == Engine::Kind::snap ? Strings{"--runtime", "nvidia", "--env", "NVIDIA_VISIBLE_DEVICES=all"}
                                           : Strings{"--gpus", "all"};
}

const Engine* engine_with(const Site& site, const Machine& host, const std::string& image) {
  Service service{.image = image};
  return find_image(site, host, service);
}

Workload read_workload(const std::shared_ptr<const Knowledge>& knowledge, const std::string& typed,
                       const Strings& merged) try {
  const Context context(knowledge, "", LibraryStore::WithoutCache::as_the_loader_does);
  const FileSystem& files = context.files;
  const std::string named = normal_path(files.absolute(typed));
  if (!files.exists(named) && names_an_image(typed) && merged.empty())
    return {"image", typed, {}, {{.place = {typed}, .image = typed, .image_place = {typed}}}};
  Strings paths = files.is_directory(named) ? files_in(files, named) : Strings{named};
  for (const auto& file : merged) paths.push_back(normal_path(files.absolute(file)));
  const std::string& path = paths.front();
  const std::string text = whole_text(files, path);
  const Project project{knowledge->formats(), [&](const std::string& file) { return files.read_text(file); },
                        [&](const std::string& name) { return context.environment.get(name); }};
  Workload workload{kind_of(path, text), path};
  if (workload.kind != "Compose file" && !merged.empty()) throw Error("only Compose files can be given together");
  if (workload.kind == "Compose file") read_compose(project, paths, workload);
  if (workload.kind == "dev container") read_devcontainer(project, path, workload);
  if (workload.kind == "Dockerfile") {
    // A Dockerfile in a subdirectory is often built with -f, from the top of the project.
    BuildOptions options{.contexts = {parent_path(path)}, .read = project.read};
    if (is_within(path, normal_path(files.absolute(".")))) add_once(options.contexts, normal_path(files.absolute(".")));
    read_dockerfile(path, text, options, workload.services.emplace_back(Service{.place = {path}}), workload);
  }
  if (workload.kind == "daemon.json") {
    workload.faults = read_daemon_json(project.formats, path, text, [&](const std::string& key) {
                        return dockerd_knows(context, find_dockerd(context), key);
                      }).faults;
  }
  return workload;
} catch (const Error& error) {
  throw Error(strf("cannot read {}: {}", typed, error.what()));
}

void examine_images(const Knowledge& knowledge, const Machine& host, const ProbeOptions& options, bool with_gpu,
                    Workload& workload) {
  const Site site(host.wsl && !options.wsl.empty() ? host.wsl->distribution : "", guest_time_limit(options));
  for (auto& service : workload.services) {
    const Engine* engine = find_image(site, host, service);
    if (engine == nullptr) continue;
    LocalImage& image = service.local.emplace();
    const bool wanted = !service.says_how_to_start || service.request || !service.runtime.empty() ||
                        knowledge.containers.image(service.image).for_gpu;
    // A build may change whatever its base holds.
    if (!wanted || service.built) continue;
    options.progress("Looking inside " + service.image);
    // Where nvidia is the default runtime, the image's own variable would bring the driver's files in.
    const ProcessResult plain =
        site.ask_in_container(engine->client, service.image, {"--env", "NVIDIA_VISIBLE_DEVICES=void"},
                              question_for({.python = options.python, .live = false}));
    image.contents = machine_in(plain);
    if (!image.contents) workload.unknowns.push_back({"the inside of " + service.image, complaint_of(plain)});
    if (!image.contents || !with_gpu) continue;
    const ProcessResult started =
        site.ask_in_container(engine->client, service.image, gpu_options(*engine),
                              question_for({.software = false, .time_limit = options.time_limit}));
    image.with_gpu = machine_in(started);
    if (!image.with_gpu) image.gpu_failure = complaint_of(started);
  }
}

}  // namespace gpuready
