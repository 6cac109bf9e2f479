// From what the user typed to a place that has the model.
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "model/model.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

class ModelFinder {
 public:
  ModelFinder(const ModelTable& table, const Environment& environment)
      : table_(table), environment_(environment), disk_(environment) {}

  [[nodiscard]] std::optional<Model> at_path(const std::string& path) const {
    if (!disk_.exists(path)) return std::nullopt;
    if (disk_.is_directory(path)) {
      const auto snapshot = snapshot_in(path, "main");
      return read_model(table_, files_in(snapshot.value_or(path), {"*", "*/*"}), {});
    }
    const std::string name = file_name(path);
    if (name.ends_with(".json")) return at_path(parent_path(path));
    // An Ollama manifest is ROOT/manifests/HOST/USER/NAME/TAG.
    if (const std::string top = normal_path(path + "/../../../.."); file_name(top) == "manifests")
      return from_manifest(parent_path(top), path);
    ModelFiles files = files_in(parent_path(path), {"*"});
    add_once(files.names, name);
    return read_model(table_, files, {.files = {name}});
  }

  /// `name` is MODEL, USER/MODEL or HOST/USER/MODEL.
  [[nodiscard]] std::optional<Model> in_ollama(const std::string& name, const std::string& tag) const {
    Strings parts = split(name, "/");
    if (parts.size() == 1) parts.insert(parts.begin(), "library");
    if (parts.size() == 2) parts.insert(parts.begin(), "registry.ollama.ai");
    const std::string wanted = lower(join(parts, "/") + "/" + (tag.empty() ? "latest" : tag));
    for (const auto& root : ollama_directories()) {
      const std::string top = root + "/manifests";
      for (const auto& manifest : disk_.glob(top, "*/*/*/*")) {
        if (lower(manifest).ends_with("/manifests/" + wanted)) return from_manifest(root, manifest);
      }
    }
    return std::nullopt;
  }

  /// Throws MissingWeights if the repository is there in part.
  [[nodiscard]] std::optional<Model> in_hub_cache(const std::string& repository, const std::string& revision,
                                                  const ModelChoice& choice) const {
    const std::string cache =
        environment_.filled("HF_HUB_CACHE")
            .value_or(environment_.filled("HUGGINGFACE_HUB_CACHE").value_or(join_path(hub_home(environment_), "hub")));
    const std::string entry = join_path(environment_.absolute(cache), "models--" + replace_all(repository, "/", "--"));
    const auto snapshot = snapshot_in(entry, revision);
    if (!snapshot) return std::nullopt;
    return read_model(table_, files_in(*snapshot, {"*", "*/*"}), choice);
  }

 private:
  [[nodiscard]] ModelFiles files_in(const std::string& directory, const Strings& patterns) const {
    ModelFiles files{.location = directory};
    files.open = [this, directory](const std::string& name) { return disk_.open(join_path(directory, name)); };
    for (const auto& pattern : patterns) {
      for (const auto& path : disk_.glob(directory, pattern)) {
        if (disk_.is_file(path)) files.names.emplace_back(trim(path.substr(directory.size()), "/"));
      }
    }
    return files;
  }

  /// Returns the directory of a revision in an entry of Hugging Face's cache.
  [[nodiscard]] std::optional<std::string> snapshot_in(const std::string& entry, const std::string& revision) const {
    const std::string commit(trim(disk_.read_text(entry + "/refs/" + revision).value_or(revision)));
    if (disk_.is_directory(entry + "/snapshots/" + commit)) return entry + "/snapshots/" + commit;
    const Strings all = disk_.glob(entry, "snapshots/*");
    return all.size() == 1 && revision == "main" && file_name(entry).starts_with("models--")
               ? std::optional(all.front())
               : std::nullopt;
  }

  /// The user's own, and those of the service as its installer and the distributions set it up.
  [[nodiscard]] Strings ollama_directories() const {
    if (const auto own = environment_.filled("OLLAMA_MODELS")) return {environment_.absolute(*own)};
    return {home_directory(environment_) + "/.ollama/models", "/usr/share/ollama/.ollama/models",
            "/var/lib/ollama/.ollama/models", "/var/lib/ollama", "/var/snap/ollama/common/models"};
  }

  [[nodiscard]] Model from_manifest(const std::string& root, const std::string& path) const {
    const Json manifest = Json::try_parse(disk_.read_text(path).value_or("")).value_or(Json());
    ModelChoice choice;
    for (const std::string kind : {"model", "projector"}) {
      for (const Json& layer : manifest["layers"].items()) {
        if (layer["mediaType"].text() == "application/vnd.ollama.image." + kind)
          choice.files.push_back(replace_all(layer["digest"].text(), ":", "-"));
      }
    }
    if (choice.files.empty()) throw Error(msg::no_weights_in(path));
    return read_model(table_, files_in(root + "/blobs", {"sha256-*"}), choice);
  }

  const ModelTable& table_;
  const Environment& environment_;
  FileSystem disk_;
};

bool hub_is_offline(const Environment& environment) {
  return has(Strings{"1", "on", "yes", "true"}, lower(environment.get("HF_HUB_OFFLINE").value_or("")));
}

}  // namespace

Model find_model(const ModelTable& table, const Environment& environment, const std::string& typed,
                 const std::function<void(const Message&)>& on_fetch) {
  const ModelFinder finder(table, environment);
  if (auto model = finder.at_path(normal_path(environment.absolute(typed)))) return std::move(*model);

  static const Pattern named(R"(^(?:https://)?(?:(hf\.co|huggingface\.co)/)?(\w[\w.-]*(?:/\w[\w.-]*)?))"
                             R"((?::([\w.-]+)|/(?:tree|blob|resolve)/(\w[\w.-]*)(?:/([^?]+))?)?/?(?:\?.*)?$)");
  const auto match = named.first(typed);
  if (!match) throw Error(msg::no_such_model_file(typed));
  const bool on_hub = !match->groups[0].empty();
  const std::string& name = match->groups[1];
  const std::string revision = match->groups[3].empty() ? "main" : match->groups[3];
  const ModelChoice choice{words(match->groups[4], "\n"), match->groups[2], true};

  if (choice.files.empty()) {
    if (auto model = finder.in_ollama(on_hub ? "hf.co/" + name : name, choice.tag)) return std::move(*model);
  }
  // A mistyped path is not sent to anyone.
  const bool is_path = !on_hub && (matches_any({"*.gguf", "*.safetensors", "*.json", "*.bin"}, name) ||
                                   FileSystem(environment).is_directory(std::string(before(name, "/"))));
  const bool may_fetch = contains(name, "/") && !is_path && !hub_is_offline(environment);
  try {
    if (auto model = finder.in_hub_cache(name, revision, choice)) return std::move(*model);
  } catch (const MissingWeights&) {
    if (!may_fetch) throw;
  }
  if (is_path) throw Error(msg::no_such_model_file(typed));
  if (!may_fetch) throw Error(contains(name, "/") ? msg::hub_is_offline(name) : msg::no_such_model(typed));
  on_fetch(msg::fetching_headers(name));
  return read_model(table, hub_files(environment, name, revision), choice);
}

}  // namespace gpuready
