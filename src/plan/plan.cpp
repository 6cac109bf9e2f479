#include "plan/plan.hpp"

#include "base/list.hpp"
#include "plan/python_steps.hpp"
#include "plan/system_steps.hpp"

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
      if (step.reboot) std::erase(steps, step);  // one restart, after everything that needs it
      add_once(steps, std::move(step));
    }
  }
  return steps;
}

}  // namespace gpuready
