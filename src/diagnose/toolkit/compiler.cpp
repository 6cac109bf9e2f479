#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

const CompilerClash* clash_with_gcc(const Knowledge& knowledge, const Toolkit& toolkit, const Version& gcc) {
  const auto& nvcc = toolkit.nvcc_version ? toolkit.nvcc_version : toolkit.version;
  return nvcc ? knowledge.cuda.compiler_clash(*nvcc, gcc) : nullptr;
}

Message title_of(const HostCompiler& compiler) {
  if (!compiler.version) return msg::of_unknown_version(family_of(compiler));
  return versioned(family_of(compiler), compiler.msvc ? compiler.version->first(2) : compiler.version);
}

Verdict compiler_missing(const Knowledge& /*knowledge*/, const Toolkit& /*toolkit*/, const HostCompiler& compiler) {
  if (compiler.path.empty())
    return make_finding("compiler.missing", msg::no_host_compiler(), msg::compiler_not_found(compiler.name));
  if (compiler.compiles_cxx != false) return std::nullopt;
  return make_finding("compiler.missing", msg::compiler_lacks_cxx(compiler.path),
                      msg::no_cc1plus(compiler.version.value_or(Version())));
}

Verdict compiler_unsupported(const Knowledge& knowledge, const Toolkit& toolkit, const HostCompiler& compiler) {
  if (!compiler.version) return std::nullopt;
  const CudaRelease* release = toolkit.version ? knowledge.cuda.release(*toolkit.version) : nullptr;
  const auto stated = compiler.clang ? toolkit.newest_clang : toolkit.newest_gcc;
  auto newest = stated;
  if (!stated && release != nullptr) newest = compiler.clang ? release->newest_clang : release->newest_gcc;
  const bool too_new = newest && compiler.version->major_part() > *newest;
  const Message calls = msg::nvcc_calls(compiler.path);
  // Skipping nvcc's version check does not help with a known clash.
  const auto* clash = compiler.clang ? nullptr : clash_with_gcc(knowledge, toolkit, *compiler.version);
  if (clash != nullptr && (!too_new || compiler.check_waived))
    return make_finding("compiler.unsupported",
                        msg::gcc_clashes({.gcc = *compiler.version, .nvcc = toolkit.version.value_or(Version())}),
                        calls, msg::gcc_clash_symptom(clash->symptom));
  if (!too_new) return std::nullopt;
  const char* family = family_of(compiler);
  return make_finding("compiler.unsupported", msg::compiler_too_new(title_of(compiler)), calls,
                      stated ? msg::header_accepts_up_to({.family = family, .newest = *newest})
                             : msg::release_accepts_up_to({.family = family, .newest = *newest}),
                      error_if(!compiler.check_waived));
}

}  // namespace

const char* family_of(const HostCompiler& compiler) {
  if (compiler.msvc) return "MSVC";
  return compiler.clang ? "Clang" : "GCC";
}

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
  if (toolkit.compiler->msvc) return msvc_findings(situation, toolkit, *toolkit.compiler);
  Verdict fault = first_of({compiler_missing, compiler_unsupported}, situation.knowledge, toolkit, *toolkit.compiler);
  if (!fault) return {};
  fault->remedies = {InstallCompiler{newest_gcc(situation.knowledge, toolkit)}};
  return {*fault};
}

LayerStatus compiler_line(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler) {
  const Message name = msg::layer_compiler();
  Message accepted;
  if (compiler.msvc) {
    Strings toolsets;
    for (const auto& one : accepted_toolsets(situation, toolkit))
      add_once(toolsets, one.toolset->version.first(2).str());
    accepted = only_if(!toolsets.empty(), msg::nvcc_accepts_installed(list_and(verbatim(toolsets))));
  } else if (const auto newest = compiler.clang ? toolkit.newest_clang : newest_gcc(situation.knowledge, toolkit)) {
    accepted = msg::nvcc_accepts_up_to(*newest);
  }
  if (!compiler.path.empty())
    return {Layer::compiler, name, compiler.version ? LineState::ok : LineState::unknown,
            list_of({title_of(compiler), verbatim(compiler.path), accepted})};
  if (!compiler.msvc) return {Layer::compiler, name, LineState::absent, msg::no_such_compiler(compiler.name)};
  const bool known = situation.machine.system.variables.has_value();
  const LineState without_toolset = known ? LineState::absent : LineState::unknown;
  return {Layer::compiler, name, accepted.empty() ? without_toolset : LineState::ok,
          list_of({known ? msg::no_cl_on_path() : msg::path_unknown(), accepted})};
}

}  // namespace gpuready
