#pragma once

#include "commands/prepared.hpp"

namespace gpuready {

inline Strings offer_shells(const Cursor& /*cursor*/) { return words("bash zsh fish powershell cmd"); }

struct EnvArgs {
  FIELDS;
  std::string FIELD(shell, Option{"shell,--shell", msg::option_env_shell()}, tag::Offer{offer_shells});
  std::string FIELD(python, python_option(), tag::MayBeEmpty{});
  MachineArgs FIELD(machine);
  ViewArgs FIELD(view);
};

struct EnvResult {
  Shell shell = Shell::posix;
  VariableChanges changes;
  /// The lines that make the changes in that shell.
  std::string script;
};

EnvResult run_env(const Call& call, const EnvArgs& args);

/// Returns the environment with all that `gpuready env` sets.
Environment activated_environment(const Call& call, PreparedEnvironment prepared, const MachineChoice& choice);

}  // namespace gpuready
