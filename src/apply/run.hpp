#pragma once

#include "apply/journal.hpp"
#include "plan/step.hpp"

namespace gpuready {

/// What is ended by a step that fails, or that a person has to take.
enum class StopScope { whole_run, own_part };

struct RunResult {
  Steps done;
  /// The steps that a person has to take, where the run could not go past them.
  Steps waiting;
  /// For each step that failed, its summary and the reason.
  Messages failures;
  /// The rest was planned for a distribution that was not there yet.
  bool must_plan_again = false;
  /// The context's environment, with the variables that the steps have stored.
  Environment environment;
};

/// Whether gpuready can take this step from here. `distribution` is where steps for Linux go, from Windows.
bool can_take(const Step& step, const std::string& distribution);
/// Returns the steps that take_steps() would come to, if none failed.
Steps steps_within_reach(const Steps& steps, const std::string& distribution, StopScope scope);

/// Fetches the packages for existing environments, takes the other steps in order, and replaces the packages last. A
/// replacement that fails is rolled back.
RunResult take_steps(const RunContext& context, Journal& journal, const Steps& steps, const std::string& distribution,
                     StopScope scope);

/// Reverts the steps, last first. After an `error` it can be called again.
WorkerResult undo_steps(const RunContext& context, Journal& journal);

/// Whether the run was killed while it was fetching or replacing packages.
bool was_interrupted(const Journal& journal);
/// Puts the environments of such a run back as they were. Throws Error if it cannot.
void roll_back_interrupted(const RunContext& context, Journal& journal);
/// Deletes the replaced packages that are kept for undoing this run. Throws Error with the reason.
void clean_run(const RunContext& context, Journal& journal);

}  // namespace gpuready
