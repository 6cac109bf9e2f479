#include <array>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

/// The cuDNN, and the framework that loads it, if one does.
struct Use {
  const Cudnn& cudnn;
  const Framework* framework;

  [[nodiscard]] std::string title() const { return "cuDNN " + cudnn.version.value_or(Version()).str(); }
  [[nodiscard]] std::string path() const { return cudnn.library.path.value_or(""); }
  [[nodiscard]] std::string how_loaded() const {
    return strf("{} is loaded {}", path(), through(cudnn.library.found_by));
  }
  [[nodiscard]] Remedy install() const { return InstallCudnn{framework == nullptr ? "" : framework->id}; }
  /// Where the user's own variables put the wrong copy first, no install would help.
  [[nodiscard]] std::vector<Remedy> replace() const {
    const FoundBy rule = cudnn.library.found_by;
    const bool put_first =
        has(std::array{FoundBy::library_path, FoundBy::preload, FoundBy::search_path, FoundBy::system_directory}, rule);
    if (!put_first) return {install()};
    auto remedies = stop_loading(path(), rule);
    if (framework == nullptr || !framework->has_own_cudnn) remedies.push_back(install());
    return remedies;
  }
};

bool differ(const std::optional<Version>& one, const std::optional<Version>& other) {
  return one && other && one->size() >= 3 && other->size() >= 3 && one->first(3) != other->first(3);
}

Verdict missing_part(const Situation& situation, const Use& use) {
  Finding finding{"cudnn.missing", strf("{} is incomplete", use.title()), {}, {use.install()}};
  if (!use.cudnn.library.damage.empty())
    finding.evidence.push_back(strf("{}: {}", use.path(), use.cudnn.library.damage));
  bool only_off_path = finding.evidence.empty();
  for (const auto& part : use.cudnn.parts) {
    const LoadedLibrary& library = part.library;
    if (!library.damage.empty()) {
      finding.evidence.push_back(strf("{}: {}", library.path.value_or(""), library.damage));
    } else if (library.absent() && part.beside_main) {
      if (situation.machine.system.variables)
        finding.evidence.push_back(strf("{} lies beside it, where the loader does not look", library.name));
      continue;
    } else if (library.absent()) {
      finding.evidence.push_back(
          strf("{} is not in {}, nor anywhere that the loader looks", library.name, parent_path(use.path())));
    } else if (!part.beside_main && differ(part.version, use.cudnn.version)) {
      finding.evidence.push_back(strf("{} is not in {}, so the loader falls back on {} of cuDNN {}", library.name,
                                      parent_path(use.path()), library.path.value_or(""),
                                      part.version.value_or(Version()).str()));
    } else {
      continue;
    }
    only_off_path = false;
  }
  if (finding.evidence.empty()) return std::nullopt;
  if (!only_off_path) return finding;
  const std::string directory = parent_path(use.path());
  finding.remedies = {find_libraries_in(situation, directory, use.framework)};
  // A program's RUNPATH does not count for the libraries that cuDNN opens.
  if (use.framework == nullptr && !situation.machine.python_is_for_windows())
    finding.remedies = {
        Advice{strf("Start each program that needs it as: LD_LIBRARY_PATH={} PROGRAM", shell_quote(directory))}};
  return finding;
}

Verdict mixed_parts(const Situation& /*situation*/, const Use& use) {
  const auto* odd =
      first_where(use.cudnn.parts, [&](const Cudnn::Part& part) { return differ(part.version, use.cudnn.version); });
  if (odd == nullptr) return std::nullopt;
  const std::string path = odd->library.path.value_or("");
  const bool elsewhere = odd->beside_main && parent_path(path) != parent_path(use.path());
  return Finding{"cudnn.version-mismatch",
                 "Parts of two cuDNN versions are loaded together",
                 {strf("{} is {}", use.path(), use.title()),
                  strf("{} is cuDNN {}, and is loaded {}", path, odd->version.value_or(Version()).str(),
                       through(odd->library.found_by))},
                 elsewhere ? stop_loading(path, odd->library.found_by) : std::vector<Remedy>{use.install()}};
}

Verdict wrong_for_framework(const Situation& situation, const Use& use) {
  if (use.framework == nullptr) return std::nullopt;
  const Framework& framework = *use.framework;
  const Cudnn& cudnn = use.cudnn;
  const std::string name = title_of(situation, framework);
  Finding finding{"cudnn.version-mismatch", "", {use.how_loaded()}, use.replace()};
  if (cudnn.wheels.size() > 1)
    finding.evidence.emplace_back(
        "the cuDNN wheels for two CUDA versions are installed, and one has overwritten the other");
  if (cudnn.cuda_major && framework.cuda && *cudnn.cuda_major != framework.cuda->major_part()) {
    finding.summary = strf("{} is built for CUDA {}, and loads a cuDNN for CUDA {}", name, framework.cuda->major_part(),
                           *cudnn.cuda_major);
  } else if (cudnn.version && framework.cudnn_wanted && !cudnn.version->first(2).reaches(*framework.cudnn_wanted)) {
    finding.summary = strf("{} needs cuDNN {} or later, and loads {}", name, framework.cudnn_wanted->first(2).str(),
                           cudnn.version->str());
  } else if (!cudnn.library.missing_symbols.empty()) {
    finding.summary = strf("{} loads a cuDNN that lacks {}", name, cudnn.library.missing_symbols.front().what);
  } else {
    return std::nullopt;
  }
  return finding;
}

