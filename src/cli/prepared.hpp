#pragma once

#include "apply/activation.hpp"
#include "cli/commands.hpp"
#include "probe/probe.hpp"

// The variables that setup and fix have stored, which an open shell does not have yet.
namespace gpuready {

/// This process's variables, as NAME=value, from before probe_prepared() changed any.
const Strings& starting_variables();
/// The directories whose stored variables apply: the active conda environment, and the machine's Python environment.
Strings scopes_of(const Machine& machine);
/// The machine as a shell would find it after `gpuready env`. This process keeps the stored variables.
Machine probe_prepared(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options);
/// Whether that has ever given this process a variable that the user's shell lacks.
bool shell_is_behind();

/// All that `gpuready env` sets.
VariableChanges prepared_variables(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);

/// The one that the user types into, as far as can be told.
Shell users_shell();
/// A line for that shell. It starts gpuready by its path if its name would not.
std::string own_command_line(const Strings& arguments);
/// The line that has that shell take on what `gpuready env ARGUMENTS` prints.
std::string line_to_activate(Strings arguments);

}  // namespace gpuready
