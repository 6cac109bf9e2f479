#include "commands/inspect.hpp"

#include "host/process/task.hpp"
#include "probe/inspect.hpp"

namespace gpuready {

InspectResult run_inspect(const Call& call, const InspectArgs& args) {
  const Assumptions assumptions = args.machine.assumptions(call);
  ProbeOptions wanted = MachineChoice{args.machine, "", {args.root}}.probe_options(std::nullopt);
  wanted.software = false;
  ProbeOptions from_files = wanted;
  from_files.live = false;
  Task<Machine> probing([environment = call.environment, knowledge = call.knowledge, from_files] {
    return probe(environment, knowledge, from_files);
  });
  InspectResult result{.inspection = inspect(call.environment, call.knowledge, args.root, args.file)};
  Machine machine = probing.get();
  // The driver is started only where files cannot tell what the GPUs are, as under WSL.
  const bool known = machine.gpus && all_of(*machine.gpus, [](const Gpu& gpu) { return gpu.capability.has_value(); });
  if (!result.inspection.code.empty() && wanted.live && !known && args.machine.gpus.empty())
    machine = probe(call, wanted);
  assumptions.apply(machine);
  result.situation = call.situation_of(std::move(machine));
  result.verdict = judge_file(*result.situation, result.inspection);
  return result;
}

}  // namespace gpuready
