#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using How = ChangeVariable::How;

std::string title_of(const Toolkit& toolkit) {
  return toolkit.version ? "CUDA " + toolkit.version->str() : "The toolkit";
}

std::vector<Remedy> switch_to(const System& system, const Toolkit& toolkit) {
  const bool windows = lower(toolkit.nvcc).ends_with(".exe");
  std::vector<Remedy> remedies;
  for (const auto& directory : path_directories(parent_path(toolkit.nvcc), windows, toolkit.version))
    remedies.insert(remedies.begin(), ChangeVariable{How::prepend, "PATH", directory});
  remedies.emplace_back(ChangeVariable{How::set, system.toolkit_variable(), toolkit.root});
  return remedies;
}

Verdict incomplete(const Situation& /*situation*/, const Toolkit& toolkit) {
  if (toolkit.missing_parts.empty()) return std::nullopt;
  return Finding{"toolkit.missing",
                 strf("{} is incomplete", title_of(toolkit)),
                 {strf("{} has nvcc, but not {}", toolkit.root, join_and(toolkit.missing_parts))}};
}

Verdict wrong_for_gpu(const Situation& situation, const Toolkit& toolkit) {
  const auto targets =
      toolkit.targets || !toolkit.version ? toolkit.targets : situation.knowledge.cuda.targets_of(*toolkit.version);
  if (!targets || targets->empty()) return std::nullopt;
  for (const auto& gpu : situation.gpus) {
    if (!gpu.capability || has(*targets, *gpu.capability)) continue;
    Strings names;
    for (const auto& target : *targets) names.push_back(target.sm());
    const Strings evidence{strf("{} compiles for {}", toolkit.nvcc, join(names, " "))};
    if (*gpu.capability < targets->front()) {
      return Finding{"toolkit.dropped-gpu",
                     strf("{} no longer compiles for {}", title_of(toolkit), situation.describe(gpu)), evidence};
    }
    return Finding{"toolkit.too-old-for-gpu", strf("{} does not know {}", title_of(toolkit), situation.describe(gpu)),
                   evidence};
  }
  return std::nullopt;
}

Verdict newer_than_driver(const Situation& situation, const Toolkit& toolkit) {
  if (!toolkit.version || !too_old_for_cuda(situation.knowledge, situation.driver, *toolkit.version))
    return std::nullopt;
  return Finding{.id = "driver.too-old",
                 .summary = strf("Programs built with {} will not run on this driver", title_of(toolkit)),
                 .evidence = {strf("{} needs {}", title_of(toolkit),
                                   driver_needed_for(situation.knowledge, *toolkit.version, situation.driver.platform)),
                              "this machine has " + situation.describe_driver()},
                 .remedies = {InstallDriver{toolkit.version}},
                 .alternative = {InstallToolkit{}}};
}

Verdict glibc_too_new(const Situation& situation, const Toolkit& toolkit) {
  const GlibcClash* clash =
      toolkit.version ? glibc_clash(situation, *toolkit.version, toolkit.declared_noexcept) : nullptr;
  if (clash == nullptr) return std::nullopt;
  return Finding{"toolkit.glibc-too-new",
                 strf("{} cannot compile against glibc {}", title_of(toolkit),
                      situation.machine.system.glibc.value_or(Version()).str()),
                 {strf("from glibc {} on, {}", clash->glibc.str(), clash->symptom)}};
}

Verdict mixed_parts(const Situation& /*situation*/, const Toolkit& toolkit) {
  if (!toolkit.version) return std::nullopt;
  const std::string summary = strf("{} holds parts of different CUDA versions", toolkit.root);
  const std::string nvcc = "nvcc is " + toolkit.version->str();
  if (toolkit.nvvm_version > toolkit.version) {
    return Finding{"toolkit.conflict",
                   summary,
                   {strf("{}, and its ptxas cannot read the PTX of NVVM {}", nvcc, toolkit.nvvm_version->str())},
                   {InstallWheels{{strf("nvidia-nvvm=={}.*", toolkit.version->str()),
                                   strf("nvidia-cuda-crt=={}.*", toolkit.version->str())}}}};
  }
  if (!toolkit.headers_version || toolkit.headers_version == toolkit.version) return std::nullopt;
  return Finding{
      "toolkit.conflict",
      summary,
      {strf("{}, and the headers are {}", nvcc, toolkit.headers_version->str())},
      {},
      toolkit.headers_version->major_part() == toolkit.version->major_part() ? Severity::warning : Severity::error};
}

Verdict own_fault(const Situation& situation, const Toolkit& toolkit) {
  return first_of({incomplete, wrong_for_gpu, newer_than_driver, glibc_too_new, mixed_parts}, situation, toolkit);
}

/// Prefers a toolkit that is already installed to any download.
Verdict fault_with_remedy(const Situation& situation, const std::vector<Toolkit>& toolkits, const Toolkit& selected) {
  Verdict fault = own_fault(situation, selected);
  if (!fault) return fault;
  const auto* better = first_where(toolkits, [&](const Toolkit& other) {
    return !other.nvcc.empty() && other.version && !own_fault(situation, other);
  });
  if (better != nullptr) {
    fault->evidence.push_back(strf("{} in {} would do", title_of(*better), better->root));
    if (holds<InstallDriver>(*fault)) fault->alternative = fault->remedies;
    fault->remedies = switch_to(situation.machine.system, *better);
  } else if (fault->remedies.empty()) {
    fault->remedies = {InstallToolkit{}};
  }
  return fault;
}

