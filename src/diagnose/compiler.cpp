#include "base/format.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit_fit.hpp"

namespace gpuready {

std::optional<int> newest_gcc(const Knowledge& knowledge, const Toolkit& toolkit) {
  const CudaRelease* release = toolkit.version ? knowledge.cuda.release(*toolkit.version) : nullptr;
  return toolkit.newest_gcc || release == nullptr ? toolkit.newest_gcc : release->newest_gcc;
}

bool own_compiler_suits(const Situation& situation, const Toolkit& toolkit) {
  return toolkit.compiler && !toolkit.compiler->path.empty() &&
         cause_among(compiler_findings(situation, toolkit)) == nullptr;
}

Findings compiler_findings(const Situation& situation, const Toolkit& toolkit) {
  if (!toolkit.compiler) return {};
  const HostCompiler& compiler = *toolkit.compiler;
  if (compiler.msvc) return msvc_findings(situation, toolkit, compiler);
  const CudaRelease* release = toolkit.version ? situation.knowledge.cuda.release(*toolkit.version) : nullptr;
  const auto listed_clang = release == nullptr ? std::nullopt : std::optional(release->newest_clang);
  const auto gcc = newest_gcc(situation.knowledge, toolkit);
  const std::vector<Remedy> remedies{remedy::InstallCompiler{gcc}};

  if (compiler.path.empty()) {
    return {{"compiler.missing",
             "nvcc finds no host compiler",
             {strf("it calls {}, and there is no such program", compiler.name)},
             remedies}};
  }
  if (compiler.compiles_cxx == false) {
    return {{"compiler.missing",
             strf("{} cannot compile C++, which nvcc needs", compiler.path),
             {strf("GCC {} has cc1, but no cc1plus", compiler.version.value_or(Version()).str())},
             remedies}};
  }
  const auto stated = compiler.clang ? toolkit.newest_clang : toolkit.newest_gcc;
  const auto newest = stated ? stated : compiler.clang ? listed_clang : gcc;
  if (!newest || !compiler.version || compiler.version->major_part() <= *newest) return {};
  const char* family = compiler.clang ? "Clang" : "GCC";
  return {{"compiler.unsupported",
           strf("{} {} is too new for this nvcc", family, compiler.version->str()),
           {strf("nvcc calls {}", compiler.path),
            strf("{} accepts {} up to {}", stated ? "its host_config.h" : "this release", family, *newest)},
           remedies,
           compiler.check_waived ? Severity::warning : Severity::error}};
}

}  // namespace gpuready
