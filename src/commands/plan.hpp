#pragma once

#include "commands/install/request.hpp"
#include "commands/install/survey.hpp"

namespace gpuready {

struct PlanArgs {
  FIELDS;
  RequestArgs FIELD(request);
  std::string FIELD(from, from_option(), tag::Excludes{"--python --wsl"});
  std::string FIELD(os, os_option(), tag::Excludes{"--from --python --wsl"}, tag::Offer{offer_systems});
  ViewArgs FIELD(view);
};

struct PlanResult {
  Survey survey;
  /// The line that carries the plan out; empty if it is for another machine.
  std::string setup_command;

  [[nodiscard]] int status() const { return survey.is_blocked() ? problem_found : fine; }
};

PlanResult run_plan(const Call& call, const PlanArgs& args);

}  // namespace gpuready
