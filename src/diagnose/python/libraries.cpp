// The libraries that a framework loads.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

bool is_system_runtime(const LoadedLibrary& library) {
  return any_of(library.missing_versions, [](const LoadedLibrary::Gap& gap) {
    return matches_any({"GLIBC_*", "GLIBCXX_*", "CXXABI_*", "GCC_*"}, gap.what);
  });
}

std::string first_gap(const LoadedLibrary& library) {
  const auto& gap =
      library.missing_versions.empty() ? library.missing_symbols.front() : library.missing_versions.back();
  return strf("{} lacks {}, which {} needs", library.path.value_or(""), gap.what, file_name(gap.wanted_by));
}

/// Python leaves PATH out of its own search, so another way must lead to a copy.
Remedy lead_to(const Situation& situation, const Framework& framework, const FrameworkLibrary& library) {
  const std::string& copy = library.other_copy;
  if (!library.ignores_path) return find_libraries_in(situation, parent_path(copy), &framework);
  if (framework.id == "cupy" && !contains(copy, "/site-packages/"))
    return ChangeVariable{ChangeVariable::How::set, "CUDA_PATH", copy.substr(0, copy.rfind("/bin/"))};
  return Advice{strf("Before the import, call os.add_dll_directory with {}.", to_windows_path(parent_path(copy)))};
}

std::vector<Remedy> supply(const Situation& situation, const Framework& framework, const FrameworkLibrary& library) {
  const std::string& name = library.library.name;
  if (situation.knowledge.windows.is_runtime_library(name)) return {WindowsAction::install_cxx_runtime};
  // Its builds for Windows hold all their DLLs.
  if (framework.id == "torch" && situation.machine.python_is_for_windows()) return {InstallFramework{framework.id}};
  const auto then_find_it = [&](Remedy install) {
    std::vector<Remedy> remedies{std::move(install)};
    if (library.library.absent() && !library.wheel_directory.empty() && !framework.package.from_conda) {
      remedies.push_back(find_libraries_in(situation, library.wheel_directory, &framework));
    }
    return remedies;
  };
  if (situation.knowledge.cuda.is_cudnn(name) && library.other_copy.empty())
    return then_find_it(InstallCudnn{framework.id});
  if (library.library.absent() && !library.other_copy.empty()) return {lead_to(situation, framework, library)};
  const bool own_file =
      is_within(library.library.path.value_or(name), join_path(framework.package.directory, framework.id));
  if (own_file || framework.package.from_conda) return {InstallFramework{framework.id}};
  if (!library.wheel.empty()) return then_find_it(InstallWheels{{library.wheel}});
  if (situation.knowledge.cuda.library(name) != nullptr && framework.cuda)
    return {InstallToolkit{framework.cuda->major_part()}};
  return {Advice{strf("Install the system package that provides {}.", name)}};
}

Verdict system_too_old(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (!is_system_runtime(library)) return std::nullopt;
  Finding finding{"library.system-too-old",
                  strf("{} is too old for {}", library.name, title_of(situation, framework)),
                  {first_gap(library)}};
  const std::string path = library.path.value_or("");
  const auto& python = situation.machine.python;
  if (library.found_by == FoundBy::library_path) {
    finding.remedies = stop_loading(path, library.found_by);
  } else if (python && python->kind == "conda" && is_within(path, python->prefix)) {
    finding.remedies = {
        Advice{"Update the environment's own copy: conda install --override-channels -c conda-forge libstdcxx-ng"}};
  } else {
    finding.remedies = {InstallFramework{framework.id}};
  }
  return finding;
}

Verdict shadowed(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (!library.path || !entry.other_copy_is_own || entry.other_copy.empty()) return std::nullopt;
  Finding finding{
      "library.shadowed",
      strf("{} loads another {} instead of its own", title_of(situation, framework), library.name),
      {strf("{} is loaded {}", *library.path, through(library.found_by)), "its own copy is " + entry.other_copy}};
  const bool put_first = library.found_by == FoundBy::library_path || library.found_by == FoundBy::preload;
  // gpuready has put a directory of its own there for another framework, which still needs it.
  const auto& workplace = situation.machine.workplace;
  const bool is_needed = workplace && !workplace->store.empty() && is_within(*library.path, workplace->store) &&
                         library.found_by == FoundBy::library_path;
  finding.remedies = put_first && !is_needed
                         ? stop_loading(*library.path, library.found_by)
                         : std::vector<Remedy>{find_libraries_in(situation, parent_path(entry.other_copy), &framework)};
  if (!library.damage.empty()) {
    finding.evidence.push_back(library.damage);
  } else if (library.incomplete()) {
    finding.evidence.push_back(first_gap(library));
  } else if (entry.version && entry.wanted && !entry.version->reaches(*entry.wanted)) {
    finding.evidence.push_back(strf("the one loaded is {}, and it asks for {}", entry.version->str(), entry.wheel));
  } else if (entry.from_older_cuda) {
    finding.evidence.emplace_back("the one loaded comes from an older CUDA release than the framework");
  } else {
    finding.evidence.emplace_back("it has every symbol that is known to be needed");
    finding.severity = put_first ? Severity::warning : Severity::note;
  }
  return finding;
}

