#include <array>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/explain.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "transcript/scanner.hpp"
#include "verify/verify.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using Fault = Check::Fault;

/// gpuready's own kernels are known to be sound, so what would be a program's fault elsewhere is the GPU's here.
std::optional<Finding> from_own_kernels(const Check& check, const std::string& where) {
  const Advice hardware{"If it comes back, undo any overclocking, and check the GPU's power, cooling and seat."};
  // The length of this work is the user's to choose, so running out of time shows nothing about the driver.
  if (check.fault == Fault::hang && check.rung != "driver") {
    return Finding{"program.check-failed",
                   "The work did not end within the time limit",
                   {},
                   {Advice{"Give --timeout more seconds, or ask for less work. gpuready verify driver tells whether "
                           "the driver hangs."}}};
  }
  if (check.fault == Fault::hang || check.fault == Fault::crash) {
    return Finding{"driver.unresponsive",
                   strf("The driver {} with work on {}", check.fault == Fault::hang ? "hangs" : "crashes", where),
                   {},
                   {Action::read_kernel_log, Action::reboot}};
  }
  if (check.cuda_error == 2)
    return Finding{"gpu.out-of-memory",
                   where + " has no memory to spare",
                   {},
                   {Action::list_gpu_processes, Advice{"Wait for those processes, or end the ones that are yours."}}};
  if (has(std::array{214, 700, 702, 709, 714, 715, 716, 717, 718, 719, 999}, check.cuda_error))
    return Finding{"gpu.lost",
                   where + " stopped in the middle of its work",
                   {},
                   {Action::read_kernel_log, Action::reboot, hardware}};
  return std::nullopt;
}

/// A framework that lacks its GPU libraries says so on the CPU too, where that is the cause of nothing.
bool can_cause(const Finding& finding, const Check& check) {
  if (!check.on_cpu) return finding.severity == Severity::error && finding.id != "program.bug";
  // Where there is no GPU, the diagnosis makes warnings of all that lies above it.
  return matches_any({"framework.missing", "framework.python-*", "framework.packages-*"}, finding.id);
}

std::optional<Finding> from_messages(const Situation& situation, const Check& check, const std::string& goal) {
  Scanner scanner(situation.knowledge);
  scanner.feed(check.output + "\n" + check.detail + "\n");
  const Explanation explanation = explain(situation, scanner.finish().symptoms, false, {goal});
  const Finding* cause = first_where(explanation.findings, [&](const Finding& one) { return can_cause(one, check); });
  if (cause == nullptr) return std::nullopt;
  Finding finding = *cause;
  // Nobody else has that output, so its line numbers say nothing.
  for (auto& line : finding.evidence) line = line.starts_with("line ") ? std::string(after(line, ": ")) : line;
  std::erase_if(finding.evidence, [&](const std::string& line) { return contains(line, check.detail); });
  return finding;
}

Finding find_cause(const Situation& situation, const Check& check, const std::string& goal, const std::string& where) {
  if (check.fault == Fault::wrong_value && !check.on_cpu) {
    return {"gpu.wrong-result",
            where + " computes wrong values",
            {},
            {Advice{goal == "driver"
                        ? "Undo any overclocking, let the GPU cool, and install the driver again. If it stays so, the "
                          "card is failing."
                        : "Run gpuready verify driver. If that passes, install this library or framework again."}}};
  }
  if (auto finding = goal == "driver" && !check.on_cpu ? from_own_kernels(check, where) : std::nullopt) return *finding;
  if (auto finding = check.output.empty() ? std::nullopt : from_messages(situation, check, goal)) return *finding;
  const Findings facts = diagnose(situation, {goal}).findings;
  const auto* known = first_where(facts, [&](const Finding& one) { return can_cause(one, check); });
  if (known != nullptr) return *known;
  if (check.rung == "libraries" && check.fault == Fault::none)
    return {"library.missing",
            "The loader finds no such library",
            {},
            {Advice{"Install it, or put its folder on the loader's path. A framework's own copy is checked with that "
                    "framework."}}};
  return {"program.check-failed",
          "A check failed, for a reason that gpuready does not know",
          {},
          {Advice{check.fault == Fault::hang ? "If this machine is only slow, give --timeout more seconds."
                                             : "Run this again with -v, which shows all that it printed."}}};
}

}  // namespace

Finding cause_of(const Situation& situation, const Check& check, const std::string& goal, const std::string& where) {
  Finding finding = find_cause(situation, check, goal, where);
  finding.evidence.insert(finding.evidence.begin(), strf("{}, {}{}: {}", check.rung, check.name,
                                                         where.empty() ? "" : " on " + where, check.detail));
  finding.subject = check.rung;
  finding.severity = Severity::error;
  return finding;
}

Finding cause_of_no_work(const Checks& checks) {
  Finding finding{"program.nothing-checked",
                  "Nothing was checked, so nothing is proven",
                  {},
                  {Advice{"Name a check that can run here, or run gpuready verify with no arguments."}}};
  for (const auto& check : checks) add_once(finding.evidence, strf("{} was skipped: {}", check.rung, check.detail));
  finding.subject = checks.empty() ? "driver" : checks.front().rung;
  return finding;
}

Finding cause_of_too_few(const Situation& situation, int asked, std::size_t offered, const std::string& detail) {
  const Machine& machine = situation.machine;
  const Findings facts = diagnose(situation, {"driver"}).findings;
  const auto* known = first_where(facts, [](const Finding& finding) {
    return finding.severity != Severity::note &&
           matches_any({"driver.*", "wsl.multi-*", "wsl.gpu-*", "gpu.lost", "gpu.disabled", "gpu.busy"}, finding.id);
  });
  const auto fitted = machine.gpus ? machine.gpus->size() : offered;
  const auto hiding = machine.system.variable("CUDA_VISIBLE_DEVICES");
  Finding finding{"gpu.too-few",
                  strf("This machine has fewer than {} GPUs", asked),
                  {strf("it has {}", fitted)},
                  {Advice{strf("Ask for --devices {}.", offered)}}};
  if (known != nullptr) {
    finding = as(Severity::error, *known);
  } else if (hiding && fitted > offered) {
    finding = {"gpu.hidden-by-env",
               "CUDA_VISIBLE_DEVICES hides some of the GPUs",
               {strf("it is \"{}\", and the machine has {}", *hiding, fitted)},
               {ChangeVariable{ChangeVariable::How::unset, "CUDA_VISIBLE_DEVICES"}}};
  } else if (machine.system.in_container && fitted > offered) {
    finding = {"container.no-gpu-requested",
               "This container was given only some of the GPUs",
               {},
               {Advice{"Start it with --gpus all."}}};
  }
  finding.evidence.insert(finding.evidence.begin(), detail);
  if (const auto counts = gpu_counts(situation); counts.size() > 1) add_once(finding.evidence, describe_counts(counts));
  finding.subject = "nbody";
  return finding;
}

}  // namespace gpuready