Verdict zlib_missing(const Situation& situation, const Use& use) {
  if (!use.cudnn.zlib_missing) return std::nullopt;
  return Finding{"cudnn.zlib-missing",
                 strf("{} cannot find zlib", use.title()),
                 {strf("it needs {}, which the loader does not find",
                       situation.machine.python_is_for_windows() ? "a 64-bit zlibwapi.dll" : "libz.so.1")},
                 {Action::install_zlib}};
}

Verdict dropped_gpu(const Situation& situation, const Use& use) {
  const Cudnn& cudnn = use.cudnn;
  const CudnnSeries* series =
      cudnn.version && cudnn.version->size() > 1 ? situation.knowledge.cudnn.series_of(*cudnn.version) : nullptr;
  if (!cudnn.kernels && series == nullptr) return std::nullopt;
  for (const auto& gpu : situation.gpus) {
    if (!gpu.capability) continue;
    const auto newer = [&](const DeviceCode::Entry& entry) { return entry.target.capability > *gpu.capability; };
    if (cudnn.kernels ? !all_of(cudnn.kernels->entries, newer) : *gpu.capability >= series->lowest) continue;
    return Finding{"cudnn.dropped-gpu",
                   strf("{} no longer supports {}", use.title(), situation.describe(gpu)),
                   {use.how_loaded(), cudnn.kernels ? "it holds code for " + cudnn.kernels->str()
                                                    : strf("it supports {} and later", series->lowest.sm())},
                   use.replace()};
  }
  return std::nullopt;
}

Verdict wrong_for_toolkit(const Situation& situation, const std::vector<Cudnn>& cudnns) {
  const Toolkit* toolkit = situation.machine.selected_toolkit();
  if (toolkit == nullptr || !toolkit->version || cudnns.empty()) return std::nullopt;
  const int major = toolkit->version->major_part();
  if (any_of(cudnns, [&](const Cudnn& cudnn) { return cudnn.cuda_major.value_or(major) == major; }))
    return std::nullopt;
  const Use use{cudnns.front(), nullptr};
  return Finding{"cudnn.version-mismatch",
                 strf("{} is built for CUDA {}, and the toolkit is {}", use.title(), use.cudnn.cuda_major.value_or(0),
                      toolkit->version->str()),
                 {use.how_loaded(), "cuDNN must match the toolkit, not the CUDA version that nvidia-smi shows"},
                 use.replace()};
}

}  // namespace

Verdict judge_cudnn(const Situation& situation, const Cudnn& cudnn, const Framework* framework) {
  return first_of({missing_part, mixed_parts, wrong_for_framework, zlib_missing, dropped_gpu}, situation,
                  Use{cudnn, framework});
}

Findings system_cudnn_findings(const Situation& situation, bool asked) {
  const Machine& machine = situation.machine;
  Findings findings;
  if (!machine.cudnns) return findings;
  // An older major version left beside the newest serves only the programs that were built for it.
  for (const auto& cudnn : *machine.cudnns) {
    const auto loads_it = [&](const Framework& framework) {
      return framework.cudnn && framework.cudnn->library.path == cudnn.library.path;
    };
    if (machine.python && any_of(machine.python->frameworks, loads_it)) continue;  // judged with that framework
    const bool newest = &cudnn == &machine.cudnns->front();
    if (const auto fault = judge_cudnn(situation, cudnn, nullptr))
      findings.push_back(as(newest ? Severity::error : Severity::warning, *fault));
  }
  if (findings.empty()) add(findings, wrong_for_toolkit(situation, *machine.cudnns));
  if (!asked || !machine.cudnns->empty() || machine.framework_with_cudnn() != nullptr) return findings;
  if (machine.cudnns_off_path.empty()) {
    return {{"cudnn.missing",
             "cuDNN is not installed",
             {"the loader finds no libcudnn, and no framework brings one"},
             {InstallCudnn{}}}};
  }
  // NVIDIA's installer for Windows has a directory for each CUDA version.
  const Toolkit* toolkit = machine.selected_toolkit();
  const std::string mark = strf("/bin/{}.", toolkit == nullptr ? 0 : toolkit->version.value_or(Version()).major_part());
  const auto* fitting =
      first_where(machine.cudnns_off_path, [&](const std::string& copy) { return contains(copy, mark); });
  const std::string path = fitting == nullptr ? machine.cudnns_off_path.front() : *fitting;
  return {{"cudnn.missing",
           "cuDNN is installed where the loader does not look",
           {path + " exists"},
           {find_libraries_in(situation, parent_path(path), nullptr)}}};
}

}  // namespace gpuready
