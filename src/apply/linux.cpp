// A Linux system's own files, services and users. What has no check here is checked by examining the machine again.

#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/daemon.hpp"
#include "config/merge.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "probe/layers.hpp"

namespace gpuready {
namespace {

constexpr const char* daemon_json = "/etc/docker/daemon.json";

/// The file is replaced only by one that Docker can start with.
void edit_daemon_json(const Job& job) {
  const bool registers = job.change.verb == Verb::register_runtime;
  const bool has_runtime = find_tool("nvidia-container-runtime").has_value();
  require(has_runtime || !registers, "nvidia-container-runtime is not installed");
  const Context context = live_context();
  const auto knows = [&](const std::string& key) { return dockerd_knows(context, find_dockerd(context), key); };
  const auto change = [&](const std::string& bytes) {
    try {
      std::string text = registers ? daemon_json_with_runtime(bytes) : daemon_json_mended(bytes, has_runtime);
      const auto faults = read_daemon_json(job.knowledge.formats(), daemon_json, text, knows).faults;
      if (!faults.empty()) throw Error(faults.front().message);
      return text;
    } catch (const Error& error) {
      throw Error(strf("{} was left as it is, and needs your hand: {}", daemon_json, error.what()));
    }
  };
  job.ledger.edit(daemon_json, change, "json");
}

void drop_loader_directory(const Job& job) {
  const FileSystem files;
  Strings paths = files.glob("/etc", "ld.so.conf.d/*.conf");
  paths.emplace_back("/etc/ld.so.conf");
  const auto names_it = [&](const std::string& line) {
    const std::string directory(trim(before(line, "#")));
    return is_absolute(directory) && files.same_file(directory, job[0]);
  };
  job.ledger.record({"ldconfig"});
  for (const auto& path : paths)
    job.ledger.edit(path, [&](const std::string& bytes) { return with_lines_disabled(bytes, names_it); });
}

/// Whoever asks for this cannot have the real driver moved.
void disable_stub(const Job& job) {
  const Context context = live_context();
  if (!context.files.exists(job[0])) return;
  const auto library = locate_driver_library(context, ProcessImage(context.libraries, "", context.platform), job[0]);
  require(library && library->kind == DriverLibrary::Kind::stub, job[0] + " is not a stub");
  job.ledger.record({"ldconfig"});
  // ldconfig would make the link anew from any other name of the file.
  const std::string directory = parent_path(job[0]);
  Strings names = context.files.list(directory, strf("{}.so*", before(file_name(job[0]), ".so"))).value_or(Strings());
  std::erase_if(names,
                [&](const std::string& name) { return !context.files.same_file(join_path(directory, name), job[0]); });
  for (const auto& name : names)
    job.ledger.rename(join_path(directory, name), join_path(directory, "disabled-" + name));
}

void join_group(const Job& job) {
  const auto is_member = [&] { return has(words(tool_output({"id", "-nG", job[1]})), job[0]); };
  if (is_member()) return;
  job.ledger.record({"group", job[0], job[1]});
  run_tool(job.change.command());
  require(is_member(), strf("{} is still not in the group {}", job[1], job[0]));
}

void add_user(const Job& job) {
  const auto exists = [&] { return ask_tool({"id", job[0]}).succeeded(); };
  if (exists()) return;
  job.ledger.lasting(strf("the user {} stays, with the home folder", job[0]));
  run_tool(job.change.command());
  require(exists(), "there is still no user " + job[0]);
}

void control_service(const Job& job) {
  const bool enables = job.change.verb == Verb::enable_service;
  const std::string name = enables ? job[0] : "docker";
  if (enables && !ask_tool({"systemctl", "is-enabled", name}).succeeded()) job.ledger.record({"service", name});
  run_tool(job.change.command());
  require(ask_tool({"systemctl", "is-active", name}).succeeded(),
          strf("{0} does not stay up; sudo journalctl -u {0} tells why", name));
}

bool edit_file(const Job& job) {
  switch (job.change.verb) {
    case Verb::register_runtime:
    case Verb::mend_daemon_json:
      edit_daemon_json(job);
      break;
    case Verb::drop_loader_directory:
      drop_loader_directory(job);
      break;
    case Verb::disable_stub:
      disable_stub(job);
      break;
    case Verb::blacklist_nouveau:
      job.ledger.record({"initramfs"});
      job.ledger.edit("/etc/modprobe.d/blacklist-nouveau.conf", [](const std::string& bytes) {
        return with_lines(bytes, [](Strings& rows) {
          for (const char* line : {"blacklist nouveau", "options nouveau modeset=0"}) add_once(rows, line);
        });
      });
      break;
    case Verb::set_wsl_conf:
      job.ledger.edit("/etc/wsl.conf",
                      [&](const std::string& bytes) { return with_ini_setting(bytes, job[0], job[1]); });
      break;
    case Verb::generate_cdi:
      job.ledger.watch(job[0], [&] { run_tool(job.change.command()); });
      break;
    case Verb::set_no_cgroups:
      job.ledger.watch(container_toolkit_config, [&] { run_tool(job.change.command()); });
      break;
    default:
      return false;
  }
  return true;
}

/// What undo is to say of a command that has no record of its own; empty if nothing is left of it.
std::string what_lasts(const Job& job) {
  switch (job.change.verb) {
    case Verb::enroll_key:
      return "the signing key stays enrolled; sudo mokutil --delete " + job[0] + " takes it out";
    case Verb::share_gpu:
    case Verb::disable_mig:
      return strf("GPU {} keeps its new mode", job[0]);
    case Verb::akmods:
    case Verb::dkms_autoinstall:
      return "the kernel modules that were built stay";
    case Verb::make_dkms_key:
    case Verb::make_shim_key:
      return "the signing key that was made stays";
    case Verb::add_docker_group:
      return "the group docker stays";
    default:
      return "";
  }
}

}  // namespace

bool change_linux(const Job& job) {
  if (edit_file(job)) return true;
  const Verb verb = job.change.verb;
  if (verb == Verb::join_group) {
    join_group(job);
  } else if (verb == Verb::add_user) {
    add_user(job);
  } else if (verb == Verb::enable_service || verb == Verb::restart_docker) {
    control_service(job);
  } else {
    require(verb != Verb::enroll_key || input_is_terminal(),
            strf("mokutil asks for a password, and there is no terminal. In one, run: sudo {}",
                 join(job.change.command(), " ")));
    if (const std::string left = what_lasts(job); !left.empty()) job.ledger.lasting(left);
    run_tool(job.change.command(), {.outlives = true});
    if (verb == Verb::load_module)
      require(FileSystem().exists("/sys/module/" + job[0]), job[0] + " is still not loaded; sudo dmesg tells why");
  }
  return true;
}

}  // namespace gpuready
