#include "toolchain/installed.hpp"

#include "base/list.hpp"
#include "base/path.hpp"
#include "msg/toolchain.hpp"
#include "toolchain/choice.hpp"

namespace gpuready {
namespace {

std::optional<Toolchain> with_compiler(const Situation& situation, const Toolkit& toolkit) {
  Toolchain chain{&toolkit};
  if (own_compiler_suits(situation, toolkit)) return chain;
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty()) chain.toolset = accepted.back();
  if (const auto* other = other_gcc(situation.machine, newest_gcc(situation.knowledge, toolkit)))
    chain.gcc = other->second;
  return chain.toolset || !chain.gcc.empty() ? std::optional(chain) : std::nullopt;
}

}  // namespace

std::string Toolchain::compiler() const {
  if (!gcc.empty()) return file_name(gcc);
  const HostCompiler own = toolkit->compiler.value_or(HostCompiler());
  const auto version = toolset ? toolset->toolset->version : own.version;
  const std::string number = version ? " " + version->first(2).str() : "";
  return family_of(own) + number;
}

Message Toolchain::describe() const {
  const Version cuda = toolkit->version.value_or(Version());
  Messages names;
  for (const auto& target : targets) names.push_back(verbatim(target.sm()));
  if (names.empty()) return msg::toolchain({.compiler = compiler(), .cuda = cuda});
  return msg::toolchain_for_targets({.compiler = compiler(), .cuda = cuda, .targets = list_and(names)});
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
  if (best) best->targets = situation.capabilities();
  return best;
}

Strings vcvars_call(const InstalledToolset& chosen) {
  const Version& version = chosen.toolset->version;
  // Without "call", cmd would take the quotes off a path that has brackets.
  Strings words{"call", to_windows_path(chosen.studio->vcvarsall), version < Version{14, 10} ? "x86_amd64" : "x64"};
  if (chosen.studio->toolsets.size() > 1) words.push_back("-vcvars_ver=" + version.first(2).str());
  return words;
}

}  // namespace gpuready
