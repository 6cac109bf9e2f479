#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/daemon.hpp"
#include "config/node.hpp"
#include "host/system.hpp"
#include "host/windows/registry.hpp"
#include "probe/layers.hpp"
#include "remote/site.hpp"

namespace gpuready {
namespace {

using Kind = Engine::Kind;
using State = Engine::State;

std::string home_of(const Context& context) {
  return context.files.is_windows() ? context.windows_directory("USERPROFILE")
                                    : context.environment.get("HOME").value_or("");
}

/// Where the client would look for its engine.
std::string endpoint_of(const Context& context) {
  const FileSystem& files = context.files;
  if (auto host = context.environment.filled("DOCKER_HOST")) return *host;
  const std::string directory =
      files.absolute(context.environment.filled("DOCKER_CONFIG").value_or(home_of(context) + "/.docker"));
  const auto read = [&](const std::string& path) { return json_or_absent(files.read_text(path).value_or("")); };
  const std::string name =
      context.environment.filled("DOCKER_CONTEXT").value_or(read(directory + "/config.json")["currentContext"].value);
  for (const auto& path : files.glob(directory, "contexts/meta/*/meta.json")) {
    if (const Node meta = read(path); meta["Name"].value == name) return meta["Endpoints"]["docker"]["Host"].value;
  }
  return files.is_windows() ? "npipe://" : "unix:///var/run/docker.sock";
}

void note_failure(Engine& engine, const std::string& complaint) {
  const bool denied = contains(lower(complaint), "permission denied") || contains(complaint, "Access is denied");
  engine.state = denied ? State::denied : State::down;
  engine.detail = complaint;
}

void ask_docker(Engine& engine, const Site& here) {
  const ProcessResult result = here.run({engine.client, "info", "--format", "{{json .}}"});
  const Node info = json_or_absent(result.output);
  if (info["ServerVersion"].value.empty()) {
    const std::string errors = join(info["ServerErrors"].texts(), " ");
    return note_failure(engine, errors.empty() ? complaint_of(result) : errors);
  }
  engine.state = State::answers;
  if (contains(info["OperatingSystem"].value, "Docker Desktop")) engine.kind = Kind::desktop;
  if (contains(join(info["SecurityOptions"].texts(), " "), "name=rootless")) engine.kind = Kind::rootless;
  engine.runtimes.emplace();
  for (const auto& runtime : info["Runtimes"].items) engine.runtimes->push_back(runtime.key);
  engine.default_runtime = info["DefaultRuntime"].value;
  engine.systemd_cgroups = info["CgroupDriver"].value == "systemd";
  if (engine.kind != Kind::desktop) {
    engine.version = Version::parse_prefix(info["ServerVersion"].value);
  } else if (!engine.version) {
    engine.version = Version::parse_prefix(
        after(here.run({engine.client, "version", "--format", "{{.Server.Platform.Name}}"}).output, "Desktop "));
  }
}

/// What the socket shows, without connecting: that would start an engine that waits on it.
void look_at_socket(const Context& context, const std::string& socket, Engine& engine) {
  if (socket.empty() || !context.files.is_live()) return;
  const DeviceAccess access = device_access(socket);
  engine.socket_group = access.group;
  if (engine.state != State::not_asked || (context.files.exists(socket) && access.allowed)) return;
  engine.state = access.allowed ? State::down : State::denied;
  engine.detail = socket + (access.allowed ? " does not exist" : " is closed to this user");
}

void read_config(const Context& context, const std::string& daemon, Engine& engine) {
  std::string file =
      engine.kind == Kind::snap ? "/var/snap/docker/current/config/daemon.json" : "/etc/docker/daemon.json";
  if (engine.kind == Kind::rootless)
    file =
        context.environment.filled("XDG_CONFIG_HOME").value_or(home_of(context) + "/.config") + "/docker/daemon.json";
  if (engine.kind == Kind::desktop) file = home_of(context) + "/.docker/daemon.json";
  const auto text = context.files.read_text(file);
  if (!text) return;
  engine.config = read_daemon_json(context.knowledge().formats(), file, *text,
                                   [&](const std::string& key) { return dockerd_knows(context, daemon, key); });
  if (engine.default_runtime.empty()) engine.default_runtime = engine.config->default_runtime;
}

/// The file, and the case of its keys, changed in version 4.35.
bool desktop_uses_hyper_v(const Context& context) {
  const std::string directory = context.windows_directory("APPDATA") + "/Docker/";
  const auto store = context.files.read_text(directory + "settings-store.json");
  const Node settings =
      json_or_absent(store ? *store : context.files.read_text(directory + "settings.json").value_or(""));
  return any_of(settings.items,
                [](const Node& item) { return lower(item.key) == "wslengineenabled" && item.value == "false"; });
}

/// Docker Desktop shows in a distribution only as a link to its client, which dangles while it is stopped; or, with
/// its integration off, as a script on the Windows PATH.
void find_desktop(const Context& context, Engine& engine) {
  if (context.files.is_windows()) {
    const RegistryKey entry("HKLM/SOFTWARE/Microsoft/Windows/CurrentVersion/Uninstall/Docker Desktop");
    const std::string directory = context.windows_directory("ProgramFiles") + "/Docker/Docker";
    if (context.files.is_live()) engine.version = Version::parse_prefix(entry.text("DisplayVersion"));
    if (engine.version || context.files.is_directory(directory)) engine.kind = Kind::desktop;
    engine.on_hyper_v = engine.kind == Kind::desktop && desktop_uses_hyper_v(context);
    if (engine.client.empty())
      engine.client = context.find_program("docker", {directory + "/resources/bin"}).value_or("");
    return;
  }
  const bool linked = contains(context.files.link_target("/usr/bin/docker").value_or(""), "/docker-desktop/");
  const bool script = contains(engine.client, "/resources/bin/docker");
  if (linked || script) engine.kind = Kind::desktop;
  if (!script && !(linked && engine.client.empty() && context.files.is_live())) return;
  engine.state = State::down;
  engine.detail = "Docker Desktop is stopped, or its integration with this distribution is off";
}

std::optional<Engine> probe_docker(const Context& context, const System& system, bool ask, const Site& here) {
  const FileSystem& files = context.files;
  Engine engine{
      .client = context.find_program("docker").value_or(context.find_program("docker", {"/snap/bin"}).value_or(""))};
  const std::string start = engine.client.empty() ? "" : files.read_bytes(engine.client, 1024).value_or("");
  if (start.starts_with("#!") && contains(start, "/podman ")) return std::nullopt;  // podman-docker's script
  const std::string daemon = find_dockerd(context);
  const std::string endpoint = endpoint_of(context);
  engine.installed_here = !daemon.empty();
  if (contains(endpoint, "/run/user/")) engine.kind = Kind::rootless;
  if (contains(endpoint, "/desktop/")) engine.kind = Kind::desktop;
  if (engine.client.starts_with("/snap/") || (engine.client.empty() && files.exists("/snap/bin/docker")))
    engine.kind = Kind::snap;
  find_desktop(context, engine);
  const bool on_disk = engine.installed_here || (!files.is_live() && files.exists("/etc/docker/daemon.json"));
  const bool seen = engine.kind == Kind::snap || engine.state == State::down ||
                    (engine.kind == Kind::desktop && !contains(endpoint, "/desktop/"));
  if (engine.client.empty() && !on_disk && !seen) return std::nullopt;
  if (!endpoint.starts_with("unix://") && !endpoint.starts_with("npipe://")) {
    engine.state = State::elsewhere;
    return engine;
  }
  if (ask && engine.state == State::not_asked && !engine.client.empty()) ask_docker(engine, here);
  look_at_socket(context, std::string(after(endpoint, "unix://")), engine);
  // A container that is lent the host's socket cannot see the host's files.
  if (!system.in_container || engine.installed_here) read_config(context, daemon, engine);
  return engine;
}

std::optional<Engine> probe_podman(const Context& context, const System& system, bool ask, const Site& here) {
  const auto client = context.find_program("podman");
  if (!client) return std::nullopt;
  Engine engine{.kind = Kind::podman, .client = *client, .installed_here = !system.windows};
  if (system.packages.contains("podman")) {
    const std::string& version = system.packages.at("podman");
    engine.version = Version::parse_prefix(contains(version, ":") ? after(version, ":") : version);
  }
  // In Windows it is a client of a virtual machine.
  if (system.windows || context.environment.filled("CONTAINER_HOST") ||
      context.environment.filled("CONTAINER_CONNECTION")) {
    engine.state = State::elsewhere;
  } else if (ask) {
    const ProcessResult result = here.run({*client, "info", "--format", "json"});
    engine.state = result.succeeded() ? State::answers : State::down;
    engine.detail = result.succeeded() ? "" : complaint_of(result);
    if (auto version = Version::parse_prefix(json_or_absent(result.output)["version"]["Version"].value))
      engine.version = version;
  }
  return engine;
}

}  // namespace

std::string find_dockerd(const Context& context) {
  Strings directories = context.environment.program_directories();
  append(directories, {"/usr/bin", "/usr/sbin", "/snap/docker/current/bin"});
  return context.find_program("dockerd", directories).value_or("");
}

// Go keeps each member's JSON name in the program. A single word could be any other structure's.
bool dockerd_knows(const Context& context, const std::string& daemon, const std::string& key) try {
  return !daemon.empty() && (contains(key, "-") || key == "graph") &&
         context.files.open(daemon)->find("json:\"" + key + ",");
} catch (const Error&) {
  return false;
}

std::vector<Engine> probe_engines(const Context& context, const System& system, AskEngines ask,
                                  std::chrono::milliseconds limit) {
  const Site here("", limit);
  if (!context.files.is_live()) ask = AskEngines::none;
  std::vector<Engine> engines;
  if (auto docker = probe_docker(context, system, ask != AskEngines::none, here)) engines.push_back(std::move(*docker));
  if (auto podman = probe_podman(context, system, ask == AskEngines::all, here)) engines.push_back(std::move(*podman));
  return engines;
}

}  // namespace gpuready
