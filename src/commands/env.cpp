#include "commands/env.hpp"

#include "base/path.hpp"
#include "base/pattern.hpp"
#include "compile/nvcc.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

using How = VariableChange::How;

/// Returns what entering that Visual Studio changes.
VariableChanges studio_variables(const Call& call, const Environment& present, const InstalledToolset& toolset) {
  static const Pattern plain(R"(^\w+$)");
  const ProcessResult entered = enter_studio(present, toolset, std::chrono::minutes(2));
  if (!entered.succeeded()) {
    call.front.warn(msg::vcvarsall_failed(toolset.studio->vcvarsall));
    return {};
  }
  VariableChanges changes;
  for (const auto& line : lines(entered.output)) {
    const std::string name(before(line, "="));
    const std::string value(after(line, "="));
    if (!plain.in(name) || name == "PROMPT" || present.get(name) == value) continue;
    if (lower(name) != "path") {
      changes.push_back({How::set, name, value});
      continue;
    }
    const Strings had = words(present.get(name).value_or(""), ";");
    for (const auto& entry : reversed(words(value, ";"))) {
      if (!has(had, entry)) changes.push_back({How::prepend, "PATH", entry});
    }
  }
  return changes;
}

/// Returns what makes a plain `nvcc` one that suits the GPU, with a compiler that it accepts.
VariableChanges toolchain_variables(const Call& call, const Environment& present, const Situation& situation) {
  const auto chain = choose_toolchain(situation);
  if (!chain || chain->toolkit->origin == Toolkit::Origin::wheels) return {};
  const Toolkit& toolkit = *chain->toolkit;
  VariableChanges changes = chain->toolset ? studio_variables(call, present, *chain->toolset) : VariableChanges();
  if (!toolkit.on_path || &toolkit != situation.machine.selected_toolkit()) {
    for (const auto& directory : reversed(path_directories(parent_path(toolkit.nvcc), on_windows, toolkit.version)))
      changes.push_back({How::prepend, "PATH", native_path(directory)});
    changes.push_back({How::set, situation.machine.system.toolkit_variable(), native_path(toolkit.root)});
  }
  const std::string others = without_compiler(present.get("NVCC_PREPEND_FLAGS").value_or(""));
  if (!chain->gcc.empty())
    changes.push_back({How::set, "NVCC_PREPEND_FLAGS", std::string(trim("-ccbin " + chain->gcc + " " + others))});
  return changes;
}

VariableChanges variables_to_set(const Call& call, PreparedEnvironment& prepared, const MachineChoice& choice) {
  ProbeOptions wanted = choice.probe_options(std::nullopt);
  wanted.live = false;
  const SharedSituation situation = prepared.examine(call, choice.args, wanted);
  VariableChanges changes = stored_variables(prepared.environment);
  append(changes, toolchain_variables(call, prepared.environment, *situation));
  if (const auto& python = situation->machine.python) {
    const bool conda = python->kind == Python::Kind::conda;
    if (python->is_virtual() || (conda && !choice.python.empty()))
      append(changes, activation_of(python->prefix, conda ? EnvironmentKind::conda : EnvironmentKind::venv));
  }
  for (const auto& scope : scopes_of(situation->machine))
    append(changes, stored_variables(prepared.environment, scope));
  return changes;
}

}  // namespace

Environment activated_environment(const Call& call, PreparedEnvironment prepared, const MachineChoice& choice) {
  const VariableChanges changes = variables_to_set(call, prepared, choice);
  return apply_variables(prepared.environment, changes);
}

EnvResult run_env(const Call& call, const EnvArgs& args) {
  const auto shell = args.shell.empty() ? users_shell(call.environment) : shell_named(args.shell);
  if (!shell) throw Error(msg::unknown_shell(args.shell));
  PreparedEnvironment prepared{call.environment};
  EnvResult result{*shell, variables_to_set(call, prepared, {args.machine, args.python})};
  for (const auto& change : result.changes) result.script += line_for(*shell, change);
  if (result.changes.empty()) call.front.log(msg::nothing_to_activate(call.knowledge->frameworks.all().front().id));
  return result;
}

}  // namespace gpuready
