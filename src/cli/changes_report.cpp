#include "cli/changes_report.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/findings.hpp"
#include "cli/new_shell.hpp"
#include "cli/prepared.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

Outcome verify_result(const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                      const Survey& survey) try {
  const Plan& plan = survey.plan;
  const bool in_guest = plan.image || !plan.distribution.empty();
  std::optional<NewShell> shell;
  if (!in_guest) shell.emplace(survey.machine);
  return verify_command(knowledge, {.json = options.json,
                                    .verbose = options.verbose,
                                    .python = plan.image ? "" : plan.environment,
                                    .wsl = plan.distribution,
                                    .gpus = options.gpus,
                                    .driver = options.driver,
                                    .timeout = options.timeout,
                                    .goals = plan.rungs,
                                    .image = plan.image ? plan.image->name : "",
                                    .prepared = in_guest});
} catch (const Error& error) {
  // The changes are made by now, and have to be reported.
  return {options.json ? Json::object({{"schema", 1}, {"error", error.what()}}).str()
                       : printable(strf("It could not be verified: {}.", error.what())) + "\n",
          problem_found};
}

std::string again(const Options& options) {
  Strings arguments = options.arguments;
  std::erase_if(arguments, [](const std::string& word) { return has(Strings{"--dry-run", "-n", "--json"}, word); });
  return own_command_line(arguments);
}

Strings lines_to_enter(const Changes& changes) {
  const Plan& plan = changes.last.plan;
  const Machine& machine = changes.last.machine;
  const bool in_guest = !plan.distribution.empty();
  Strings next;
  if (in_guest) next = {"wsl -d " + powershell_quote(plan.distribution), strf("cd ~/{}", guest_project)};
  if (plan.image) {
    next.push_back(plan.image->client + " compose run --rm dev");
    return next;
  }
  const std::string parent = parent_path(plan.environment);
  const bool in_project =
      in_guest ? file_name(parent) == guest_project : FileSystem().same_file(parent, FileSystem().absolute("."));
  const std::string directory = in_project ? file_name(plan.environment) : plan.environment;
  const bool virtual_environment = !directory.empty() && (in_guest || (machine.python && machine.python->is_virtual()));
  const auto active = Environment::current().filled("VIRTUAL_ENV");
  const bool enters =
      virtual_environment && (in_guest || !active || !FileSystem().same_file(*active, plan.environment));
  const bool needs_variables =
      shell_is_behind() || any_of(changes.taken, [](const Step& step) { return step.does(Verb::change_variable); });
  if (enters && (in_guest || (!needs_variables && users_shell() == Shell::posix))) {
    next.push_back("source " + shell_quote(directory + "/bin/activate"));
  } else if (!in_guest && (enters || needs_variables)) {
    next.push_back(
        line_to_activate(enters && directory != project_environment() ? Strings{"--python", directory} : Strings()));
  }
  return next;
}

void show_state(Page& page, const Changes& changes) {
  for (const auto& failure : changes.failures) page.line({{"Failed: ", Tone::bad}, {failure + "."}});
  if (!changes.waiting.empty()) {
    page.line({{"Left for you:", Tone::strong}});
    show_steps(page, changes.last.machine, changes.waiting);
  }
  const std::size_t count = changes.taken.size();
  if (count > 0) {
    page.line({{strf("{} step{} done.", count, count == 1 ? " is" : "s are"),
                changes.state == "done" ? Tone::good : Tone::plain},
               {strf(" To revert this run: gpuready undo {}", leading_number(changes.run).value_or(0)), Tone::faint}});
  } else if (changes.state == "unchanged") {
    page.line({{"There is nothing to change.", Tone::good}});
  } else if (changes.run.empty()) {
    page.line({{"Nothing was changed."}});
  }
}

/// `works` is empty if nothing was verified.
Strings lines_to_type(const Options& options, const Changes& changes, bool arrived, std::optional<bool> works) {
  if (!arrived)
    return changes.state != "declined" && changes.last.plan.conflict.empty() ? Strings{again(options)} : Strings();
  Strings next = lines_to_enter(changes);
  if (options.dry_run || changes.last.plan.rungs.empty()) return next;
  const Plan& plan = changes.last.plan;
  Strings check{works ? "doctor" : "verify"};
  if (plan.image)
    check = works ? Strings{"container", "check", plan.image->name} : Strings{"verify", "--image", plan.image->name};
  if (!plan.distribution.empty()) append(check, {"--wsl", plan.distribution});
  // A distribution or a container has no gpuready, so this comes before the lines that enter one.
  if (works != true)
    next.insert(plan.image || !plan.distribution.empty() ? next.begin() : next.end(), own_command_line(check));
  if (next.empty()) next = {own_command_line({"verify", "nbody"})};
  return next;
}

}  // namespace

Outcome report_changes(const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                       const Changes& changes, bool sound) {
  const bool arrived = has(Strings{"done", "unchanged"}, changes.state) || (changes.state == "paused" && sound);
  const bool verifies = arrived && !options.dry_run && !changes.last.plan.rungs.empty();
  if (!options.json) say(options, [&](Page& page) { show_state(page, changes); });
  std::optional<Outcome> verified;
  if (verifies && !options.no_verify) verified = verify_result(knowledge, options, changes.last);
  const bool works = !verified || verified->status == fine;
  const Strings next = lines_to_type(options, changes, arrived, verified ? std::optional(works) : std::nullopt);
  const int status = (arrived && works) || changes.state == "planned" ? fine : problem_found;
  if (options.json) {
    return {plan_json(*knowledge, changes.first)
                .with({{"conflict", Json::unless_empty(obstacle_of(changes.last.plan))},
                       {"alternatives", Json::array(changes.first.plan.alternatives, alternative_json)},
                       {"state", changes.state},
                       {"run", Json::unless_empty(changes.run)},
                       {"taken", Json::array(changes.taken, step_json)},
                       {"waiting", Json::array(changes.waiting, step_json)},
                       {"failures", changes.failures},
                       {"remaining", findings_json({*knowledge, changes.last.machine}, changes.last.findings)},
                       {"verified", verified ? Json(works) : Json()},
                       {"verify", verified ? Json::parsed(verified->output) : Json()},
                       {"next", next}})
                .str(),
            status};
  }
  Page page(terminal_of(Stream::output));
  if (verifies && !verified) page.line({{"It is unverified: no work has run on a GPU.", Tone::warning}});
  if (!works && !changes.last.plan.image && changes.last.plan.distribution.empty())
    page.line({{"That check ran as in a new shell, with the variables that your start-up files set.", Tone::warning}});
  if (!next.empty())
    page.line({{arrived || changes.state == "planned" ? "Next, type:"
                                                      : "Once that is seen to, this checks it and goes on:"}});
  for (const auto& line : next) page.line({{"  " + line, Tone::strong}});
  return {(verified ? verified->output + "\n" : "") + page.str(), status};
}

}  // namespace gpuready
