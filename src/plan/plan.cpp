#include "plan/plan.hpp"

#include "base/list.hpp"
#include "plan/python/steps.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

Steps steps_for(const Situation& /*situation*/, const remedy::Advice& advice) { return {manual(advice.text)}; }

Steps steps_for(const Situation& situation, const remedy::InstallCudnn& wanted) {
  const Framework* framework = situation.machine.framework(wanted.for_framework);
  return framework == nullptr ? install_system_cudnn(situation) : install_framework_cudnn(situation, *framework);
}

/// All wheels go into one command, so that pip resolves them together.
std::vector<Remedy> with_wheels_merged(const std::vector<Remedy>& remedies) {
  std::vector<Remedy> merged;
  for (const auto& remedy : remedies) {
    const auto* wheels = std::get_if<remedy::InstallWheels>(&remedy);
    auto* earlier =
        first_where(merged, [](const Remedy& held) { return std::holds_alternative<remedy::InstallWheels>(held); });
    if (wheels != nullptr && earlier != nullptr) {
      append(std::get<remedy::InstallWheels>(*earlier).requirements, wheels->requirements);
    } else {
      merged.push_back(remedy);
    }
  }
  return merged;
}

}  // namespace

Steps plan_steps(const Situation& situation, const std::vector<Remedy>& remedies) {
  Steps steps;
  for (const auto& remedy : with_wheels_merged(remedies)) {
    for (auto& step : std::visit([&](const auto& wanted) { return steps_for(situation, wanted); }, remedy)) {
      if (situation.machine.system.windows) step.where = Step::Where::windows;
      add_step(steps, std::move(step));
    }
  }
  return steps;
}

void add_step(Steps& steps, Step step) {
  const auto same = [&](const Step& other) {
    return other.summary == step.summary && other.command == step.command && other.change == step.change;
  };
  // These come once, after everything that needs them.
  if (step.reboot || step.does(Verb::ldconfig) || step.does(Verb::restart_docker) || step.does(Verb::stop_wsl) ||
      step == log_in_again())
    std::erase_if(steps, same);
  if (!any_of(steps, same)) steps.push_back(std::move(step));
}

}  // namespace gpuready
