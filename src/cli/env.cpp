// The prepared environment, and the command that prints it.
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "cli/common.hpp"
#include "cli/prepared.hpp"
#include "compile/toolchain.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "host/environment.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

/// What entering it changes.
VariableChanges studio_variables(const InstalledToolset& toolset) {
  static const Pattern plain(R"(^\w+$)");
  const ProcessResult entered = enter_studio(toolset, std::chrono::minutes(2));
  if (!entered.succeeded())
    write_to(Stream::error,
             printable("gpuready: " + toolset.studio->vcvarsall + " failed, so cl.exe is left out") + "\n");
  const Environment present = Environment::current();
  VariableChanges changes;
  for (const auto& line : entered.succeeded() ? lines(entered.output) : Strings()) {
    const std::string name(before(line, "="));
    const std::string value(after(line, "="));
    if (!plain.in(name) || name == "PROMPT" || present.get(name) == value) continue;
    if (lower(name) != "path") {
      changes.push_back({"set", name, value});
      continue;
    }
    const Strings had = words(present.get(name).value_or(""), ";");
    for (const auto& entry : reversed(words(value, ";"))) {
      if (!has(had, entry)) changes.push_back({"prepend", "PATH", entry});
    }
  }
  return changes;
}

/// So that a plain `nvcc` is one that suits the GPU, with a compiler that it accepts.
VariableChanges toolchain_variables(const Situation& situation) {
  const auto chain = choose_toolchain(situation);
  if (!chain || chain->toolkit->origin == "wheels") return {};
  const Toolkit& toolkit = *chain->toolkit;
  VariableChanges changes = chain->toolset ? studio_variables(*chain->toolset) : VariableChanges();
  if (!toolkit.on_path || &toolkit != situation.machine.selected_toolkit()) {
    for (const auto& directory : reversed(path_directories(parent_path(toolkit.nvcc), on_windows, toolkit.version)))
      changes.push_back({"prepend", "PATH", native_path(directory)});
    changes.push_back({"set", situation.machine.system.toolkit_variable(), native_path(toolkit.root)});
  }
  const std::string others = without_compiler(Environment::current().get("NVCC_PREPEND_FLAGS").value_or(""));
  if (!chain->gcc.empty())
    changes.push_back({"set", "NVCC_PREPEND_FLAGS", std::string(trim("-ccbin " + chain->gcc + " " + others))});
  return changes;
}

}  // namespace

VariableChanges prepared_variables(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  ProbeOptions wanted = probe_options(options);
  wanted.live = false;
  wanted.engines.reset();
  Machine machine = probe_prepared(knowledge, wanted);
  assumptions.apply(machine);
  VariableChanges changes = stored_variables();
  append(changes, toolchain_variables({*knowledge, machine}));
  if (const auto& python = machine.python;
      python && (python->is_virtual() || (python->kind == "conda" && !options.python.empty())))
    append(changes, activation_of(python->prefix, python->kind == "conda"));
  for (const auto& scope : scopes_of(machine)) append(changes, stored_variables(scope));
  return changes;
}

Outcome env_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const auto shell = options.shell.empty() ? users_shell() : shell_named(options.shell);
  if (!shell)
    throw Error(
        strf("\"{}\" is not a shell that gpuready knows. Give bash, zsh, fish, powershell or cmd", options.shell));
  const VariableChanges changes = prepared_variables(knowledge, options);
  std::string script;
  for (const auto& change : changes) script += line_for(*shell, change);
  if (changes.empty())
    write_to(Stream::error, "There is nothing to activate here. To make an environment: gpuready setup torch\n");
  const auto change_json = [](const VariableChange& change) {
    return Json::object({{"how", change.how}, {"name", change.name}, {"value", change.value}});
  };
  if (options.json)
    return {Json::object({{"schema", 1}, {"variables", Json::array(changes, change_json)}, {"script", script}}).str()};
  // Invoke-Expression refuses an empty text.
  return {script.empty() && *shell == Shell::powershell ? "\n" : script};
}

}  // namespace gpuready
