// The libraries that a framework loads.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

Message first_gap(const LoadedLibrary& library) {
  const auto& gap =
      library.missing_versions.empty() ? library.missing_symbols.front() : library.missing_versions.back();
  return msg::library_lacks({.path = library.path.value_or(""), .user = file_name(gap.wanted_by), .what = gap.what});
}

/// Python leaves PATH out of its own search, so it must be told of a copy in another way.
Remedy use_other_copy(const Situation& situation, const Framework& framework, const FrameworkLibrary& library) {
  const std::string& copy = library.other_copy;
  if (!library.ignores_path) return find_libraries_in(situation, parent_path(copy), &framework);
  const std::string& variable = situation.info(framework).toolkit_variable;
  if (!variable.empty() && !contains(copy, "/site-packages/"))
    return ChangeVariable{ChangeVariable::How::set, variable, copy.substr(0, copy.rfind("/bin/"))};
  return Advice{msg::add_dll_directory(to_windows_path(parent_path(copy)))};
}

std::vector<Remedy> supply_library(const Situation& situation, const Framework& framework,
                                   const FrameworkLibrary& library) {
  const std::string& name = library.library.name;
  if (situation.knowledge.windows.is_runtime_library(name)) return {WindowsAction::install_cxx_runtime};
  if (situation.info(framework).bundles_dlls && situation.machine.python_is_for_windows())
    return {InstallFramework{framework.id}};
  const auto then_find_it = [&](Remedy install) {
    std::vector<Remedy> remedies{std::move(install)};
    if (library.library.absent() && !library.wheel_directory.empty() && !framework.package.from_conda)
      remedies.push_back(find_libraries_in(situation, library.wheel_directory, &framework));
    return remedies;
  };
  if (situation.knowledge.cuda.is_cudnn(name) && library.other_copy.empty())
    return then_find_it(InstallCudnn{framework.id});
  if (library.library.absent() && !library.other_copy.empty()) return {use_other_copy(situation, framework, library)};
  const bool own_file =
      is_within(library.library.path.value_or(name), join_path(framework.package.directory, framework.id));
  if (own_file || framework.package.from_conda) return {InstallFramework{framework.id}};
  if (!library.wheel.empty()) return then_find_it(InstallWheels{{library.wheel}});
  if (situation.knowledge.cuda.library(name) != nullptr && framework.cuda)
    return {InstallToolkit{framework.cuda->major_part()}};
  return {Advice{msg::install_system_package(name)}};
}

Verdict system_too_old(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  const auto of_system = [](const auto& gap) {
    return matches_any({"GLIBC_*", "GLIBCXX_*", "CXXABI_*", "GCC_*"}, gap.what);
  };
  if (!any_of(library.missing_versions, of_system)) return std::nullopt;
  Finding finding = make_finding(
      "library.system-too-old", msg::library_too_old({.library = library.name, .name = title_of(situation, framework)}),
      first_gap(library));
  const std::string path = library.path.value_or("");
  const auto& python = situation.machine.python;
  if (library.found_by == FoundBy::library_path) return extend(finding, stop_loading(path, library.found_by));
  if (python && python->kind == Python::Kind::conda && is_within(path, python->prefix))
    return extend(finding, Advice{msg::update_conda_libstdcxx()});
  return extend(finding, InstallFramework{framework.id});
}

Verdict shadowed(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (!library.path || !entry.other_copy_is_own || entry.other_copy.empty()) return std::nullopt;
  Finding finding = make_finding(
      "library.shadowed", msg::library_shadowed({.library = library.name, .name = title_of(situation, framework)}),
      msg::library_is_loaded({.how = describe_search(library.found_by), .path = *library.path}),
      msg::own_copy_is(entry.other_copy));
  const bool put_first = library.found_by == FoundBy::library_path || library.found_by == FoundBy::preload;
  // gpuready has put a directory of its own there for another framework, which still needs it.
  const auto& workplace = situation.machine.workplace;
  const bool is_needed = workplace && !workplace->store.empty() && is_within(*library.path, workplace->store) &&
                         library.found_by == FoundBy::library_path;
  finding.remedies = put_first && !is_needed
                         ? stop_loading(*library.path, library.found_by)
                         : std::vector<Remedy>{find_libraries_in(situation, parent_path(entry.other_copy), &framework)};
  if (!library.damage.empty()) return extend(finding, library.damage);
  if (library.incomplete()) return extend(finding, first_gap(library));
  if (entry.version && entry.wanted && !entry.version->reaches(*entry.wanted))
    return extend(finding, msg::loaded_version_too_old({.version = *entry.version, .wheel = entry.wheel}));
  if (entry.from_older_cuda) return extend(finding, msg::loaded_from_older_cuda());
  return extend(finding, msg::has_every_symbol(), put_first ? Severity::warning : Severity::note);
}

