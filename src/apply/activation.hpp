#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

// Changes to variables, in each shell's words.
namespace gpuready {

class Ledger;

struct VariableChange {
  /// "set", "prepend", "drop", or "unset", which holds only while the variable has that value.
  std::string how;
  std::string name;
  std::string value;

  bool operator==(const VariableChange&) const = default;
};

using VariableChanges = std::vector<VariableChange>;

enum class Shell { posix, fish, powershell, cmd };

/// By its name or its program's path. Nothing if it is not known.
std::optional<Shell> shell_named(const std::string& name);
/// One line of that shell, with its end.
std::string line_for(Shell shell, const VariableChange& change);
/// The line that has a POSIX shell or fish read a file, if that is there.
std::string line_that_reads(Shell shell, const std::string& path);
/// Makes the changes in this process, for it and its children. False if it had them already.
bool take_on(const VariableChanges& changes);
/// What a Python environment's own activate script does.
VariableChanges activation_of(const std::string& prefix, bool conda);

/// Those that `setup` and `fix` have stored for this user, or with a `scope` for the environment in that directory.
VariableChanges stored_variables(const std::string& scope = "");
/// Whether a new shell of this user's gets those.
bool shell_reads_variables();
/// The directories that the stored changes leave on the whole account's LD_LIBRARY_PATH. Only earlier releases add any.
Strings account_library_directories();

/// Whether this is the kind of change that gpuready adds to an environment's activation.
bool is_set_by_activation(const VariableChange& change);
/// The script that `shell` reads when the environment is activated. Nothing if gpuready cannot add to one.
std::optional<std::string> activation_file(const std::string& prefix, Shell shell);
/// Whether the environment's activation should make this change, and does not.
bool activation_lacks(const std::string& prefix, const VariableChange& change);
/// Has activating the environment make these changes, and deactivating it take them back.
void add_to_activation(Ledger& ledger, const std::string& prefix, const VariableChanges& changes);

}  // namespace gpuready
