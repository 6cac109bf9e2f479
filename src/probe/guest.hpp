#pragma once

#include "host/process/process.hpp"
#include "probe/probe.hpp"

// One gpuready asks another, in a WSL distribution or a container, for its facts. Both ends are here.
namespace gpuready {

/// The first argument by which the guest is asked for its facts.
inline constexpr std::string_view facts_argument = "--internal-facts";
/// In front of any other command line: run it with the variables of the user's shell.
inline constexpr std::string_view shell_argument = "--internal-shell";
/// Returns `environment` with the variables of the user's shell added; nothing if the shell does not print them.
/// `wsl --exec` starts no shell, so nothing has read .bashrc, where people set PATH and activate environments.
std::optional<Environment> with_shell_variables(const Environment& environment);

/// Returns the command line that asks a guest for its facts.
Strings question_for(const ProbeOptions& options);
/// Returns what the guest prints in answer to `question`. `examine` gathers the facts.
std::string answer_question(const Environment& environment, const Strings& question,
                            const std::function<Machine(const Environment&, const ProbeOptions&)>& examine);
/// Returns the guest's facts; nothing if it did not run. Throws Error for what it refused, such as a missing --python.
std::optional<Machine> machine_in(const ProcessResult& answer);
/// Returns the time for a guest to start, and to run each of its checks in turn.
std::chrono::milliseconds guest_time_limit(const ProbeOptions& options);
/// Returns the distribution `options.wsl` with this Windows as its host, or this Windows alone if it does not start.
Machine probe_distribution(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                           const ProbeOptions& options, const Progress& progress);

}  // namespace gpuready
