#include "commands/setup.hpp"

namespace gpuready {

ChangeResult run_setup(const Call& call, const SetupArgs& args) {
  const RequestArgs& asked = args.request;
  if (args.change.resume) {
    const Call earlier = call_to_resume(call, "setup", asked.goals);
    return run_setup(earlier, resumed_arguments(earlier, args));
  }
  const Request request = request_of(call, asked, "setup");
  ChangeJob job{.purpose = {"setup"}, .choice = {asked.machine, asked.python, {.wsl = asked.wsl}}, .args = args.change};
  for (const auto& goal : request.goals) job.purpose.push_back(goal.text);
  if (asked.place) job.place = asked.place == RequestArgs::In::wsl ? "wsl" : "container";
  job.make_plan = [&](PreparedEnvironment& prepared, const Strings& unfinished) {
    Request now = request;
    for (const auto& part : unfinished) now.unfinished.push_back(Part::parse(part));
    return survey(call, prepared, job.choice, std::move(now), PlanUse::to_carry_out);
  };
  return finish_changes(call, job, make_changes(call, job));
}

}  // namespace gpuready
