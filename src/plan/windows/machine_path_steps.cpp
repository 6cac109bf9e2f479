// Windows puts the machine's PATH before the user's, so a directory that is first on the user's may still lose.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

/// The values that `step` gives a variable for the whole account, if it changes one of `names` in that way.
Strings account_values(const Step& step, const char* how, const Strings& names) {
  if (!step.does(Verb::change_variable)) return {};
  const Strings& arguments = step.change->arguments;
  if (arguments[0] != how || !has(names, arguments[1]) || !arguments[2].empty()) return {};
  return {arguments.begin() + 3, arguments.end()};
}

/// The file for whose sake `directory` is put on PATH; empty if it is neither a toolkit's nvcc nor cuDNN.
std::string file_wanted_from(const std::string& directory, const Steps& steps) {
  static const Pattern cudnn(R"(cudnn[-/]v?(\d+))");
  const std::string plain = lower(from_windows_path(directory));
  if (const auto match = cudnn.first(plain)) return strf("cudnn64_{}.dll", match->groups[0]);
  const auto selects_it = [&](const Step& step) {
    return any_of(account_values(step, "set", {"CUDA_PATH", "CUDA_HOME"}),
                  [&](const std::string& root) { return is_within(plain, lower(from_windows_path(root))); });
  };
  return any_of(steps, selects_it) ? "nvcc.exe" : "";
}

Step outrank(const std::string& rival, const Strings& directories) {
  const std::string reason = strf("Windows reads the machine's PATH before yours, and would find {}", rival);
  Change change{Verb::put_first_on_machine_path, directories};
  if (change.fault().empty())
    return automatic(strf("Put {} first on the machine's PATH, for every user. {}", join_and(directories), reason),
                     change.verb, std::move(change.arguments));
  return manual(
      strf("{}. Run SystemPropertiesAdvanced.exe, and under Environment Variables take that folder out of the "
           "system's Path. Until then, only gpuready env and gpuready run use {}.",
           reason, directories.front()));
}

}  // namespace

Steps machine_path_steps(const Machine& machine, const Steps& steps) {
  Steps added;
  if (!machine.system.windows || !machine.windows) return added;
  for (const auto& file : machine.windows->cuda_on_machine_path) {
    Strings directories;
    std::string part;
    for (const auto& step : steps) {
      Strings own = account_values(step, "prepend", {"PATH"});
      std::erase_if(
          own, [&](const auto& directory) { return file_wanted_from(directory, steps) != lower(file_name(file)); });
      directories.insert(directories.begin(), own.begin(), own.end());
      if (!own.empty()) part = step.part;
    }
    const auto holds_it = [&](const auto& directory) {
      return lower(from_windows_path(directory)) == lower(parent_path(file));
    };
    if (directories.empty() || any_of(directories, holds_it)) continue;
    added.push_back(in_windows(outrank(to_windows_path(file), directories)));
    added.back().part = part;
  }
  return added;
}

}  // namespace gpuready
