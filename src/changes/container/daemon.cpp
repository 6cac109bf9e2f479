#include "changes/container/daemon.hpp"

#include <thread>

#include "config/container/daemon.hpp"
#include "config/merge.hpp"
#include "json/json.hpp"
#include "probe/container/engines.hpp"

namespace gpuready {
namespace {

constexpr const char* daemon_json = "/etc/docker/daemon.json";

/// Replaces daemon.json by what `edit` makes of it, but only if Docker can start with that.
void edit_daemon_json(const Job& job, const std::function<std::string(const std::string&)>& edit) {
  const Context context = live_context(job.environment);
  const auto knows = [&](const std::string& key) { return dockerd_knows(context, find_dockerd(context), key); };
  const auto checked_edit = [&](const std::string& bytes) {
    try {
      std::string text = edit(bytes);
      const auto faults = read_daemon_json(job.knowledge.formats(), daemon_json, text, knows).faults;
      if (!faults.empty()) throw Error(faults.front().message);
      return text;
    } catch (const Error& error) {
      throw Error(msg::daemon_json_not_fixed({.path = daemon_json, .reason = error.message()}));
    }
  };
  job.ledger.edit(daemon_json, checked_edit, Ledger::Merge::json);
}

Json daemon_settings() { return Json::try_parse(FileSystem().read_text(daemon_json).value_or("")).value_or(Json()); }

/// Whether the running daemon was started with this option. It refuses a daemon.json that sets the same thing.
bool has_daemon_option(const std::string& option) {
  const FileSystem files;
  const auto id = leading_number(files.read_text(docker_pid_file).value_or(""));
  const auto line = id ? files.read_bytes(strf("/proc/{}/cmdline", *id), 65536) : std::nullopt;
  return contains(line.value_or(""), std::string(1, '\0') + option);
}

/// Asks this system's daemon, whichever one the caller's own settings name.
ProcessResult ask_daemon(const Job& job, const Strings& arguments) {
  return job.with({"DOCKER_HOST=unix:///var/run/docker.sock", "DOCKER_CONTEXT="}).ask(concat({"docker"}, arguments));
}

Json daemon_info(const Job& job) {
  return Json::try_parse(ask_daemon(job, {"info", "--format", "{{json .}}"}).output).value_or(Json());
}

bool has_systemd() { return FileSystem().exists("/run/systemd/system"); }

bool systemd_runs_daemon(const Job& job) {
  return has_systemd() && job.ask({"systemctl", "is-active", "docker"}).succeeded();
}

struct RunningContainer {
  std::string name;
  std::string runtime;
  /// A command from `docker exec` is at work in it.
  bool has_exec = false;
  /// It was started with --rm, or Docker did not say.
  bool auto_remove = true;
  /// It was started with -i and no terminal, so its input ends when the client is disconnected.
  bool reads_pipe = false;
};

using RunningContainers = std::vector<RunningContainer>;

/// Includes paused ones. Throws Error if the daemon runs and does not answer.
RunningContainers running_containers(const Job& job) {
  const bool active = systemd_runs_daemon(job);
  // A question would make systemd start the daemon.
  if (!active && (!job.has_tool("docker") || (has_systemd() && !FileSystem().exists("/snap/bin/docker")))) return {};
  const ProcessResult listed = ask_daemon(job, {"ps", "--format", "{{.Names}}"});
  require(listed.succeeded() || (!active && listed.end != ProcessResult::End::timed_out), msg::containers_unknown());
  RunningContainers containers;
  // A linked container has further names after a comma.
  for (const auto& names : words(listed.output)) containers.push_back({std::string(before(names, ","))});
  const char* format =
      "{{.HostConfig.Runtime}} {{.HostConfig.AutoRemove}} {{.Config.StdinOnce}} {{.Config.Tty}} {{.ExecIDs}}";
  for (auto& container : containers) {
    const Strings details = words(ask_daemon(job, {"container", "inspect", "--format", format, container.name}).output);
    if (details.size() < 5) continue;
    container.runtime = details[0];
    container.auto_remove = details[1] != "false";
    container.reads_pipe = details[2] == "true" && details[3] == "false";
    container.has_exec = details[4] != "[]";
  }
  return containers;
}

Strings names_of(const RunningContainers& containers, const std::function<bool(const RunningContainer&)>& test = {}) {
  Strings names;
  for (const auto& container : containers) {
    if (!test || test(container)) names.push_back(container.name);
  }
  return names;
}

[[noreturn]] void refuse_restart(const Job& job, const RunningContainers& running, const Message& reason) {
  throw Error(msg::restart_is_yours(
      {.command = join(job.command, " "), .containers = list_and(verbatim(names_of(running))), .reason = reason}));
}

/// Makes the daemon read daemon.json again. Returns whether `docker info` then passes the test: the signal has no
/// answer, and a daemon that rejects the file only logs that.
bool reload_until(const Job& job, const std::function<bool(const Json&)>& test) {
  if (!job.ask({"systemctl", "reload", "docker"}).succeeded()) return false;
  for (int tries = 0; tries < 20; ++tries) {
    if (test(daemon_info(job))) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
  return false;
}

/// Has a key in daemon.json while `work` runs. A reload leaves alone whatever the file does not mention, so this is
/// also how a setting is turned off. If `work` throws, the key stays until the step is undone.
bool with_setting(const Job& job, const std::string& key, const Json& value, const std::function<bool()>& work) {
  const std::size_t records = job.ledger.size();
  edit_daemon_json(job, [&](const std::string& bytes) { return daemon_json_with(bytes, key, value); });
  const bool result = work();
  for (const auto& text : revert_records(job, records)) job.progress(text);
  return result;
}

bool has_live_restore(const Json& info) { return info["LiveRestoreEnabled"].boolean() == true; }

bool lists_nvidia(const Json& info) { return info["Runtimes"].contains("nvidia"); }

/// Returns why live-restore would not carry these containers over a restart, if it would not.
std::optional<Message> obstacle_to_live_restore(const Job& job, const Json& info, const RunningContainers& running) {
  if (is_swarm_state(info["Swarm"]["LocalNodeState"].text())) return msg::swarm_has_no_live_restore();
  // Such a command's output goes through the daemon, and is never connected again.
  if (const Strings busy = names_of(running, &RunningContainer::has_exec); !busy.empty())
    return msg::exec_is_running(list_and(verbatim(busy)));
  if (const Strings fed = names_of(running, &RunningContainer::reads_pipe); !fed.empty())
    return msg::input_would_end(list_and(verbatim(fed)));
  const FileSystem files;
  const std::string root = daemon_settings()["data-root"].text();
  if (!root.empty() && !files.same_file(root, info["DockerRootDir"].text())) return msg::data_root_has_changed();
  // Docker promises live-restore only between patch releases.
  const auto installed = Version::parse_prefix(after(job.ask({"dockerd", "--version"}).output, "version "));
  const auto started = Version::parse_prefix(info["ServerVersion"].text());
  if (installed && started && installed->first(2) != started->first(2)) return msg::daemon_was_upgraded();
  // https://github.com/moby/moby/issues/46308
  const Strings doomed = names_of(running, &RunningContainer::auto_remove);
  if (!doomed.empty() && (!started || started->major_part() < 25))
    return msg::old_daemon_removes(list_and(verbatim(doomed)));
  return std::nullopt;
}

void control_daemon(const Job& job, change::ServiceAction action) {
  if (action == change::ServiceAction::restart) {
    if (const auto running = running_containers(job); !running.empty())
      refuse_restart(job, running, msg::live_restore_needs_systemd());
  }
  job.run_without_undo();
}

/// Docker's own packages, and the distributions'.
bool holds_daemon(const std::string& package) {
  return has(Strings{"docker-ce", "docker.io", "docker", "moby-engine"}, std::string(before(package, ":")));
}

}  // namespace

void require_containers_spared(const Job& job, const Strings& packages) {
  const auto* daemon = first_where(packages, holds_daemon);
  if (daemon == nullptr) return;
  const Strings names = names_of(running_containers(job));
  require(names.empty(),
          msg::package_stops_containers({.containers = list_and(verbatim(names)), .package = before(*daemon, ":")}));
}

void check_revert(const Job& job) {
  Strings added;
  Strings replaced;
  for (const auto& [index, record] : job.ledger.all<change::AptRecord>()) {
    for (const auto& entry : record.packages)
      (contains(entry, " ") ? replaced : added).emplace_back(before(before(entry, " "), ":"));
  }
  for (const auto& [index, record] : job.ledger.all<change::TransactionRecord>()) {
    const Strings earlier = words(job.ledger.attached(index, "before").value_or(""));
    for (const auto& line : lines(job.ledger.attached(index, "after").value_or(""))) {
      const std::string name(after(line, " "));
      if (!has(earlier, std::string(before(line, " ")))) (has(earlier, name) ? replaced : added).push_back(name);
    }
  }
  require_containers_spared(job, concat(added, replaced));
  if (!has(added, "nvidia-container-toolkit-base")) return;
  // Docker enters and stops a container through the runtime that started it.
  const Strings names = names_of(running_containers(job), [](const auto& one) { return one.runtime == "nvidia"; });
  require(names.empty(), msg::containers_need_runtime(list_and(verbatim(names))));
}

void change::RegisterRuntime::make(const Job& job) const {
  require(job.has_tool("nvidia-container-runtime"), msg::no_runtime());
  require(!has_daemon_option("--add-runtime"), msg::runtimes_are_options());
  if (!daemon_settings()["runtimes"].contains("nvidia")) job.ledger.record(RuntimeRecord{});
  edit_daemon_json(job, daemon_json_with_runtime);
}

Messages change::RuntimeRecord::revert(const Job& job) const try {
  const Json runtimes = daemon_settings()["runtimes"];
  if (runtimes.contains("nvidia") || !systemd_runs_daemon(job) || !lists_nvidia(daemon_info(job))) return {};
  const auto reload = [&] { return reload_until(job, std::not_fn(lists_nvidia)); };
  return with_setting(job, "runtimes", Json::keyed(runtimes.fields()), reload) ? Messages()
                                                                               : Messages{msg::runtime_stays_listed()};
} catch (const Error&) {
  return {msg::runtime_stays_listed()};
}

void change::FixDaemonJson::make(const Job& job) const {
  const auto undefined = job.has_tool("nvidia-container-runtime") ? UndefinedRuntime::define : UndefinedRuntime::drop;
  edit_daemon_json(job, [&](const std::string& bytes) { return fix_daemon_json(bytes, undefined); });
}

void change::ReloadDocker::make(const Job& job) const {
  require(reload_until(job, lists_nvidia), msg::reload_failed());
}

void change::RestartDocker::make(const Job& job) const {
  const RunningContainers running = running_containers(job);
  if (running.empty()) return start_service(job, "docker");
  const Json info = daemon_info(job);
  if (const auto obstacle = obstacle_to_live_restore(job, info, running)) refuse_restart(job, running, *obstacle);
  const bool stays_on = has_live_restore(info) || daemon_settings()["live-restore"].boolean() == true;
  // The old daemon and the new one both need the setting: each would stop the containers without it.
  const auto restart = [&] {
    if (!reload_until(job, has_live_restore)) return false;
    start_service(job, "docker");
    return true;
  };
  if (!(has_daemon_option("--live-restore") ? restart() : with_setting(job, "live-restore", true, restart)))
    refuse_restart(job, running, msg::reload_failed());
  const auto turn_off = [&] { return reload_until(job, std::not_fn(has_live_restore)); };
  if (!stays_on && !with_setting(job, "live-restore", false, turn_off)) job.progress(msg::live_restore_stays());
}

void change::DockerService::make(const Job& job) const { control_daemon(job, action); }

void change::DockerSnap::make(const Job& job) const { control_daemon(job, action); }

}  // namespace gpuready
