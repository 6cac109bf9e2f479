#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/process.hpp"
#include "probe/probe.hpp"

// One gpuready asks another, in a WSL distribution or a container, for its facts. Both ends are here.
namespace gpuready {

/// What follows remote's facts_argument.
Strings question_for(const ProbeOptions& options);
/// In the guest: what to print.
std::string answer_question(const std::shared_ptr<const Knowledge>& knowledge, const Strings& question);
/// Nothing if the guest did not run. Throws Error for what it refused, such as a --python that is not there.
std::optional<Machine> machine_in(const ProcessResult& answer);
/// Time for a guest to start, and to run each of its checks in turn.
std::chrono::milliseconds guest_time_limit(const ProbeOptions& options);

/// The distribution `options.wsl`, with this Windows as its host. If it cannot be started, this Windows alone.
Machine probe_distribution(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options);

}  // namespace gpuready
