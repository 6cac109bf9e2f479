// What works, and is slower or more fragile than it need be.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

Verdict launch_blocking(const Situation& situation) {
  const auto value = situation.machine.system.variable("CUDA_LAUNCH_BLOCKING");
  if (leading_number(value.value_or("")).value_or(0) == 0) return std::nullopt;
  return Finding{"gpu.launch-blocking",
                 "CUDA_LAUNCH_BLOCKING is set, which makes the program wait for every kernel",
                 {"CUDA_LAUNCH_BLOCKING=" + value.value_or("")},
                 {ChangeVariable{ChangeVariable::How::unset, "CUDA_LAUNCH_BLOCKING"}},
                 Severity::warning};
}

Verdict small_gpu(const Situation& situation) {
  constexpr std::uint64_t small = 4ULL << 30U;
  const GpuTable& table = situation.knowledge.gpus;
  const auto is_small = [&](const Gpu& gpu) {
    return gpu.memory ? *gpu.memory <= small : table.is_small_product(gpu.name);
  };
  if (situation.gpus.empty() || !all_of(situation.gpus, is_small)) return std::nullopt;
  const Gpu& gpu = situation.gpus.front();
  const bool faster = gpu.capability && table.has_tensor_cores(gpu.name, *gpu.capability);
  const char* precision = !gpu.capability ? "saves memory"
                          : faster        ? "saves memory and brings speed"
                                          : "only saves memory";
  Finding finding{"gpu.small-memory",
                  strf("{} has little memory: keep the batch size small. Mixed precision {} here", gpu.name, precision),
                  {gpu.memory ? "it has " + format_size(*gpu.memory) : "that model has 4 GiB or less"},
                  {Advice{"Start with a batch size of 16, and halve it after each out-of-memory error. Accumulate "
                          "gradients over several "
                          "batches to train as with a larger one."}},
                  Severity::note};
  if (gpu.capability) finding.evidence.emplace_back(faster ? "it has tensor cores" : "it has no tensor cores");
  return finding;
}

}  // namespace

Findings tuning_findings(const Situation& situation) {
  Findings findings;
  // People set the variable for the very run that they paste.
  if (situation.machine.from_text) return findings;
  add(findings, launch_blocking(situation));
  add(findings, small_gpu(situation));
  return findings;
}

}  // namespace gpuready
