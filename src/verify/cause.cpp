#include <array>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/explain.hpp"
#include "transcript/scanner.hpp"
#include "verify/verify.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using Fault = Check::Fault;

/// gpuready's own kernels are known to be sound, so what would be a program's fault elsewhere is the GPU's here.
std::optional<Finding> from_own_kernels(const Check& check, const std::string& where) {
  const Advice hardware{"If it comes back, undo any overclocking, and check the GPU's power, cooling and seat."};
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
  const Findings facts = diagnose(situation, {goal}).findings;
  const auto* known = first_where(facts, [&](const Finding& one) { return can_cause(one, check); });
  if (auto finding = check.output.empty() ? std::nullopt : from_messages(situation, check, goal)) return *finding;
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

}  // namespace gpuready
