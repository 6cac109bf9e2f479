#pragma once

#include "cli/survey.hpp"
#include "json/json.hpp"
#include "render/page.hpp"

// Two views of one plan, the same in plan, setup and fix.
namespace gpuready {

/// A conflict or a blocker, in words; empty if the plan can go ahead.
std::string obstacle_of(const Plan& plan);
/// The choices with their reasons, and the steps.
void show_plan(Page& page, const Knowledge& knowledge, const Survey& survey);
void show_steps(Page& page, const Machine& machine, const Steps& steps);
Json plan_json(const Knowledge& knowledge, const Survey& survey);

}  // namespace gpuready
