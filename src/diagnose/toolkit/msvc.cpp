// Visual Studio as nvcc's host compiler.
#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

using namespace remedy;

std::string title_of(const Knowledge& knowledge, const Version& toolset) {
  return strf("Visual Studio {} (toolset {})", knowledge.windows.toolset(toolset).year, toolset.first(2).str());
}

Finding unsupported(const Situation& situation, const Toolkit& toolkit, const MsvcToolset& toolset, Strings evidence) {
  const auto range = msvc_range(situation.knowledge, toolkit);
  const bool too_old = range && msvc_number(toolset.version) < range->oldest;
  const bool doubtful = range && range->unconfirmed && (too_old || msvc_number(toolset.version) > range->newest);
  evidence.insert(evidence.begin(), msvc_refusal(situation.knowledge, toolkit, toolset));
  return {"compiler.unsupported",
          strf("{} is too {} for CUDA {}", title_of(situation.knowledge, toolset.version), too_old ? "old" : "new",
               toolkit.version.value_or(Version()).str()),
          std::move(evidence),
          {InstallCompiler{}},
          doubtful || (toolkit.compiler && toolkit.compiler->check_waived) ? Severity::warning : Severity::error};
}

Verdict on_path(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler) {
  const MsvcToolset toolset{compiler.version.value_or(Version()), compiler.oldest_cuda};
  if (compiler.version && !msvc_refusal(situation.knowledge, toolkit, toolset).empty())
    return unsupported(situation, toolkit, toolset, {"nvcc calls " + compiler.path});
  if (!compiler.makes_32_bit_code || toolkit.version < Version{12}) return std::nullopt;
  return Finding{"compiler.unsupported",
                 "The cl.exe on PATH makes 32-bit code, which CUDA 12 and later cannot use",
                 {"nvcc calls " + compiler.path},
                 {InstallCompiler{}}};
}

Findings off_path(const Situation& situation, const Toolkit& toolkit) {
  const auto installed = installed_toolsets(situation.machine);
  if (installed.empty())
    return {{"compiler.missing",
             "nvcc finds no host compiler",
             {"it calls cl.exe, and no Visual Studio with C++ is installed"},
             {InstallCompiler{}}}};
  Findings findings;
  const bool none_suits = accepted_toolsets(situation, toolkit).empty();
  if (none_suits)
    findings.push_back(
        unsupported(situation, toolkit, *installed.back().toolset, {"no other installed toolset suits it either"}));
  if (!situation.machine.system.variables) return findings;
  findings.push_back({"compiler.missing",
                      "cl.exe is not on PATH",
                      {"nvcc then works only in Visual Studio, or in one of its command prompts"},
                      {none_suits ? Remedy(Advice{"Once a toolset suits, work in its x64 Native Tools Command Prompt."})
                                  : InstallCompiler{}},
                      Severity::warning});
  return findings;
}

}  // namespace

std::optional<MsvcRange> msvc_range(const Knowledge& knowledge, const Toolkit& toolkit) {
  if (toolkit.newest_msvc) return MsvcRange{toolkit.oldest_msvc.value_or(0), *toolkit.newest_msvc};
  return toolkit.version ? knowledge.windows.msvc_for(*toolkit.version) : std::nullopt;
}

std::string msvc_refusal(const Knowledge& knowledge, const Toolkit& toolkit, const MsvcToolset& toolset) {
  const int number = msvc_number(toolset.version);
  if (const auto range = msvc_range(knowledge, toolkit); range && (number < range->oldest || number > range->newest)) {
    return strf("{} accepts _MSC_VER {} to {}, and this toolset's is {}",
                toolkit.newest_msvc ? "its host_config.h" : "this release", range->oldest, range->newest, number);
  }
  const auto floor = toolset.oldest_cuda ? toolset.oldest_cuda : knowledge.windows.toolset(toolset.version).oldest_cuda;
  if (!floor || !toolkit.version || *toolkit.version >= *floor) return "";
  return strf("its standard library needs CUDA {} or later (error STL1002)", floor->str());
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
    return !msvc_refusal(situation.knowledge, toolkit, *one.toolset).empty();
  });
  return toolsets;
}

const VisualStudio* studio_without_integration(const Situation& situation, const Toolkit& toolkit) {
  const VisualStudio* lacking = nullptr;
  if (toolkit.origin != "NVIDIA" || !toolkit.version) return nullptr;
  for (const auto& accepted : accepted_toolsets(situation, toolkit)) {
    if (has(accepted.studio->integrations, *toolkit.version)) return nullptr;
    if (!accepted.studio->customizations.empty()) lacking = accepted.studio;
  }
  return lacking;
}

Findings msvc_findings(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler) {
  const auto& windows = situation.machine.windows;
  Findings findings;
  if (!compiler.path.empty()) {
    add(findings, on_path(situation, toolkit, compiler));
  } else if (windows && windows->visual_studios) {
    findings = off_path(situation, toolkit);
  }
  if (const VisualStudio* studio = studio_without_integration(situation, toolkit)) {
    const std::string cuda = "CUDA " + toolkit.version.value_or(Version()).str();
    findings.push_back({"compiler.vs-integration-missing",
                        strf("{} lacks the build files of {}", studio->name, cuda),
                        {strf("{} has no \"{}.props\"", studio->customizations, cuda),
                         "nvcc itself works; Visual Studio's projects and CMake's generator for them do not"},
                        {WindowsAction::copy_msbuild_files},
                        Severity::warning});
  }
  return findings;
}

}  // namespace gpuready
