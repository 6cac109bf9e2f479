#include "probe/guest.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "cuda/query.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "json/stored.hpp"
#include "machine/snapshot/snapshot.hpp"
#include "msg/probe.hpp"
#include "remote/command_runner.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view refusal_mark = "@gpuready refuses: ";

/// A command typed in Windows always starts on a Windows drive, whether or not any work is kept there.
bool looks_like_a_project(const std::string& directory) {
  const Strings marks{".git", ".devcontainer", "*compose.y*ml", "Dockerfile", "pyproject.toml", "requirements.txt",
                      "*.py", "*.ipynb",       "*.cu"};
  return any_of(FileSystem().list(directory).value_or(Strings()),
                [&](const std::string& name) { return matches_any(marks, name); });
}

}  // namespace

std::optional<Environment> with_shell_variables(const Environment& environment) {
  const std::string mark = "gpuready-variables";
  const std::string shell = environment.filled("SHELL").value_or("/bin/sh");
  const ProcessResult result =
      run_process(environment, {shell, "-i", "-l", "-c", "echo " + mark + "; env -0"}, {.time_limit = 10s});
  const Strings entries = words(after(result.output, mark + "\n"), std::string_view("\0", 1));
  return entries.empty() ? std::nullopt : std::optional(environment.with(entries));
}

Strings question_for(const ProbeOptions& options) {
  Strings question{std::string(facts_argument), "python=" + options.python};
  if (!options.wsl.empty()) question.emplace_back("shell");
  if (options.live) question.emplace_back("live");
  if (options.planning) question.emplace_back("planning");
  if (options.software) question.emplace_back("software");
  if (options.engines) question.push_back(strf("engines={}", static_cast<int>(*options.engines)));
  if (options.time_limit) question.push_back(strf("limit={}", options.time_limit->count()));
  return question;
}

std::string answer_question(const Environment& environment, const Strings& question,
                            const std::function<Machine(const Environment&, const ProbeOptions&)>& examine) try {
  ProbeOptions options{.live = has(question, "live"),
                       .software = has(question, "software"),
                       .guest = true,
                       .planning = has(question, "planning")};
  for (const auto& word : question) {
    const auto number = leading_number(after(word, "="));
    if (word.starts_with("python=")) options.python = after(word, "=");
    if (word.starts_with("engines=") && number)
      options.engines = static_cast<AskEngines>(std::min(*number, static_cast<int>(AskEngines::all)));
    if (word.starts_with("limit=") && number) options.time_limit = std::chrono::milliseconds(*number);
  }
  const auto in_shell = has(question, "shell") ? with_shell_variables(environment) : environment;
  Environment chosen = in_shell.value_or(environment);
  const std::string project = join_path(home_directory(chosen), guest_project);
  if (options.planning) chosen = chosen.in_directory(FileSystem().is_directory(project) ? project : "/");
  Machine machine = examine(chosen, options);
  if (options.planning && machine.workplace) machine.workplace->project = guest_project;
  if (!in_shell) {
    machine.system.variables.reset();
    machine.unknowns.push_back({msg::shell_variables(), msg::shell_printed_none()});
  }
  if (machine.wsl && !machine.wsl->project_on_windows.empty() && !looks_like_a_project(machine.wsl->project_on_windows))
    machine.wsl->project_on_windows.clear();
  return write_snapshot({.machine = std::move(machine)});
} catch (const Error& error) {
  return std::string(refusal_mark) + to_json(error.message()).line();
}

std::optional<Machine> machine_in(const ProcessResult& answer) {
  auto snapshot = find_snapshot(answer.output);
  if (snapshot) return std::move(snapshot->machine);
  if (!contains(answer.output, refusal_mark)) return std::nullopt;
  throw Error(parse_answer_message(std::string(trim(after(answer.output, refusal_mark)))));
}

std::chrono::milliseconds guest_time_limit(const ProbeOptions& options) { return 8 * options.time_limit.value_or(15s); }

Machine probe_distribution(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                           const ProbeOptions& options, const Progress& progress) {
  if (!on_windows) throw Error(msg::wsl_only_in_windows());
  Machine host = probe(environment, knowledge,
                       {.live = options.live, .software = false, .time_limit = options.time_limit}, progress);
  if (!host.windows) throw Error(msg::wsl_list_timed_out());
  WslInstall& wsl = host.windows->wsl;
  const auto distributions = wsl.distributions.value_or(std::vector<WslDistribution>());
  const auto* chosen =
      first_where(distributions, [&](const WslDistribution& one) { return lower(one.name) == lower(options.wsl); });
  if (chosen == nullptr && !distributions.empty()) {
    Strings names;
    for (const auto& one : distributions) names.push_back(one.name);
    throw Error(msg::no_such_distribution({.installed = list_and(verbatim(names)), .name = options.wsl}));
  }
  std::optional<Machine> guest;
  if (chosen != nullptr && chosen->version == 2) {
    if (progress) progress(msg::examining(chosen->name));
    const ProcessResult answer =
        CommandRunner(environment, chosen->name, guest_time_limit(options)).run_gpuready(question_for(options));
    guest = machine_in(answer);
    if (!guest) wsl.failure = describe_failure(answer);
  }
  if (!guest) {
    wsl.wanted = chosen == nullptr ? options.wsl : chosen->name;
    return host;
  }
  if (!guest->wsl) guest->wsl.emplace();
  guest->wsl->distribution = chosen->name;
  guest->system.windows_build = host.system.windows_build;
  guest->hosts = {{Host::Kind::windows, host.gpus, host.driver.version()}};
  guest->windows = std::move(host.windows);
  return std::move(*guest);
}

}  // namespace gpuready
