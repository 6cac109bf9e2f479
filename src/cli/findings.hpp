#pragma once

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"
#include "json/json.hpp"
#include "plan/fixes.hpp"
#include "render/page.hpp"

// Findings look the same in every command.
namespace gpuready {

void show_findings(Page& page, const Situation& situation, const Findings& findings, bool verbose);
Json findings_json(const Situation& situation, const Findings& findings);
void show_other_fixes(Page& page, const std::vector<Alternative>& alternatives);
Json alternative_json(const Alternative& alternative);
Json step_json(const Step& step);
Json cause_json(const Findings& findings);

}  // namespace gpuready
