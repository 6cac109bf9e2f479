// Visual Studio as nvcc's host compiler.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

Finding unsupported(const Situation& situation, const Toolkit& toolkit, const MsvcToolset& toolset, Message evidence) {
  const auto range = msvc_range(situation.knowledge, toolkit);
  const bool too_old = range && msvc_number(toolset.version) < range->oldest;
  const bool doubtful = range && range->unconfirmed && (too_old || msvc_number(toolset.version) > range->newest);
  const int year = situation.knowledge.windows.toolset(toolset.version).year;
  const Message name = msg::toolset_title({.toolset = toolset.version.first(2), .year = year});
  const Version cuda = toolkit.version.value_or(Version());
  return make_finding("compiler.unsupported",
                      too_old ? msg::toolset_too_old({.cuda = cuda, .toolset = name})
                              : msg::toolset_too_new({.cuda = cuda, .toolset = name}),
                      msvc_refusal(situation.knowledge, toolkit, toolset).value_or(Message()), std::move(evidence),
                      InstallCompiler{}, error_if(!doubtful && !(toolkit.compiler && toolkit.compiler->check_waived)));
}

Verdict on_path(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler) {
  const MsvcToolset toolset{compiler.version.value_or(Version()), compiler.oldest_cuda};
  if (compiler.version && msvc_refusal(situation.knowledge, toolkit, toolset))
    return unsupported(situation, toolkit, toolset, msg::nvcc_calls(compiler.path));
  if (!compiler.makes_32_bit_code || toolkit.version < Version{12}) return std::nullopt;
  return make_finding("compiler.unsupported", msg::cl_is_32_bit(), msg::nvcc_calls(compiler.path), InstallCompiler{});
}

Findings off_path(const Situation& situation, const Toolkit& toolkit) {
  const auto installed = installed_toolsets(situation.machine);
  if (installed.empty())
    return {make_finding("compiler.missing", msg::no_host_compiler(), msg::no_visual_studio(), InstallCompiler{})};
  Findings findings;
  const bool none_works = accepted_toolsets(situation, toolkit).empty();
  if (none_works) add(findings, unsupported(situation, toolkit, *installed.back().toolset, msg::no_other_toolset()));
  const Remedy fix = none_works ? Remedy(Advice{msg::use_native_prompt()}) : InstallCompiler{};
  if (situation.machine.system.variables)
    add(findings, Severity::warning,
        make_finding("compiler.missing", msg::cl_not_on_path(), msg::nvcc_needs_prompt(), fix));
  return findings;
}

}  // namespace

std::optional<MsvcRange> msvc_range(const Knowledge& knowledge, const Toolkit& toolkit) {
  if (toolkit.newest_msvc) return MsvcRange{toolkit.oldest_msvc.value_or(0), *toolkit.newest_msvc};
  return toolkit.version ? knowledge.windows.msvc_for(*toolkit.version) : std::nullopt;
}

std::optional<Message> msvc_refusal(const Knowledge& knowledge, const Toolkit& toolkit, const MsvcToolset& toolset) {
  const int number = msvc_number(toolset.version);
  if (const auto range = msvc_range(knowledge, toolkit); range && (number < range->oldest || number > range->newest))
    return toolkit.newest_msvc
               ? msg::header_accepts_msvc({.newest = range->newest, .oldest = range->oldest, .own = number})
               : msg::release_accepts_msvc({.newest = range->newest, .oldest = range->oldest, .own = number});
  const auto floor = toolset.oldest_cuda ? toolset.oldest_cuda : knowledge.windows.toolset(toolset.version).oldest_cuda;
  if (!floor || !toolkit.version || *toolkit.version >= *floor) return std::nullopt;
  return msg::stl_needs_cuda(*floor);
}

std::vector<InstalledToolset> installed_toolsets(const Machine& machine) {
  std::vector<InstalledToolset> toolsets;
  if (!machine.windows || !machine.windows->visual_studios) return toolsets;
  for (const auto& studio : *machine.windows->visual_studios) {
    for (const auto& toolset : studio.toolsets) toolsets.push_back({&studio, &toolset});
  }
  std::stable_sort(toolsets.begin(), toolsets.end(),
                   [](const auto& a, const auto& b) { return a.toolset->version < b.toolset->version; });
  return toolsets;
}

std::vector<InstalledToolset> accepted_toolsets(const Situation& situation, const Toolkit& toolkit) {
  auto toolsets = installed_toolsets(situation.machine);
  std::erase_if(toolsets, [&](const InstalledToolset& one) {
    return msvc_refusal(situation.knowledge, toolkit, *one.toolset).has_value();
  });
  return toolsets;
}

const VisualStudio* studio_without_integration(const Situation& situation, const Toolkit& toolkit) {
  const VisualStudio* lacking = nullptr;
  if (toolkit.origin != Toolkit::Origin::nvidia || !toolkit.version) return nullptr;
  for (const auto& accepted : accepted_toolsets(situation, toolkit)) {
    if (has(accepted.studio->integrations, *toolkit.version)) return nullptr;
    if (!accepted.studio->customizations.empty()) lacking = accepted.studio;
  }
  return lacking;
}

Findings msvc_findings(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler) {
  const auto& windows = situation.machine.windows;
  Findings findings;
  if (!compiler.path.empty()) add(findings, on_path(situation, toolkit, compiler));
  if (compiler.path.empty() && windows && windows->visual_studios) findings = off_path(situation, toolkit);
  if (const VisualStudio* studio = studio_without_integration(situation, toolkit)) {
    const std::string cuda = "CUDA " + toolkit.version.value_or(Version()).str();
    add(findings, make_finding("compiler.vs-integration-missing",
                               msg::studio_lacks_build_files({.cuda = cuda, .studio = studio->name}),
                               msg::no_props_file({.cuda = cuda, .directory = studio->customizations}),
                               msg::only_msbuild_fails(), WindowsAction::copy_msbuild_files, Severity::warning));
  }
  return findings;
}

}  // namespace gpuready
