#include <array>

#include "base/encoding.hpp"
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

/// The cuDNN, and the framework that loads it, if one does.
struct CudnnUse {
  const Cudnn& cudnn;
  const Framework* framework;

  [[nodiscard]] std::string title() const { return "cuDNN " + cudnn.version.value_or(Version()).str(); }
  [[nodiscard]] std::string path() const { return cudnn.library.path.value_or(""); }
  [[nodiscard]] Message how_loaded() const {
    return msg::library_is_loaded({.how = describe_search(cudnn.library.found_by), .path = path()});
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

Verdict missing_part(const Situation& situation, const CudnnUse& use) {
  Finding finding = make_finding("cudnn.missing", msg::is_incomplete(use.title()), use.install());
  if (!use.cudnn.library.damage.empty())
    extend(finding, msg::file_is_damaged({.damage = use.cudnn.library.damage, .path = use.path()}));
  bool only_off_path = finding.evidence.empty();
  const std::string directory = parent_path(use.path());
  for (const auto& part : use.cudnn.parts) {
    const LoadedLibrary& library = part.library;
    if (!library.damage.empty()) {
      extend(finding, msg::file_is_damaged({.damage = library.damage, .path = library.path.value_or("")}));
    } else if (library.absent() && part.beside_main) {
      if (situation.machine.system.variables) extend(finding, msg::cudnn_part_off_path(library.name));
      continue;
    } else if (library.absent()) {
      extend(finding, msg::cudnn_part_missing({.directory = directory, .part = library.name}));
    } else if (!part.beside_main && differ(part.version, use.cudnn.version)) {
      extend(finding, msg::cudnn_part_elsewhere({.directory = directory,
                                                 .part = library.name,
                                                 .path = library.path.value_or(""),
                                                 .version = *part.version}));
    } else {
      continue;
    }
    only_off_path = false;
  }
  if (finding.evidence.empty()) return std::nullopt;
  if (!only_off_path) return finding;
  finding.remedies = {find_libraries_in(situation, directory, use.framework)};
  // A program's RUNPATH does not count for the libraries that cuDNN opens.
  if (use.framework == nullptr && !situation.machine.python_is_for_windows())
    finding.remedies = {Advice{msg::start_with_library_path(shell_quote(directory))}};
  return finding;
}

Verdict mixed_parts(const Situation& /*situation*/, const CudnnUse& use) {
  const auto* odd =
      first_where(use.cudnn.parts, [&](const Cudnn::Part& part) { return differ(part.version, use.cudnn.version); });
  if (odd == nullptr) return std::nullopt;
  const std::string path = odd->library.path.value_or("");
  const bool elsewhere = odd->beside_main && parent_path(path) != parent_path(use.path());
  return make_finding(
      "cudnn.version-mismatch", msg::cudnn_mixed(), msg::cudnn_file_is({.cudnn = use.title(), .path = use.path()}),
      msg::cudnn_part_differs({.how = describe_search(odd->library.found_by), .path = path, .version = *odd->version}),
      elsewhere ? stop_loading(path, odd->library.found_by) : std::vector<Remedy>{use.install()});
}

Verdict wrong_for_framework(const Situation& situation, const CudnnUse& use) {
  if (use.framework == nullptr) return std::nullopt;
  const Framework& framework = *use.framework;
  const Cudnn& cudnn = use.cudnn;
  const std::string name = title_of(situation, framework);
  const auto mismatch = [&](Message summary) {
    Finding finding = make_finding("cudnn.version-mismatch", std::move(summary), use.how_loaded(), use.replace());
    return cudnn.wheels.size() > 1 ? extend(finding, msg::cudnn_wheel_overwritten()) : finding;
  };
  if (const auto& cuda = framework.cuda; cudnn.cuda_major && cuda && *cudnn.cuda_major != cuda->major_part())
    return mismatch(msg::cudnn_for_other_cuda({.cuda = cuda->major_part(), .name = name, .other = *cudnn.cuda_major}));
  if (const auto& wanted = framework.cudnn_wanted; cudnn.version && wanted && !cudnn.version->first(2).reaches(*wanted))
    return mismatch(msg::cudnn_too_old({.loaded = *cudnn.version, .name = name, .needed = wanted->first(2)}));
  if (cudnn.library.missing_symbols.empty()) return std::nullopt;
  return mismatch(msg::cudnn_lacks_symbol({.name = name, .symbol = cudnn.library.missing_symbols.front().what}));
}

Verdict zlib_missing(const Situation& situation, const CudnnUse& use) {
  if (!use.cudnn.zlib_missing) return std::nullopt;
  return make_finding("cudnn.zlib-missing", msg::cudnn_lacks_zlib(use.title()),
                      situation.machine.python_is_for_windows() ? msg::no_zlibwapi() : msg::no_libz(),
                      Action::install_zlib);
}

Verdict dropped_gpu(const Situation& situation, const CudnnUse& use) {
  const Cudnn& cudnn = use.cudnn;
  const CudnnSeries* series =
      cudnn.version && cudnn.version->size() > 1 ? situation.knowledge.cudnn.series_of(*cudnn.version) : nullptr;
  if (!cudnn.kernels && series == nullptr) return std::nullopt;
  for (const auto& gpu : situation.gpus) {
    if (!gpu.capability) continue;
    const auto newer = [&](const DeviceCode::Entry& entry) { return entry.target.capability > *gpu.capability; };
    if (cudnn.kernels ? !all_of(cudnn.kernels->entries, newer) : *gpu.capability >= series->lowest) continue;
    return make_finding(
        "cudnn.dropped-gpu", msg::cudnn_dropped_gpu({.cudnn = use.title(), .gpu = situation.describe(gpu)}),
        use.how_loaded(),
        cudnn.kernels ? msg::cudnn_has_code_for(*cudnn.kernels) : msg::cudnn_supports_from(series->lowest.sm()),
        use.replace());
  }
  return std::nullopt;
}

Verdict wrong_for_toolkit(const Situation& situation, const std::vector<Cudnn>& cudnns) {
  const auto toolkit = situation.toolkit_version();
  if (!toolkit || cudnns.empty()) return std::nullopt;
  const int major = toolkit->major_part();
  if (any_of(cudnns, [&](const Cudnn& cudnn) { return cudnn.cuda_major.value_or(major) == major; }))
    return std::nullopt;
  const CudnnUse use{cudnns.front(), nullptr};
  return make_finding("cudnn.version-mismatch",
                      msg::cudnn_for_other_toolkit(
                          {.cuda = use.cudnn.cuda_major.value_or(0), .cudnn = use.title(), .toolkit = *toolkit}),
                      use.how_loaded(), msg::cudnn_must_match_toolkit(), use.replace());
}

}  // namespace

Verdict judge_cudnn(const Situation& situation, const Cudnn& cudnn, const Framework* framework) {
  return first_of({missing_part, mixed_parts, wrong_for_framework, zlib_missing, dropped_gpu}, situation,
                  CudnnUse{cudnn, framework});
}

Findings system_cudnn_findings(const Situation& situation, Asked asked) {
  const Machine& machine = situation.machine;
  Findings findings;
  if (!machine.cudnns) return findings;
  // An older major version left beside the newest serves only the programs that were built for it.
  for (const auto& cudnn : *machine.cudnns) {
    const auto loads_it = [&](const Framework& one) {
      return one.cudnn && one.cudnn->library.path == cudnn.library.path;
    };
    if (any_of(situation.frameworks(), loads_it)) continue;  // judged with that framework
    const bool newest = &cudnn == &machine.cudnns->front();
    add(findings, error_if(newest), judge_cudnn(situation, cudnn, nullptr));
  }
  if (findings.empty()) add(findings, wrong_for_toolkit(situation, *machine.cudnns));
  if (asked == Asked::no || !machine.cudnns->empty() || machine.framework_with_cudnn() != nullptr) return findings;
  if (machine.cudnns_off_path.empty())
    return {make_finding("cudnn.missing", msg::cudnn_not_installed(), msg::no_libcudnn(), InstallCudnn{})};
  // NVIDIA's installer for Windows has a directory for each CUDA version.
  const std::string mark = strf("/bin/{}.", situation.toolkit_version().value_or(Version()).major_part());
  const auto* fitting =
      first_where(machine.cudnns_off_path, [&](const std::string& copy) { return contains(copy, mark); });
  const std::string path = fitting == nullptr ? machine.cudnns_off_path.front() : *fitting;
  return {make_finding("cudnn.missing", msg::cudnn_off_path(), msg::file_exists(path),
                       find_libraries_in(situation, parent_path(path), nullptr))};
}

LayerStatus cudnn_line(const Situation& situation) {
  const Machine& machine = situation.machine;
  const Message name = verbatim("cuDNN");
  if (!machine.cudnns) return {Layer::cudnn, name, LineState::unknown, msg::not_examined()};
  Messages copies;
  for (const auto& framework : situation.frameworks()) {
    const std::string& owner = situation.info(framework).name;
    if (framework.cudnn) copies.push_back(msg::located_in({.what = framework.cudnn->describe(), .where = owner}));
  }
  for (const auto& cudnn : *machine.cudnns)
    copies.push_back(
        msg::located_in({.what = cudnn.describe(), .where = parent_path(cudnn.library.path.value_or(""))}));
  if (!copies.empty()) return {Layer::cudnn, name, LineState::ok, list_of_groups(copies)};
  if (machine.cudnns_off_path.empty()) return {Layer::cudnn, name, LineState::absent, msg::not_installed()};
  return {Layer::cudnn, name, LineState::absent, msg::only_off_path(parent_path(machine.cudnns_off_path.front()))};
}

}  // namespace gpuready
