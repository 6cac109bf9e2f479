// Running other people's programs, for a job or without one.
#include "changes/tools.hpp"

#include "base/encoding.hpp"
#include "changes/job.hpp"

namespace gpuready {
namespace {

std::string title_of(const Strings& command) {
  return command.size() > 2 && command[1] == "-m" ? command[2] : file_name(native::portable_path(command.at(0)));
}

}  // namespace

std::optional<std::string> find_tool(const Environment& environment, const std::string& name) {
  const FileSystem files;
  // Not resolved: the link that is a virtual environment's python must stay one.
  if (const std::string path = environment.absolute(name); contains(native::portable_path(name), "/"))
    return files.is_file(path) ? std::optional(path) : std::nullopt;
  const std::string system32 = system32_directory(environment);
  Strings directories = on_windows ? Strings{system32, system32 + "/WindowsPowerShell/v1.0"} : Strings();
  append(directories, environment.program_directories());
  if (!on_windows) append(directories, {"/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"});
  for (const auto& directory : directories) {
    const std::string path =
        environment.absolute(join_path(directory, name + (on_windows && !name.ends_with(".exe") ? ".exe" : "")));
    if (files.status(path).executable) return path;
  }
  return std::nullopt;
}

ProcessResult try_tool(const Environment& environment, Strings command, const ProcessOptions& options) {
  const auto path = find_tool(environment, command.at(0));
  require(path.has_value(), msg::tool_not_installed(command.front()));
  command.front() = native_path(*path);
  return run_process(environment, command, options);
}

ProcessResult ask_tool(const Environment& environment, Strings command) {
  return try_tool(environment.with({"LC_ALL=C", "PIP_DISABLE_PIP_VERSION_CHECK=1"}), std::move(command),
                  {.time_limit = std::chrono::minutes(10)});
}

void require(bool holds, const Message& otherwise) {
  if (!holds) throw Error(otherwise);
}

void require_success(const std::string& tool, const ProcessResult& result) {
  require(result.end != ProcessResult::End::timed_out, msg::tool_timed_out(tool));
  require(result.reason.empty(), msg::tool_failed({.reason = result.reason, .tool = tool}));
  require(result.succeeded(), msg::tool_status({.status = result.status, .tool = tool}));
}

std::string Job::path(const std::string& typed) const { return normal_path(environment.absolute(typed)); }

Job Job::with(const Strings& variables) const {
  return {knowledge, environment.with(variables), progress, ledger, command};
}

Context live_context(const Environment& environment) {
  return {environment, std::make_shared<const Knowledge>(), "", LibraryStore::WithoutCache::assume_ldconfig};
}

std::string Job::output_of(const Strings& tool) const {
  ProcessResult result = ask(tool);
  for (const auto& line : result.succeeded() ? Strings() : lines(result.output + result.errors))
    progress(verbatim(line));
  require_success(title_of(tool), result);
  return std::move(result.output);
}

void Job::run(const Strings& tool, const ProcessOptions& options) const {
  require_success(title_of(tool), try_tool(environment, tool, options));
}

void Job::run_without_undo(const Message& stays) const {
  if (!stays.empty()) ledger.record_lasting(stays);
  run(command, {.io = ChildIo::inherit, .outlives = true});
}

ProcessResult Job::try_package_tool(const Strings& tool) const {
  std::string line = "+";
  for (const auto& word : tool) line += " " + shell_quote(word);
  progress(verbatim(line));
  return try_tool(environment.with({"DEBIAN_FRONTEND=noninteractive"}), tool,
                  {.io = ChildIo::inherit, .outlives = true});
}

void Job::run_package_tool(const Strings& tool) const { require_success(tool.front(), try_package_tool(tool)); }

}  // namespace gpuready
