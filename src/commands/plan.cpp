#include "commands/plan.hpp"

namespace gpuready {

PlanResult run_plan(const Call& call, const PlanArgs& args) {
  const RequestArgs& asked = args.request;
  PreparedEnvironment prepared{call.environment};
  PlanResult result{survey(call, prepared,
                           {asked.machine, asked.python, {.from = args.from, .wsl = asked.wsl}, args.os},
                           request_of(call, asked, "plan"), PlanUse::to_show)};
  Strings line = call.command_line;
  line.front() = "setup";
  if (args.os.empty() && args.from.empty()) result.setup_command = call.line_to_type(line);
  return result;
}

}  // namespace gpuready
