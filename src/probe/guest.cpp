#include "probe/guest.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "machine/snapshot/snapshot.hpp"
#include "remote/site.hpp"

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

bool take_variables_from_shell() {
  const std::string mark = "gpuready-variables";
  const std::string shell = Environment::current().filled("SHELL").value_or("/bin/sh");
  const ProcessResult result = run_process({shell, "-i", "-l", "-c", "echo " + mark + "; env -0"}, 10s);
  const Strings entries = words(after(result.output, mark + "\n"), std::string_view("\0", 1));
  for (const auto& entry : entries) set_variable(std::string(before(entry, "=")), std::string(after(entry, "=")));
  return !entries.empty();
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

std::string answer_question(const Strings& question, const std::function<Machine(const ProbeOptions&)>& examine) try {
  ProbeOptions options{.live = has(question, "live"), .software = has(question, "software"), .guest = true};
  for (const auto& word : question) {
    const auto number = leading_number(after(word, "="));
    if (word.starts_with("python=")) options.python = after(word, "=");
    if (word.starts_with("engines=") && number)
      options.engines = static_cast<AskEngines>(std::min(*number, static_cast<int>(AskEngines::all)));
    if (word.starts_with("limit=") && number) options.time_limit = std::chrono::milliseconds(*number);
  }
  const bool as_in_a_shell = !has(question, "shell") || take_variables_from_shell();
  options.planning = has(question, "planning");
  const std::string project = join_path(home_directory(), guest_project);
  if (options.planning) disk::enter(FileSystem().is_directory(project) ? project : "/");
  Machine machine = examine(options);
  if (options.planning && machine.workplace) machine.workplace->project = guest_project;
  if (!as_in_a_shell) {
    machine.system.variables.reset();
    machine.unknowns.push_back({"the variables of your shell", "it did not print them"});
  }
  if (machine.wsl && !machine.wsl->project_on_windows.empty() && !looks_like_a_project(machine.wsl->project_on_windows))
    machine.wsl->project_on_windows.clear();
  return write_snapshot({.machine = std::move(machine)});
} catch (const Error& error) {
  return strf("{}{}\n", refusal_mark, error.what());
}

std::optional<Machine> machine_in(const ProcessResult& answer) {
  auto snapshot = find_snapshot(answer.output);
  if (snapshot) return std::move(snapshot->machine);
  if (contains(answer.output, refusal_mark)) throw Error(std::string(trim(after(answer.output, refusal_mark))));
  return std::nullopt;
}

std::chrono::milliseconds guest_time_limit(const ProbeOptions& options) { return 8 * options.time_limit.value_or(15s); }

Machine probe_distribution(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options) {
  if (!on_windows) throw Error("--wsl is for Windows. Inside a distribution, leave it out");
  Machine host =
      probe(knowledge,
            {.live = options.live, .software = false, .time_limit = options.time_limit, .progress = options.progress});
  if (!host.windows)
    throw Error("the WSL distributions could not be listed within the time limit, which --timeout raises");
  WslInstall& wsl = host.windows->wsl;
  const auto distributions = wsl.distributions.value_or(std::vector<WslDistribution>());
  const auto* chosen =
      first_where(distributions, [&](const WslDistribution& one) { return lower(one.name) == lower(options.wsl); });
  if (chosen == nullptr && !distributions.empty()) {
    Strings names;
    for (const auto& one : distributions) names.push_back(one.name);
    throw Error(strf("--wsl {}: there is no such distribution, only {}", options.wsl, join_and(names)));
  }
  std::optional<Machine> guest;
  if (chosen != nullptr && chosen->version == 2) {
    options.progress("Examining " + chosen->name);
    const ProcessResult answer = Site(chosen->name, guest_time_limit(options)).ask(question_for(options));
    guest = machine_in(answer);
    if (!guest) wsl.failure = complaint_of(answer);
  }
  if (!guest) {
    wsl.wanted = chosen == nullptr ? options.wsl : chosen->name;
    return host;
  }
  if (!guest->wsl) guest->wsl.emplace();
  guest->wsl->distribution = chosen->name;
  guest->system.windows_build = host.system.windows_build;
  guest->hosts = {{"Windows", host.gpus, host.driver.version()}};
  guest->windows = std::move(host.windows);
  return std::move(*guest);
}

}  // namespace gpuready