Message why_not_found(const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (is_absolute(library.name)) return msg::listed_file_missing({.path = library.name, .record = library.needed_by});
  if (!entry.other_copy.empty()) return msg::copy_off_path(entry.other_copy);
  return msg::loader_finds_no({.library = library.name, .user = file_name(library.needed_by)});
}

Verdict unloadable(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const LoadedLibrary& library = entry.library;
  if (library.loads()) return std::nullopt;
  const CudaTable& cuda = situation.knowledge.cuda;
  const bool foreign_dll =
      lower(library.name).ends_with(".dll") && cuda.library(library.name) == nullptr && !is_absolute(library.name);
  const char* id = foreign_dll ? "windows.dll-missing" : "library.missing";
  Finding finding = make_finding(
      cuda.is_cudnn(library.name) ? "cudnn.missing" : id,
      msg::cannot_load_library({.library = file_name(library.name), .name = title_of(situation, framework)}),
      supply_library(situation, framework, entry));
  if (library.path && !library.damage.empty())
    return extend(finding, msg::file_is_damaged({.damage = library.damage, .path = *library.path}));
  if (library.path) {
    finding.id = "framework.packages-mismatch";
    return extend(finding, first_gap(library));
  }
  extend(finding, why_not_found(entry));
  if (entry.ignores_path && !entry.other_copy.empty()) extend(finding, msg::python_ignores_path());
  if (entry.optional) return extend(finding, msg::library_is_optional(), Severity::warning);
  // With LD_LIBRARY_PATH unknown, it may lead to a toolkit's copy, or to a library that is no part of CUDA.
  const bool cuda_or_own = cuda.library(library.name) != nullptr || is_absolute(library.name) || entry.ignores_path;
  return extend(finding, error_if(situation.machine.system.variables || (entry.other_copy.empty() && cuda_or_own)));
}

Verdict runtime_too_old(const Situation& situation, const Framework& framework, const FrameworkLibrary& entry) {
  const Version& needed = situation.knowledge.windows.mutex_toolset;
  if (!entry.version || !entry.needed_by_toolset || *entry.version >= needed || *entry.needed_by_toolset < needed)
    return std::nullopt;
  const std::string path = entry.library.path.value_or("");
  return make_finding(
      "windows.dll-missing", msg::cxx_runtime_too_old(title_of(situation, framework)),
      msg::runtime_and_toolset({.path = path, .toolset = *entry.needed_by_toolset, .version = entry.version->first(2)}),
      entry.library.found_by == FoundBy::system_directory ? std::vector<Remedy>{WindowsAction::install_cxx_runtime}
                                                          : stop_loading(path, entry.library.found_by),
      Severity::warning);
}

/// Several libraries usually fail for one reason, so the findings of one cause and severity become one.
Findings merge_by_cause(const Findings& findings) {
  Findings merged;
  for (const auto& first : findings) {
    const auto alike = [&](const Finding& other) { return other.id == first.id && other.severity == first.severity; };
    if (any_of(merged, alike)) continue;
    Finding& all = merged.emplace_back(first);
    for (const auto& other : findings) {
      if (&other == &first || !alike(other)) continue;
      all.summary = msg::and_other_libraries(first.summary);
      for (const auto& line : other.evidence) add_once(all.evidence, line);
      append(all.remedies, other.remedies);
    }
  }
  return merged;
}

Verdict needs_preloading(const Situation& situation, const Framework& framework) {
  if (framework.needs_call.empty()) return std::nullopt;
  return make_finding("library.missing", msg::needs_preloading(title_of(situation, framework)),
                      msg::wheels_not_searched(), Advice{msg::call_preload(framework.needs_call)}, Severity::warning);
}

Verdict jit_files_missing(const Situation& situation, const Framework& framework) {
  if (framework.missing_jit_files.empty() || !framework.cuda) return std::nullopt;
  return make_finding("library.missing", msg::jit_may_fail(title_of(situation, framework)),
                      msg::xla_needs_files(list_and(verbatim(framework.missing_jit_files))),
                      InstallWheels{{CudaLibrary{.wheel = "nvidia-cuda-nvcc"}.wheel_for(framework.cuda->major_part())}},
                      Severity::warning);
}

}  // namespace

Findings library_findings(const Situation& situation, const Framework& framework) {
  Findings findings;
  for (const auto& library : framework.libraries)
    add(findings, first_of({system_too_old, shadowed, unloadable, runtime_too_old}, situation, framework, library));
  findings = merge_by_cause(findings);
  if (framework.cudnn) add(findings, judge_cudnn(situation, *framework.cudnn, &framework));
  append(findings, each_of({needs_preloading, jit_files_missing}, situation, framework));
  return findings;
}

}  // namespace gpuready
