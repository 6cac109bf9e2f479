#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/process/process.hpp"
#include "probe/probe.hpp"

// One gpuready asks another, in a WSL distribution or a container, for its facts. Both ends are here.
namespace gpuready {

/// The first argument by which the guest is asked for its facts.
inline constexpr std::string_view facts_argument = "--internal-facts";
/// In front of any other command line: run it with the variables of the user's shell.
inline constexpr std::string_view shell_argument = "--internal-shell";
/// `wsl --exec` starts no shell, so nothing has read .bashrc, where people set PATH and activate environments. False if
/// the shell does not tell.
bool take_variables_from_shell();

Strings question_for(const ProbeOptions& options);
/// In the guest: what to print. `examine` gathers the facts.
std::string answer_question(const Strings& question, const std::function<Machine(const ProbeOptions&)>& examine);
/// Nothing if the guest did not run. Throws Error for what it refused, such as a --python that is not there.
std::optional<Machine> machine_in(const ProcessResult& answer);
/// Time for a guest to start, and to run each of its checks in turn.
std::chrono::milliseconds guest_time_limit(const ProbeOptions& options);

/// The distribution `options.wsl`, with this Windows as its host. If it cannot be started, this Windows alone.
Machine probe_distribution(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options);

}  // namespace gpuready
