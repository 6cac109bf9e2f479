#include "plan/step.hpp"

#include "base/encoding.hpp"
#include "base/format.hpp"

namespace gpuready {
namespace {

bool prepends(const Step& step) { return step.change && step.change->arguments.at(0) == "prepend"; }

std::string for_powershell(const Step& step) {
  if (step.does(Verb::change_variable)) {
    const std::string variable = "$env:" + std::string(before(step.command.at(1), "="));
    if (step.command.at(0) == "unset") return variable + " = $null";
    const std::string value(after(step.command.at(1), "="));
    return strf(
        "{} = {}", variable,
        prepends(step) ? powershell_quote(value + ";", false) + " + " + variable : powershell_quote(value, false));
  }
  Strings quoted;
  for (const auto& word : step.command) quoted.push_back(powershell_quote(word));
  // A quoted name alone would only be printed.
  return (quoted.at(0).starts_with('\'') ? "& " : "") + join(quoted, " ");
}

}  // namespace

std::string_view name_of(Step::Kind kind) {
  switch (kind) {
    case Step::Kind::command:
      return "command";
    case Step::Kind::download:
      return "download";
    case Step::Kind::edit:
      return "edit";
    case Step::Kind::manual:
      return "manual";
  }
  return {};
}

Step automatic(std::string summary, Verb verb, Strings arguments) {
  Change change{verb, std::move(arguments)};
  return {.summary = std::move(summary),
          .kind = change.kind(),
          .command = change.command(),
          .admin = change.needs_administrator(),
          .change = change};
}

Step manual(std::string instruction) { return {std::move(instruction)}; }

Step advice(std::string text) { return {.summary = std::move(text), .advisory = true}; }

Step as_user(std::string summary, Strings command) {
  return {std::move(summary), Step::Kind::command, std::move(command)};
}

Step as_admin(std::string summary, Strings command) {
  return {std::move(summary), Step::Kind::command, std::move(command), true};
}

Step reboot() { return {"Save your work, and restart", Step::Kind::command, {"reboot"}, true, true}; }

Step log_in_again() { return manual("Log out and in again."); }

Step in_windows(Step step) {
  step.where = Step::Where::windows;
  return step;
}

Step sized(Step step, std::uint64_t bytes) {
  step.size = bytes;
  return step;
}

Steps as_part(Steps steps, const std::string& part) {
  for (auto& step : steps) step.part = part;
  return steps;
}

std::string to_type(const Step& step, bool administrator) {
  if (step.command.empty()) return step.summary;
  if (step.where == Step::Where::windows) return for_powershell(step);
  if (step.does(Verb::change_variable) && step.command.at(0) == "export") {
    const auto name = before(step.command.at(1), "=");
    // A colon after an empty value would add the current directory to the path.
    return strf("export {}={}{}", name, shell_quote(after(step.command.at(1), "=")),
                prepends(step) ? strf("\"${{{0}:+:${0}}}\"", name) : "");
  }
  Strings quoted;
  if (step.admin && !administrator) quoted.emplace_back("sudo");
  for (const auto& word : step.command) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

}  // namespace gpuready
