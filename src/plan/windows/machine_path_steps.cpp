// Windows puts the machine's PATH before the user's, so a directory that is first on the user's may still lose.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "msg/plan.hpp"
#include "plan/subjects.hpp"

namespace gpuready {
namespace {

/// Returns the values that `step` gives a variable for the whole account, if it changes one of `names` in that way.
Strings account_values(const Step& step, VariableChange::How how, const Strings& names) {
  const auto* variable = step.get<change::ChangeVariable>();
  const bool matches = variable != nullptr && variable->how == how && has(names, variable->name);
  return matches && variable->scope.empty() ? variable->values : Strings();
}

/// Returns the file for which `directory` is put on PATH; empty if it is neither a toolkit's nvcc nor cuDNN.
std::string file_wanted_from(const std::string& directory, const Steps& steps) {
  static const Pattern cudnn(R"(cudnn[-/]v?(\d+))");
  const std::string plain = lower(from_windows_path(directory));
  if (const auto match = cudnn.first(plain)) return strf("cudnn64_{}.dll", match->groups[0]);
  const auto selects_it = [&](const Step& step) {
    return any_of(account_values(step, VariableChange::How::set, {"CUDA_PATH", "CUDA_HOME"}),
                  [&](const std::string& root) { return is_within(plain, lower(from_windows_path(root))); });
  };
  return any_of(steps, selects_it) ? "nvcc.exe" : "";
}

Step override_machine_path(const std::string& rival, const Strings& directories) {
  const Change reorder = change::PutFirstOnMachinePath{directories};
  if (!reorder.fault())
    return automatic(msg::put_first_on_machine_path({.directories = list_and(verbatim(directories)), .rival = rival}),
                     reorder);
  return manual(msg::edit_machine_path({.directory = directories.front(), .rival = rival}));
}

}  // namespace

Steps machine_path_steps(const Machine& machine, const Steps& steps) {
  Steps added;
  if (!machine.system.windows || !machine.windows) return added;
  for (const auto& file : machine.windows->cuda_on_machine_path) {
    Strings directories;
    Part part;
    for (const auto& step : steps) {
      Strings own = account_values(step, VariableChange::How::prepend, {"PATH"});
      std::erase_if(
          own, [&](const auto& directory) { return file_wanted_from(directory, steps) != lower(file_name(file)); });
      directories.insert(directories.begin(), own.begin(), own.end());
      if (!own.empty()) part = step.part;
    }
    const auto holds_it = [&](const auto& directory) {
      return lower(from_windows_path(directory)) == lower(parent_path(file));
    };
    if (directories.empty() || any_of(directories, holds_it)) continue;
    added.push_back(in_windows(override_machine_path(to_windows_path(file), directories)));
    added.back().part = part;
  }
  return added;
}

}  // namespace gpuready
