#include "commands/prepared.hpp"

#include "base/format.hpp"
#include "host/process/process.hpp"

namespace gpuready {
namespace {

/// Starts the shell with `flag`, has it run `script`, and returns its variables; nothing if it did not get that far.
std::optional<Environment> variables_of_shell(const Environment& environment, const std::string& program,
                                              const char* flag, const std::string& script) {
  const std::string mark = "gpuready-variables";
  const ProcessResult result =
      run_process(environment, {program, flag, "-c", strf("{}echo {}; /usr/bin/env -0", script, mark)},
                  {.time_limit = std::chrono::seconds(20)});
  // Before the mark comes what the profile prints, and after the last NUL what the shell prints as it ends.
  Strings entries = split(after(result.output, mark + "\n"), std::string(1, '\0'));
  if (entries.size() < 2) return std::nullopt;
  entries.pop_back();
  return Environment({}, environment.directory()).with(entries);
}

/// Runs the user's start-up files as a login and then a terminal window do, and activates the environments in
/// `prefixes`. Returns nothing if the user has no shell that can be asked.
std::optional<Environment> enter_real_shell(const Call& call, const Strings& prefixes) {
  const std::string program = call.environment.get("SHELL").value_or("");
  const auto shell = shell_named(program);
  if (on_windows || !shell || (shell != Shell::posix && shell != Shell::fish)) return std::nullopt;
  std::string script;
  for (const auto& prefix : prefixes) {
    if (const auto file = activation_file(prefix, *shell)) script += line_that_reads(*shell, *file) + "\n";
  }
  auto entered = variables_of_shell(call.environment, program, "-l", "");
  if (entered) entered = variables_of_shell(*entered, program, "-i", script);
  if (!entered) call.front.warn(msg::shell_did_not_start(program));
  return entered;
}

}  // namespace

Machine PreparedEnvironment::probe(const Call& call, const ProbeOptions& options) {
  const auto add = [&](const VariableChanges& changes) {
    const bool lacks = lacks_variables(environment, changes);
    environment = apply_variables(environment, changes);
    shell_is_behind = shell_is_behind || lacks;
    return lacks;
  };
  // A change that no new shell would get is still to be made.
  if (!options.planning || shell_reads_variables(environment)) add(stored_variables(environment));
  if (options.planning)
    environment = apply_variables(environment, machine_path_overrides(environment, stored_variables(environment)));
  Machine machine = gpuready::probe(environment, call.knowledge, options, call.front.activity);
  VariableChanges scoped;
  for (const auto& scope : options.wsl.empty() ? scopes_of(machine) : Strings()) {
    for (const auto& change : stored_variables(environment, scope)) {
      if (!options.planning || !activation_lacks(scope, change)) scoped.push_back(change);
    }
  }
  if (add(scoped)) machine = gpuready::probe(environment, call.knowledge, options, call.front.activity);
  return machine;
}

SharedSituation PreparedEnvironment::examine(const Call& call, const MachineArgs& args, const ProbeOptions& options) {
  const Assumptions assumptions = args.assumptions(call);
  Machine machine = probe(call, options);
  assumptions.apply(machine);
  return call.situation_of(std::move(machine));
}

Strings scopes_of(const Machine& machine) {
  Strings scopes;
  if (machine.workplace && !machine.workplace->conda_prefix.empty()) scopes.push_back(machine.workplace->conda_prefix);
  if (machine.python) add_once(scopes, machine.python->prefix);
  return scopes;
}

Environment new_shell_environment(const Call& call, const Machine& machine) {
  const Strings prefixes = scopes_of(machine);
  const auto entered = enter_real_shell(call, prefixes);
  Environment shell = entered ? *entered : apply_variables(call.environment, stored_variables(call.environment));
  if (machine.workplace && !machine.workplace->conda_prefix.empty())
    shell = apply_variables(shell, activation_of(machine.workplace->conda_prefix, EnvironmentKind::conda));
  // Where activating does not set an environment's variables, the user is told to type `gpuready env`.
  for (const auto& prefix : prefixes) {
    VariableChanges changes = stored_variables(shell, prefix);
    if (entered && activation_file(prefix, users_shell(shell))) std::erase_if(changes, is_set_by_activation);
    shell = apply_variables(shell, changes);
  }
  return shell;
}

Shell users_shell(const Environment& environment) {
  return on_windows ? Shell::powershell : shell_named(environment.get("SHELL").value_or("")).value_or(Shell::posix);
}

std::string line_to_activate(const Call& call, Strings arguments) {
  arguments.insert(arguments.begin(), "env");
  const std::string line = call.line_to_type(arguments);
  const Shell shell = users_shell(call.environment);
  if (shell == Shell::posix) return "eval \"$(" + line + ")\"";
  return line + (shell == Shell::fish ? " | source" : " | Out-String | Invoke-Expression");
}

}  // namespace gpuready
