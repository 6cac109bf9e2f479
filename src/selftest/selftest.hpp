#pragma once

#include <algorithm>

#include "binary/archive.hpp"
#include "messages/progress.hpp"
#include "probe/probe.hpp"

// Compares what gpuready believes with real work on a GPU and with other tools. docs/verify.md lists the checks.
namespace gpuready {

struct SelftestCheck {
  enum class Result { agreed, disagreed, skipped };

  Result result = Result::skipped;
  Message detail;
  std::map<std::string, double> figures;
  /// An id, the same in every language.
  std::string name;
  /// A replay judges it anew, from the raw answers. Otherwise it only repeats what a command concluded at the time.
  bool replayable = false;
};

struct SelftestReport {
  /// Redacted, like all else here.
  Machine machine;
  std::vector<SelftestCheck> checks;
  bool gpu_did_work = false;
  /// False while the test runs, and if a time limit or Ctrl-C has cut a check short.
  bool complete = false;
  /// All that replay_selftest() needs.
  PackedFiles evidence;

  [[nodiscard]] std::size_t count(SelftestCheck::Result result) const {
    return std::ranges::count(checks, result, &SelftestCheck::result);
  }
  [[nodiscard]] bool passed() const { return gpu_did_work && complete && count(SelftestCheck::Result::disagreed) == 0; }
};

struct SelftestOptions {
  /// The release of gpuready, for the snapshot.
  std::string program;
  /// An environment's directory or interpreter; empty for the active one.
  std::string python;
  bool use_busy_gpus = false;
  std::chrono::milliseconds limit{};
  /// Returns the facts that the test starts from, and the environment as `setup` has prepared it for the children.
  std::function<std::pair<Machine, Environment>(const Environment&, const ProbeOptions&)> probe;
  Progress progress;
  /// Called after each group of checks, so that a process that is killed leaves what it had.
  std::function<void(const SelftestReport&)> save;
};

SelftestReport run_selftest(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                            const SelftestOptions& options);
/// Judges the evidence of an earlier run with today's rules. Throws Error if the evidence has no snapshot.
SelftestReport replay_selftest(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                               PackedFiles evidence);

}  // namespace gpuready
