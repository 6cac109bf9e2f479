#include <algorithm>

#include "base/format.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

const CompilerClash* clash_with_gcc(const Knowledge& knowledge, const Toolkit& toolkit, const Version& gcc) {
  const auto& nvcc = toolkit.nvcc_version ? toolkit.nvcc_version : toolkit.version;
  return nvcc ? knowledge.cuda.compiler_clash(*nvcc, gcc) : nullptr;
}

}  // namespace

std::optional<int> newest_gcc(const Knowledge& knowledge, const Toolkit& toolkit) {
  const CudaRelease* release = toolkit.version ? knowledge.cuda.release(*toolkit.version) : nullptr;
  auto newest = toolkit.newest_gcc || release == nullptr ? toolkit.newest_gcc : release->newest_gcc;
  for (int major = std::min(newest.value_or(0), 99);
       major > 0 && clash_with_gcc(knowledge, toolkit, {major}) != nullptr;)
    newest = --major;
  return newest;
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
  const std::vector<Remedy> remedies{remedy::InstallCompiler{newest_gcc(situation.knowledge, toolkit)}};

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
  if (!compiler.version) return {};
  const auto stated = compiler.clang ? toolkit.newest_clang : toolkit.newest_gcc;
  const auto newest =
      stated || release == nullptr ? stated : (compiler.clang ? release->newest_clang : release->newest_gcc);
  const bool too_new = newest && compiler.version->major_part() > *newest;
  const auto* clash = compiler.clang ? nullptr : clash_with_gcc(situation.knowledge, toolkit, *compiler.version);
  // Skipping nvcc's version check does not help with these.
  if (clash != nullptr && (!too_new || compiler.check_waived)) {
    return {
        {"compiler.unsupported",
         strf("GCC {} does not work with nvcc {}", compiler.version->str(), toolkit.version.value_or(Version()).str()),
         {strf("nvcc calls {}", compiler.path), "with this pair, code that includes " + clash->symptom},
         remedies}};
  }
  if (!too_new) return {};
  const char* family = compiler.clang ? "Clang" : "GCC";
  return {{"compiler.unsupported",
           strf("{} {} is too new for this nvcc", family, compiler.version->str()),
           {strf("nvcc calls {}", compiler.path),
            strf("{} accepts {} up to {}", stated ? "its host_config.h" : "this release", family, *newest)},
           remedies,
           compiler.check_waived ? Severity::warning : Severity::error}};
}

}  // namespace gpuready
