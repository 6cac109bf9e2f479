#include "cli/new_shell.hpp"

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/prepared.hpp"
#include "host/environment.hpp"
#include "host/process/process.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

/// `entries` are NAME=value.
void replace_variables(const Strings& entries) {
  const Strings present = environment_entries();
  for (const auto& entry : present) {
    if (!has(entries, entry)) unset_variable(std::string(before(entry, "=")));
  }
  for (const auto& entry : entries) {
    if (!has(present, entry)) set_variable(std::string(before(entry, "=")), std::string(after(entry, "=")));
  }
}

/// Starts the shell with `flag`, has it run `script`, and takes on its variables. False if it did not get that far.
bool take_from_shell(const std::string& program, const char* flag, const std::string& script) {
  const std::string mark = "gpuready-variables";
  const ProcessResult result =
      run_process({program, flag, "-c", strf("{}echo {}; /usr/bin/env -0", script, mark)}, std::chrono::seconds(20));
  // Before the mark comes what the profile prints, and after the last NUL what the shell prints as it ends.
  Strings entries = split(after(result.output, mark + "\n"), std::string(1, '\0'));
  if (entries.size() < 2) return false;
  entries.pop_back();
  replace_variables(entries);
  return true;
}

/// Runs the user's start-up files as a login and then a terminal window do, and activates the environments. False if
/// the user has no shell that can be asked.
bool enter_real_shell(const Strings& environments) {
  const std::string program = Environment::current().get("SHELL").value_or("");
  const auto shell = shell_named(program);
  if (on_windows || (shell != Shell::posix && shell != Shell::fish)) return false;
  std::string script;
  for (const auto& prefix : environments) {
    if (const auto file = activation_file(prefix, *shell)) script += line_that_reads(*shell, *file) + "\n";
  }
  if (take_from_shell(program, "-l", "") && take_from_shell(program, "-i", script)) return true;
  write_to(
      Stream::error,
      printable(strf("gpuready: {} did not get through its start-up files, so the check leaves them out", program)) +
          "\n");
  return false;
}

}  // namespace

NewShell::NewShell(const Machine& machine) : earlier_(environment_entries()) {
  replace_variables(starting_variables());
  const Strings environments = scopes_of(machine);
  const bool entered = enter_real_shell(environments);
  if (!entered) take_on(stored_variables());
  if (machine.workplace && !machine.workplace->conda_prefix.empty())
    take_on(activation_of(machine.workplace->conda_prefix, true));
  // Where activating does not set an environment's variables, the user is told to type `gpuready env`.
  for (const auto& prefix : environments) {
    VariableChanges changes = stored_variables(prefix);
    if (entered && activation_file(prefix, users_shell())) std::erase_if(changes, is_set_by_activation);
    take_on(changes);
  }
}

NewShell::~NewShell() { replace_variables(earlier_); }

}  // namespace gpuready
