#include "apply/activation.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/changes_report.hpp"
#include "cli/restart_gpus.hpp"
#include "diagnose/diagnose.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "plan/driver/steps.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

/// A framework that was taken out, to be put in again, leaves no fault to be found.
Findings cut_short(const Situation& situation, const Strings& unfinished) {
  const auto& python = situation.machine.python;
  const bool half_installed = python && FileSystem().exists(installing_mark(python->prefix));
  Findings findings;
  for (const auto& part : unfinished) {
    const FrameworkInfo* info = situation.knowledge.frameworks.find(part);
    if (info != nullptr && (half_installed || situation.machine.framework(part) == nullptr))
      findings.push_back({"framework.missing",
                          "An earlier run did not finish installing " + info->name,
                          {"its journal says so"},
                          {remedy::InstallFramework{part}},
                          Severity::error,
                          part});
  }
  return findings;
}

Survey look_for_faults(const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                       const Strings& unfinished) {
  Strings causes;
  Strings typed;
  for (const auto& word : options.goals) (contains(word, ".") ? causes : typed).push_back(word);
  for (const auto& id : causes) {
    if (knowledge->causes().find(id) == nullptr)
      throw Error(strf("\"{}\" is not a cause. gpuready explain --list shows them", id));
  }
  const Strings goals = parse_goals(*knowledge, typed);
  bool described_only = false;
  Survey result{examine(knowledge, options, has(goals, "docker"), described_only)};
  const Situation situation(*knowledge, result.machine);
  result.findings = cut_short(situation, unfinished);
  const Findings resumed = result.findings;
  Findings found = diagnose(situation, goals).findings;
  // A Windows with no distribution hears of WSL's faults only if it asks, and naming one is asking.
  if (goals.empty() && !causes.empty() && !any_of(found, [&](const Finding& one) { return has(causes, one.id); }))
    found = diagnose(situation, {"wsl"}).findings;
  for (auto& finding : found) {
    const bool asked = options.goals.empty() ? finding.severity != Severity::note
                                             : has(causes, finding.id) || (!goals.empty() && is_error(finding));
    const bool covered = any_of(resumed, [&](const Finding& other) { return other.subject == finding.subject; });
    if (asked && !covered && !(described_only && finding.id == "driver.missing"))
      result.findings.push_back(std::move(finding));
  }
  const bool shadowing_is_asked =
      options.goals.empty() || has(causes, "library.shadowed") ||
      any_of(result.findings, [](const Finding& one) { return one.id == "library.shadowed"; });
  if (const Strings directories = account_library_directories();
      !directories.empty() && shadowing_is_asked && options.wsl.empty()) {
    result.findings.push_back({"library.shadowed",
                               "An earlier gpuready has put CUDA libraries on the whole account's LD_LIBRARY_PATH",
                               {strf("every program loads those in {} in place of its own", join_and(directories))},
                               {remedy::UnshareLibraries{directories}},
                               Severity::warning,
                               "system"});
  }
  result.plan = plan_fix(situation, result.findings, origins_of(options), causes);
  if (!options.wsl.empty() && result.machine.wsl) result.plan.distribution = result.machine.wsl->distribution;
  return result;
}

/// What the steps have touched.
Strings rungs_for(const Knowledge& knowledge, const Findings& findings) {
  Strings rungs{"driver"};
  for (const auto& finding : findings) {
    const std::string rung = finding.subject == "compiler" ? "toolkit" : finding.subject;
    if (rung == "toolkit" || rung == "cudnn" || knowledge.frameworks.find(rung) != nullptr) add_once(rungs, rung);
  }
  return rungs;
}

}  // namespace

Outcome fix_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  if (options.restart_gpus) return report_changes(knowledge, options, restart_gpus(knowledge, options), false);
  Options now = options;
  const auto look = [&](const Strings& unfinished) {
    Survey result = look_for_faults(knowledge, now, unfinished);
    // What could not be mended in place has moved to a new environment, which is the one to judge once it is there.
    const std::string& directory = result.plan.environment;
    if (!directory.empty() && options.wsl.empty() && now.python != directory &&
        FileSystem().exists(FileSystem().absolute(directory + "/pyvenv.cfg")) &&
        !FileSystem().exists(unfinished_mark(FileSystem().absolute(directory)))) {
      now.python = directory;
      Survey moved = look_for_faults(knowledge, now, unfinished);
      if (!moved.machine.python->frameworks.empty())
        result = std::move(moved);
      else
        now.python = options.python;
    }
    return result;
  };
  Strings purpose{"fix"};
  append(purpose, options.goals);
  Changes changes = make_changes(*knowledge, options, join(purpose, " "), true, look);
  if (!changes.taken.empty()) changes.last.plan.rungs = rungs_for(*knowledge, changes.first.findings);
  if (!now.python.empty() && changes.last.machine.python)
    changes.last.plan.environment = changes.last.machine.python->prefix;

  return report_changes(knowledge, options, changes,
                        !changes.restart_is_due() && !any_of(changes.last.findings, is_error));
}

}  // namespace gpuready
