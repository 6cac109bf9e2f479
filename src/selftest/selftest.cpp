#include "selftest/selftest.hpp"

#include "host/process/interrupts.hpp"
#include "selftest/checks.hpp"

namespace gpuready {
namespace {

/// The groups that prove most come first, since the time may not reach to the end.
SelftestReport run_groups(const Knowledge& knowledge, Evidence& evidence, const SelftestOptions& options) {
  SelftestRun run{knowledge, evidence};
  const auto report = [&] {
    // Once the driver's checks have run, only the GPUs that passed them all are left.
    const bool worked = !run.gpus.empty() && any_of(run.verified, [](const Check& check) {
      return check.gpu && check.group == "driver" && check.passed();
    });
    return SelftestReport{
        .machine = evidence.facts(), .checks = run.checks, .gpu_did_work = worked, .evidence = evidence.files()};
  };
  options.save(report());
  // Before anything else, so that the load which it sees is other programs'.
  choose_idle_gpus(run, options);
  for (const auto group : {check_driver_facts, check_own_kernels, check_toolkit_and_libraries, check_speeds,
                           check_sample, check_failures, check_frameworks, check_profilers, check_training}) {
    group(run);
    options.save(report());
  }
  SelftestReport whole = report();
  whole.complete = !evidence.was_cut_short();
  return whole;
}

}  // namespace

SelftestReport run_selftest(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                            const SelftestOptions& options) {
  const CatchInterrupts interrupts;
  Evidence evidence(environment, knowledge, options);
  return run_groups(*knowledge, evidence, options);
}

SelftestReport replay_selftest(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                               PackedFiles evidence) {
  Evidence kept(environment, knowledge, std::move(evidence));
  return run_groups(*knowledge, kept, {.save = [](const SelftestReport&) {}});
}

}  // namespace gpuready
