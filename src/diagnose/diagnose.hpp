#pragma once

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"

namespace gpuready {

/// One line of the report.
struct LayerStatus {
  enum class State { ok, warning, error, absent, unknown };
  friend SPELLINGS(State, "ok", "warning", "error", "absent", "unknown");
  Subject subject;
  Message name;
  State state = State::ok;
  Message summary;
};

struct GoalAnswer {
  std::string goal;
  /// Empty if the facts cannot tell.
  std::optional<bool> ready;
  Message reason;
};

/// The whole verdict, as one value. Text, JSON and the exit status are all read from it.
struct Diagnosis {
  std::vector<LayerStatus> layers;
  /// Errors first, in the order in which to fix them.
  Findings findings;
  std::vector<GoalAnswer> goals;
  /// Why the driver, nvcc and the frameworks show different CUDA versions; empty if they do not.
  Message versions_note;

  /// The finding to fix first, or null.
  [[nodiscard]] const Finding* cause() const { return cause_among(findings); }
};

Strings doctor_goals(const Knowledge& knowledge);
/// Returns the standard spelling of a goal's name, which must be in lower case. An unknown name stays as it is.
std::string goal_named(const Knowledge& knowledge, const std::string& name);
/// Returns the goals that were typed, in their standard spelling. Throws Error for one that is not known.
Strings parse_goals(const Knowledge& knowledge, const Strings& typed);

/// Applies every rule. With goals, only a finding that blocks one of them is an error.
Diagnosis diagnose(const Situation& situation, const Strings& goals);
/// Adds the report's lines and the goals' answers to findings that are already made.
Diagnosis complete_diagnosis(const Situation& situation, Findings findings, const Strings& goals);

/// Returns a finding with the title and the advice that data/causes/ gives a cause.
Finding finding_from_table(const Cause& cause, Messages evidence);

}  // namespace gpuready
