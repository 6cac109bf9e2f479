#include "compile/toolchain.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/system.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

std::optional<Toolchain> with_compiler(const Situation& situation, const Toolkit& toolkit) {
  Toolchain chain{&toolkit};
  if (own_compiler_suits(situation, toolkit)) return chain;
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty()) chain.toolset = accepted.back();
  for (const auto& [major, path] : situation.machine.other_compilers) {
    if (major <= newest_gcc(situation.knowledge, toolkit).value_or(major)) chain.gcc = path;
  }
  return chain.toolset || !chain.gcc.empty() ? std::optional(chain) : std::nullopt;
}

}  // namespace

std::string Toolchain::str() const {
  const HostCompiler own = toolkit->compiler.value_or(HostCompiler());
  const std::string family = own.msvc ? "MSVC" : own.clang ? "Clang" : "GCC";
  const auto version = toolset ? toolset->toolset->version : own.version;
  Strings names;
  for (const auto& target : targets) names.push_back(target.sm());
  return strf("CUDA {} with {}{}", toolkit->version.value_or(Version()).str(),
              !gcc.empty() ? file_name(gcc)
              : version    ? family + " " + version->first(2).str()
                           : family,
              names.empty() ? "" : ", for " + join_and(names));
}

Strings Toolchain::command(const Strings& arguments) const {
  Strings words{native_path(toolkit->nvcc)};
  if (!gcc.empty()) append(words, {"-ccbin", gcc});
  // Cubins, since a driver older than the toolkit cannot read its PTX.
  for (const auto& target : targets) append(words, {"-gencode", strf("arch=compute_{0},code=sm_{0}", target.number)});
  // NVIDIA's wheels keep their libraries where nvcc does not look.
  if (toolkit->origin == "wheels" && !on_windows) words.push_back("-L" + toolkit->root + "/lib");
  append(words, arguments);
  return words;
}

std::optional<Toolchain> choose_toolchain(const Situation& situation) {
  const Machine& machine = situation.machine;
  std::optional<Toolchain> best;
  if (!machine.toolkits) return best;
  const auto rank = [&](const Toolkit* toolkit) {
    return std::pair(toolkit == machine.selected_toolkit(), toolkit->version);
  };
  for (const auto& toolkit : *machine.toolkits) {
    auto chain = toolkit_suits(situation, toolkit) ? with_compiler(situation, toolkit) : std::nullopt;
    if (chain && (!best || rank(&toolkit) > rank(best->toolkit))) best = std::move(chain);
  }
  if (!best) return best;
  for (const auto& gpu : situation.gpus) {
    if (gpu.capability) add_once(best->targets, *gpu.capability);
  }
  std::sort(best->targets.begin(), best->targets.end());
  return best;
}

std::string without_compiler(const std::string& flags) {
  static const Pattern compiler_flag(R"((?:^|\s)(?:-ccbin|--compiler-bindir)[ =]+(?:"[^"]*"|\S+))");
  return std::string(trim(compiler_flag.replace(flags, [](const Match&) { return ""; })));
}

ProcessResult enter_studio(const InstalledToolset& toolset, std::chrono::milliseconds limit) {
  // The batch file can only set variables, so they are printed afterwards, in UTF-16.
  Strings command{to_windows_path(system32_directory() + "/cmd.exe"), "/u", "/d", "/c"};
  append(command, vcvars_call(toolset));
  append(command, {">nul", "&&", "set"});
  ProcessResult entered = run_process(command, limit);
  if (!entered.succeeded()) return entered;
  Strings variables = lines(decode_text(entered.output));
  std::erase_if(variables, [](const std::string& line) { return !contains(line, "=") || line.starts_with('='); });
  entered.output = join(variables, "\n");
  return entered;
}

ProcessResult run_nvcc(const Toolchain& toolchain, const Strings& arguments, const std::string& scratch,
                       std::chrono::milliseconds limit) {
  Strings variables;
  if (toolchain.toolset) {
    ProcessResult entered = enter_studio(*toolchain.toolset, limit);
    if (!entered.succeeded()) return entered;
    variables = lines(entered.output);
  }
  // A compiler that the user's variables name has been found unfit.

  for (const std::string name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const auto flags = toolchain.gcc.empty() ? std::nullopt : Environment::current().get(name))
      variables.push_back(name + "=" + without_compiler(*flags));
  }
  for (const auto& name : on_windows ? Strings{"TEMP", "TMP"} : Strings{"TMPDIR"})
    variables.push_back(name + "=" + native_path(scratch));
  return run_process(toolchain.command(arguments), limit, variables);
}

}  // namespace gpuready
