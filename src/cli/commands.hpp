#pragma once

#include "cli/console.hpp"

namespace gpuready {

/// What is left to do once a command has ended.
struct Reply {
  /// For standard output.
  std::string text;
  /// An ExitStatus, or that of the user's own command.
  int status = fine;
};

struct Command {
  std::string name;
  Message purpose;
  /// The lines that end its help.
  Messages notes;
  /// They are bound to an arguments struct that `run` owns.
  Parameters parameters;
  /// Runs the command with the arguments that were parsed from `line`.
  std::function<Reply(Console&, const Strings& line)> run;
};

using Commands = std::vector<Command>;

/// Returns every command, with no argument set yet. The first is the default.
Commands all_commands();
/// Returns null if there is no such command.
const Command* find_command(const Commands& commands, std::string_view name);

}  // namespace gpuready
