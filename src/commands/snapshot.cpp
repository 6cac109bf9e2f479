#include "commands/snapshot.hpp"

#include "probe/system/privacy.hpp"

namespace gpuready {

SnapshotResult run_snapshot(const Call& call, const SnapshotArgs& args) {
  SnapshotResult result{reserve_destination(call, args.output, args.source.from)};
  const MachineChoice choice{args.machine, args.python, args.source};
  Transcript facts = read_facts(call, choice, choice.probe_options());
  if (!all_of(facts.symptoms, [](const Symptom& symptom) { return symptom.harmless(); }))
    throw Error(msg::snapshot_would_lose_errors());
  drop_unrelated(*call.knowledge, facts.machine);
  redact(facts.machine, private_names(call.environment, *call.knowledge, args.source.root));
  if (args.markdown) result.diagnosis = diagnose({*call.knowledge, facts.machine}, {});
  result.snapshot = {GPUREADY_VERSION, facts.taken.value_or(utc_now()), std::move(facts.machine)};
  return result;
}

}  // namespace gpuready