Verdict unloadable(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (library.loads()) return std::nullopt;
  const CudaTable& cuda = situation.knowledge.cuda;
  const bool foreign_dll =
      lower(library.name).ends_with(".dll") && cuda.library(library.name) == nullptr && !is_absolute(library.name);
  Finding finding{cuda.is_cudnn(library.name) ? "cudnn.missing"
                  : foreign_dll               ? "windows.dll-missing"
                                              : "library.missing",
                  strf("{} cannot load {}", title_of(situation, framework), file_name(library.name)),
                  {},
                  supply(situation, framework, entry)};
  if (library.path) {
    finding.evidence = {library.damage.empty() ? first_gap(library) : strf("{}: {}", *library.path, library.damage)};
    if (library.damage.empty()) finding.id = "framework.packages-mismatch";
    return finding;
  }
  finding.evidence = {
      is_absolute(library.name)   ? strf("{} is gone, though {} lists it", library.name, library.needed_by)
      : !entry.other_copy.empty() ? entry.other_copy + " exists, but is not on its search path"
                                  : strf("the loader finds no {} for {}", library.name, file_name(library.needed_by))};
  // With LD_LIBRARY_PATH unknown, it may lead to a toolkit's copy, or to a library that is no part of CUDA.
  const bool cuda_or_own = cuda.library(library.name) != nullptr || is_absolute(library.name) || entry.ignores_path;
  if (entry.ignores_path && !entry.other_copy.empty())
    finding.evidence.emplace_back("from 3.8 on, Python does not search PATH for it");
  const bool may_be_found = !situation.machine.system.variables && (!entry.other_copy.empty() || !cuda_or_own);
  if (entry.optional || may_be_found) finding.severity = Severity::warning;
  if (entry.optional) finding.evidence.emplace_back("only some features need it");
  return finding;
}

Verdict runtime_too_old(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const Version& needed = situation.knowledge.windows.mutex_toolset;
  if (!entry.version || !entry.needed_by_toolset || *entry.version >= needed || *entry.needed_by_toolset < needed)
    return std::nullopt;
  const std::string path = entry.library.path.value_or("");
  return Finding{
      "windows.dll-missing",
      strf("The Visual C++ runtime is older than {}, which can crash its import", title_of(situation, framework)),
      {strf("{} is {}, and the framework was built with {}", path, entry.version->first(2).str(),
            entry.needed_by_toolset->str())},
      entry.library.found_by == FoundBy::system_directory ? std::vector<Remedy>{WindowsAction::install_cxx_runtime}
                                                          : stop_loading(path, entry.library.found_by),
      Severity::warning};
}

/// Several libraries usually fail for one reason, so findings of one kind become one.
void fold_into(Findings& findings, Finding finding) {
  auto* same = first_where(
      findings, [&](const Finding& held) { return held.id == finding.id && held.severity == finding.severity; });
  if (same == nullptr) return findings.push_back(std::move(finding));
  if (!same->summary.ends_with(", and others")) same->summary += ", and others";
  for (const auto& line : finding.evidence) add_once(same->evidence, line);
  append(same->remedies, std::move(finding.remedies));
}

}  // namespace

Remedy find_libraries_in(const Situation& situation, const std::string& directory, const Framework* framework) {
  const auto& python = situation.machine.python;
  // Windows has no RPATH, so a toolkit's and cuDNN's directories belong on the account's PATH. A wheel's never do.
  const bool for_all =
      situation.machine.python_is_for_windows() ? !contains(directory, "/site-packages/") : framework == nullptr;
  return ChangeVariable{ChangeVariable::How::prepend, situation.library_path(), directory,
                        for_all || !python ? "" : python->prefix};
}

Findings library_findings(const Situation& situation, const Framework& framework) {
  Findings findings;
  for (const auto& library : framework.libraries) {
    if (auto finding = first_of({system_too_old, shadowed, unloadable, runtime_too_old}, situation, framework, library))
      fold_into(findings, std::move(*finding));
  }
  if (framework.cudnn) add(findings, judge_cudnn(situation, *framework.cudnn, &framework));
  const std::string name = title_of(situation, framework);
  if (!framework.needs_call.empty()) {
    findings.push_back({"library.missing",
                        strf("{} finds its CUDA libraries only if the program asks it to", name),
                        {"they are installed as wheels, which the loader does not search"},
                        {Advice{strf("Call {} before creating a session.", framework.needs_call)}},
                        Severity::warning});
  }
  if (!framework.missing_jit_files.empty() && framework.cuda) {
    const int major = framework.cuda->major_part();
    findings.push_back(
        {"library.missing",
         strf("{} may be unable to compile kernels at run time", name),
         {strf("XLA needs {}, and none is in the places where it looks", join_and(framework.missing_jit_files))},
         {InstallWheels{{CudaLibrary{.wheel = "nvidia-cuda-nvcc"}.wheel_for(major)}}},
         Severity::warning});
  }
  return findings;
}

}  // namespace gpuready
