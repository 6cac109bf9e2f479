#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/doctor_report.hpp"
#include "cli/input.hpp"
#include "cli/prepared.hpp"
#include "diagnose/explain.hpp"
#include "plan/plan.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

std::string origin_line(const Transcript& told, const Options& options, Terminal terminal) {
  Page page(terminal);
  if (!options.wsl.empty() && told.machine.wsl)
    page.line(
        {{"Inside " + told.machine.wsl->distribution + ". Type the commands there, unless they say \"in Windows\".",
          Tone::faint}});
  if (told.taken)
    page.line({{"From a snapshot of " + *told.taken + ". In its paths, user and host stand for the real names.",
                Tone::faint}});
  return page.str();
}

/// Where `fix` could take a step against the cause.
std::string offer_to_fix(const Situation& situation, const Diagnosis& diagnosis, const Options& options,
                         Terminal terminal) {
  const Finding* cause = diagnosis.cause();
  if (cause == nullptr || !options.from.empty() || !options.root.empty() ||
      !any_of(plan_steps(situation, cause->remedies), [](const Step& step) { return step.change.has_value(); }))
    return "";
  Strings arguments{"fix"};
  append(arguments, options.goals);
  for (const auto& gpu : options.gpus) append(arguments, {"--gpu", gpu});
  for (const auto& [name, value] :
       {std::pair("--driver", options.driver.value_or("")), {"--python", options.python}, {"--wsl", options.wsl}}) {
    if (!value.empty()) append(arguments, {name, value});
  }
  Page page(terminal);
  page.line({{"To have it mended, after one question: "}, {own_command_line(arguments), Tone::strong}});
  return "\n" + page.str();
}

}  // namespace

Outcome doctor_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Strings goals = parse_goals(*knowledge, options.goals);
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  const Outputs outputs = reserve_output(options);
  Transcript told = options.from.empty() ? Transcript{probe(knowledge, probe_options(options, has(goals, "docker")))}
                                         : read_machine(*knowledge, options.from);
  assumptions.apply(told.machine);

  const Situation situation(*knowledge, told.machine);
  // A paste's error messages are facts too, and must not end in "No problem found".
  const Diagnosis diagnosis = told.symptoms.empty()
                                  ? diagnose(situation, goals)
                                  : conclude(situation, explain(situation, told.symptoms, true, goals).findings, goals);
  const Terminal terminal = writes_file(options) ? Terminal() : terminal_of(Stream::output);
  std::string text = options.json ? doctor_json(situation, diagnosis)
                     : options.format == "prometheus"
                         ? doctor_metrics(situation, diagnosis)
                         : origin_line(told, options, terminal) +
                               doctor_text(situation, diagnosis, terminal, options.verbose) +
                               offer_to_fix(situation, diagnosis, options, terminal);
  return {deliver(outputs, options, std::move(text)), diagnosis.cause() == nullptr ? fine : problem_found};
}

}  // namespace gpuready
