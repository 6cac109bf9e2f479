// Help, the manual and completion. All are read from the table of commands.
#pragma once

#include "cli/commands.hpp"
#include "msg/cli.hpp"

namespace gpuready {

Strings offer_commands(const Cursor& cursor);
inline Strings offer_completions(const Cursor& /*cursor*/) { return words("bash zsh fish powershell"); }

struct HelpArgs {
  FIELDS;
  enum class Format { man, markdown };

  std::string FIELD(command, Option{"command", msg::option_help_command()}, tag::Offer{offer_commands});
  std::optional<Format> FIELD(format, Option{"--format NAME", msg::option_help_format()}, tag::Choices{"man markdown"},
                              tag::Excludes{"command"});
};

/// Returns the list of commands, one command's help, or the manual.
std::string help_text(const Console& console, const HelpArgs& args);

struct CompletionArgs {
  FIELDS;
  std::string FIELD(shell, Option{"shell", msg::option_completion_shell()}, tag::Required{},
                    tag::Offer{offer_completions});
};

std::string completion_script(const Console& console, const CompletionArgs& args);
/// The files of completion/, compiled in.
std::map<std::string, std::string> embedded_completions();

/// The shells' scripts start gpuready with this, the word at the cursor after "=", and then the words before it.
inline constexpr std::string_view complete_argument = "__complete";
/// Returns what may stand at the cursor, a line each. Nothing where a file's name is meant.
std::string completions(const Cursor& cursor);

}  // namespace gpuready
