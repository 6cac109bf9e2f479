// Puts the subjects' lines in the order of the report, and answers each goal from them.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

void mark_by_worst_finding(LayerStatus& line, const Findings& findings) {
  for (const auto& finding : findings) {
    if (finding.subject != line.subject && (line.subject != Layer::cudnn || !finding.id.starts_with("cudnn.")))
      continue;
    if (is_error(finding)) line.state = LineState::error;
    if (finding.severity == Severity::warning && line.state == LineState::ok) line.state = LineState::warning;
  }
}

std::vector<LayerStatus> describe_layers(const Situation& situation, const Findings& findings, const Strings& goals) {
  const Machine& machine = situation.machine;
  const bool native = machine.system.windows && machine.windows;
  std::vector<LayerStatus> lines{system_line(machine)};
  if (machine.wsl) lines.push_back(wsl_line(*machine.wsl));
  append(lines, gpu_lines(situation));
  if (const auto counts = gpu_counts(situation); counts.size() > 1) lines.push_back(gpu_count_line(counts));
  lines.push_back(driver_line(situation));
  if (native) lines.push_back(distributions_line(machine.windows->wsl));
  if (machine.containers && (has(goals, "docker") || !machine.containers->engines.empty()))
    lines.push_back(engines_line(*machine.containers));
  if (native && machine.windows->visual_studios) lines.push_back(visual_studio_line(*machine.windows->visual_studios));
  lines.push_back(toolkit_line(machine));
  if (const Toolkit* toolkit = machine.selected_toolkit(); toolkit != nullptr && toolkit->compiler)
    lines.push_back(compiler_line(situation, *toolkit, *toolkit->compiler));
  lines.push_back(cudnn_line(situation));
  if (const auto line = profiler_line(situation, has(goals, "profiler") ? Asked::yes : Asked::no))
    lines.push_back(*line);
  append(lines, python_lines(situation, findings, goals));
  append(lines, extension_lines(situation, findings, goals));
  for (auto& line : lines) mark_by_worst_finding(line, findings);
  return lines;
}

Message explain_versions(const Situation& situation) {
  Messages sources;
  std::vector<Version> versions;
  const auto note = [&](const Version& version, Message source) {
    sources.push_back(std::move(source));
    add_once(versions, version);
  };
  if (const auto& cuda = situation.driver.cuda) note(*cuda, msg::cuda_of_driver(*cuda));
  if (const auto cuda = situation.toolkit_version()) note(*cuda, msg::cuda_of_nvcc(*cuda));
  for (const auto& framework : situation.frameworks()) {
    const std::string& name = situation.info(framework).name;
    if (const auto& cuda = framework.cuda) note(*cuda, msg::cuda_of_framework({.cuda = *cuda, .name = name}));
  }
  return only_if(versions.size() > 1, msg::cuda_versions_differ(list_and(sources)));
}

bool blocks_goal(const Situation& situation, const Finding& finding, const std::string& goal) {
  const Machine& machine = situation.machine;
  const Subject& subject = finding.subject;
  if (subject == Layer::wsl && machine.system.windows && machine.windows && machine.windows->wsl.wanted.empty())
    return goal == "wsl" || goal == "docker";
  const bool from_pasted_message = has(Strings{"windows", "container", "framework", "library"}, subject.str());
  const FrameworkInfo* info = situation.knowledge.frameworks.find_goal(goal);
  const Strings needed = concat(info == nullptr ? Strings() : goals_under(*info), {goal});
  return from_pasted_message || subject.is_platform() || has(needed, subject.str()) ||
         (has(needed, "toolkit") && subject == Layer::compiler) ||
         (goal == "cudnn" && finding.id.starts_with("cudnn."));
}

GoalAnswer answer_goal(const Situation& situation, const Diagnosis& diagnosis, const std::string& goal) {
  const auto blocks = [&](const Finding& finding) {
    return is_error(finding) && blocks_goal(situation, finding, goal);
  };
  if (const auto* blocker = first_where(diagnosis.findings, blocks)) return {goal, false, blocker->summary};
  const auto* line = first_where(diagnosis.layers, [&](const LayerStatus& one) { return one.subject.str() == goal; });
  if (line == nullptr) return {goal, std::nullopt, msg::could_not_be_examined()};
  const bool installed = line->state != LineState::absent && line->state != LineState::unknown;
  return {goal, installed ? std::optional(true) : std::nullopt, line->summary};
}

}  // namespace

Message list_of_groups(const Messages& groups) {
  Message list;
  for (const auto& group : groups) {
    if (!group.empty()) list = list.empty() ? group : msg::list_semicolon({.first = list, .second = group});
  }
  return list;
}

Diagnosis complete_diagnosis(const Situation& situation, Findings findings, const Strings& goals) {
  Diagnosis diagnosis{.findings = std::move(findings), .versions_note = explain_versions(situation)};
  diagnosis.layers = describe_layers(situation, diagnosis.findings, goals);
  for (const auto& goal : goals) diagnosis.goals.push_back(answer_goal(situation, diagnosis, goal));
  return diagnosis;
}

}  // namespace gpuready
