#include "cli/prepared.hpp"

#include "apply/machine_path.hpp"
#include "apply/tools.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "plan/step.hpp"

namespace gpuready {
namespace {

bool behind =
    false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): a fact about the process's own variables

}  // namespace

const Strings& starting_variables() {
  static const Strings entries = environment_entries();
  return entries;
}

Strings scopes_of(const Machine& machine) {
  Strings scopes;
  if (machine.workplace && !machine.workplace->conda_prefix.empty()) scopes.push_back(machine.workplace->conda_prefix);
  if (machine.python) add_once(scopes, machine.python->prefix);
  return scopes;
}

Machine probe_prepared(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options) {
  starting_variables();
  // A change that no new shell would get is still to be made.
  if (!options.planning || shell_reads_variables()) behind = take_on(stored_variables()) || behind;
  if (options.planning) take_on(machine_path_overrides(stored_variables()));
  Machine machine = probe(knowledge, options);
  VariableChanges scoped;
  for (const auto& scope : options.wsl.empty() ? scopes_of(machine) : Strings()) {
    for (const auto& change : stored_variables(scope)) {
      if (!options.planning || !activation_lacks(scope, change)) scoped.push_back(change);
    }
  }
  if (!take_on(scoped)) return machine;
  behind = true;
  return probe(knowledge, options);
}

bool shell_is_behind() { return behind; }

Shell users_shell() {
  return on_windows ? Shell::powershell
                    : shell_named(Environment::current().get("SHELL").value_or("")).value_or(Shell::posix);
}

std::string own_command_line(const Strings& arguments) {
  const FileSystem files;
  const std::string own = files.real_path(own_program()).value_or(own_program());
  const auto on_path = find_tool("gpuready");
  Step step = as_user("", {on_path && files.same_file(*on_path, own) ? "gpuready"
                           : on_windows                              ? to_windows_path(own)
                                                                     : own});
  append(step.command, arguments);
  return to_type(on_windows ? in_windows(step) : step, false);
}

std::string line_to_activate(Strings arguments) {
  arguments.insert(arguments.begin(), "env");
  const std::string line = own_command_line(arguments);
  return users_shell() == Shell::posix  ? "eval \"$(" + line + ")\""
         : users_shell() == Shell::fish ? line + " | source"
                                        : line + " | Out-String | Invoke-Expression";
}

}  // namespace gpuready