Verdict selection_fault(const Situation& situation, const std::vector<Toolkit>& toolkits, const Toolkit& selected) {
  const System& system = situation.machine.system;
  if (!system.variables) return std::nullopt;
  if (!selected.on_path) {
    return Finding{"toolkit.not-on-path",
                   strf("{} is installed, but nvcc is not on PATH", title_of(selected)),
                   {selected.nvcc + " exists"},
                   switch_to(situation.machine.system, selected)};
  }
  const std::string variable = system.toolkit_variable();
  const std::string home = system.variable(variable).value_or("");
  if (home.empty() || selected.is_cuda_home) return std::nullopt;
  const std::vector<Remedy> remedies{ChangeVariable{How::set, variable, selected.root}};
  const auto* other = first_where(toolkits, [](const Toolkit& toolkit) { return toolkit.is_cuda_home; });
  if (other == nullptr || other->nvcc.empty()) {
    return Finding{"toolkit.not-on-path",
                   variable + " does not lead to a toolkit",
                   {strf("{} is {}, which has no bin/nvcc", variable, home)},
                   remedies};
  }
  if (other->version == selected.version) return std::nullopt;
  return Finding{"toolkit.conflict",
                 strf("PATH and {} select different toolkits", variable),
                 {strf("PATH leads to {} in {}", title_of(selected), selected.root),
                  strf("{} leads to {} in {}", variable, title_of(*other), other->root)},
                 remedies};
}

/// Minor-version compatibility covers cubins only, and nvcc's default output needs the JIT on most GPUs.
Verdict ptx_too_new(const Situation& situation, const Toolkit& toolkit) {
  const CudaRelease* release = toolkit.version ? situation.knowledge.cuda.release(*toolkit.version) : nullptr;
  if (release == nullptr || !too_old_for_ptx(situation.knowledge, situation.driver, release->ptx)) return std::nullopt;
  return Finding{"driver.too-old",
                 strf("Programs built with {} run here only if they hold a cubin for this GPU", title_of(toolkit)),
                 {strf("{} cannot compile PTX {} (error 222)", situation.describe_driver(), release->ptx.str())},
                 {Advice{"Compile with -arch=native, or update the driver."}},
                 Severity::note};
}

Verdict framework_mismatch(const Situation& situation, const Toolkit& toolkit) {
  const Framework* torch = situation.machine.framework("torch");
  if (torch == nullptr || !torch->cuda || !toolkit.version ||
      torch->cuda->major_part() == toolkit.version->major_part())
    return std::nullopt;
  return Finding{"toolkit.framework-mismatch",
                 "PyTorch runs without nvcc, but cannot build extensions with this one",
                 {strf("nvcc is {}, and {} was built with {}", toolkit.version->str(), title_of(situation, *torch),
                       torch->cuda->str())},
                 {InstallToolkit{torch->cuda->major_part()}},
                 Severity::note};
}

Finding no_toolkit(const std::vector<Toolkit>& toolkits) {
  Finding finding{"toolkit.missing",
                  "No CUDA toolkit is installed",
                  {"there is no nvcc on PATH, in CUDA_HOME, in CUDA_PATH or in the usual places"},
                  {InstallToolkit{}}};
  for (const auto& toolkit : toolkits) finding.evidence.push_back(toolkit.root + " has libraries, but no compiler");
  return finding;
}

}  // namespace

Strings path_directories(const std::string& bin, bool windows, const std::optional<Version>& cuda) {
  return windows && cuda >= Version{13} ? Strings{bin, bin + "/x64"} : Strings{bin};
}

const GlibcClash* glibc_clash(const Situation& situation, const Version& cuda,
                              const std::map<std::string, bool>& declared_noexcept) {
  const System& system = situation.machine.system;
  return first_where(situation.knowledge.cuda.glibc_clashes(), [&](const GlibcClash& clash) {
    if (!system.glibc || *system.glibc < clash.glibc ||
        (!clash.architecture.empty() && clash.architecture != system.architecture))
      return false;
    return declared_noexcept.contains(clash.function) ? !declared_noexcept.at(clash.function)
                                                      : satisfies(cuda, clash.cuda);
  });
}

bool toolkit_suits(const Situation& situation, const Toolkit& toolkit) {
  const Verdict fault = own_fault(situation, toolkit);
  return !toolkit.nvcc.empty() && (!fault || fault->severity != Severity::error);
}

Findings toolkit_findings(const Situation& situation, bool asked) {
  Findings findings;
  const auto& toolkits = situation.machine.toolkits;
  const Toolkit* selected = situation.machine.selected_toolkit();
  if (toolkits && selected == nullptr && asked) findings.push_back(no_toolkit(*toolkits));
  if (!toolkits || selected == nullptr) return findings;

  const Verdict fault = fault_with_remedy(situation, *toolkits, *selected);
  add(findings, fault);
  if (fault && fault->severity == Severity::error) return findings;
  // Plenty of working machines keep nvcc off PATH.
  if (const auto selection = selection_fault(situation, *toolkits, *selected))
    findings.push_back(as(asked ? Severity::error : Severity::warning, *selection));
  add(findings, ptx_too_new(situation, *selected));
  if (const auto mismatch = framework_mismatch(situation, *selected))
    findings.push_back(as(asked ? Severity::warning : Severity::note, *mismatch));
  append(findings, compiler_findings(situation, *selected));
  return findings;
}

}  // namespace gpuready
