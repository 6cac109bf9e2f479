#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/python/steps.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

using How = remedy::ChangeVariable::How;

/// `typed` is the whole value that a person would give it.
Step variable_step(const Situation& situation, const std::string& summary, Strings arguments,
                   const std::optional<std::string>& typed) {
  const std::string name = arguments.at(1);
  const bool scoped = !arguments.at(2).empty();
  Step step = automatic(summary + (scoped ? ", in that environment" : ""), Verb::change_variable, std::move(arguments));
  step.command = typed ? Strings{"export", name + "=" + *typed} : Strings{"unset", name};
  return situation.machine.python_is_for_windows() ? in_windows(step) : step;
}

std::string spelled(const Situation& situation, const std::string& path) {
  return situation.machine.python_is_for_windows() ? to_windows_path(path) : path;
}

Step drop_entry(const Situation& situation, const std::string& name, const std::string& directory) {
  const auto& real = situation.machine.system.real_library_directories;
  Strings arguments{"drop", name, ""};
  Strings kept;
  for (const auto& entry : words(situation.machine.system.variable(name).value_or(""), ":;")) {
    const bool leads_there = normal_path(entry) == directory || (real.contains(entry) && real.at(entry) == directory);
    leads_there ? add_once(arguments, entry) : kept.push_back(entry);
  }
  if (arguments.size() == 3) return manual(strf("Take the entry that leads to {} out of {}.", directory, name));
  return variable_step(situation, strf("Take {} out of {}", directory, name), arguments,
                       kept.empty() ? std::nullopt : std::optional(join(kept, ":")));
}

/// A toolkit's directory would shadow the wheels of another framework in that environment, so theirs go ahead of it.
Steps prepend_directory(const Situation& situation, const remedy::ChangeVariable& change) {
  Steps steps{put_first(situation, change.name, {change.value}, change.scope)};
  if (change.scope.empty() || situation.machine.python_is_for_windows() || contains(change.value, "/site-packages/"))
    return steps;
  const auto* with_wheels = first_where(situation.machine.python->frameworks,
                                        [](const Framework& one) { return one.has_own_cudnn && one.cuda; });
  if (with_wheels != nullptr)
    steps.push_back(put_first(
        situation, change.name,
        wheel_directories(situation, with_wheels->package.directory, with_wheels->cuda->major_part()), change.scope));
  return steps;
}

}  // namespace

Steps steps_for(const Situation& situation, const remedy::ChangeVariable& change) {
  switch (change.how) {
    case How::set:
      return {set_variable(situation, change.name, change.value)};
    case How::prepend:
      return prepend_directory(situation, change);
    case How::drop_entry:
      return {drop_entry(situation, change.name, change.value)};
    case How::unset:
      break;
  }
  // Only while it has the faulty value: a scheduler or the user may give it a sound one later.
  const std::string faulty = situation.machine.system.variable(change.name).value_or("");
  return {variable_step(situation, "Unset " + change.name, {"unset", change.name, "", faulty}, std::nullopt)};
}

Steps steps_for(const Situation& situation, const remedy::UnshareLibraries& wanted) {
  Strings arguments{"drop", "LD_LIBRARY_PATH", ""};
  append(arguments, wanted.directories);
  Steps steps;
  for (const auto& directory : wanted.directories) {
    if (!contains(directory, "/site-packages/")) steps.push_back(put_first(situation, "LD_RUN_PATH", {directory}));
    if (file_name(parent_path(directory)).starts_with("cudnn-")) {
      const Toolkit* toolkit = situation.machine.selected_toolkit();
      if (toolkit != nullptr) steps.push_back(link_cudnn_to_toolkit(toolkit->root, directory));
    }
  }
  steps.push_back(
      automatic(strf("Take {} out of the account's LD_LIBRARY_PATH. Programs that relied on that must be built again",
                     join_and(wanted.directories)),
                Verb::change_variable, arguments));
  return steps;
}

Step set_variable(const Situation& situation, const std::string& name, const std::string& value,
                  const std::string& scope) {
  const std::string text = spelled(situation, value);
  return variable_step(situation, strf("Set {} to {}", name, text), {"set", name, scope, text}, text);
}

Step put_first(const Situation& situation, const std::string& name, const Strings& directories,
               const std::string& scope) {
  // On the account's LD_LIBRARY_PATH, these libraries would replace those of every framework and program. The linker
  // writes LD_RUN_PATH into the programs that it makes, which affects no others.
  if (name == "LD_LIBRARY_PATH" && scope.empty()) return put_first(situation, "LD_RUN_PATH", directories);
  Strings entries;
  for (const auto& directory : directories) entries.push_back(spelled(situation, directory));
  Strings arguments{"prepend", name, scope};
  append(arguments, entries);
  return variable_step(
      situation,
      strf("Put {} first on {}",
           entries.size() > 2 ? strf("the folders {}/nvidia/*/lib", before(entries.front(), "/nvidia/"))
                              : join_and(entries),
           name),
      arguments, join(entries, situation.machine.python_is_for_windows() ? ";" : ":"));
}

}  // namespace gpuready
