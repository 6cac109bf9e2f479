#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using Outcome = Fit::Outcome;

Verdict no_build_for_platform(const Situation& situation, const FrameworkInfo& info) {
  const std::string platform = situation.machine.wheel_platform();
  if (has(info.platforms, platform)) return std::nullopt;
  Finding finding{"framework.no-gpu-on-platform",
                  strf("{} has no GPU build for {}", info.name, platform),
                  {"its GPU builds are for " + join_and(info.platforms)},
                  {Advice{"Use a container image made for this platform, or build it from source."}}};
  if (!situation.machine.python_is_for_windows()) return finding;
  if (info.windows_until)
    finding.evidence.push_back(strf("{} was the last release with one for Windows", info.windows_until->str()));
  finding.remedies = {UseWsl{info.id}};
  return finding;
}

Finding not_installed(const Situation& situation, const FrameworkInfo& info) {
  const auto& python = situation.machine.python;
  if (python && has(python->stranded_frameworks, info.id)) {
    return {"framework.python-unsupported",
            strf("{} was installed for another Python than this environment now runs", info.name),
            {strf("it is in {}, and the interpreter is now Python {}", python->stranded_directory,
                  python->version.value_or(Version()).str())},
            {Action::rebuild_environment, InstallFramework{info.id}}};
  }
  if (auto finding = no_build_for_platform(situation, info)) return *finding;
  // A Python newer than the tables may have builds that they do not know, so only one that is too old is blamed.
  const auto version = python ? python->version : std::nullopt;
  const auto too_old = [&](const FrameworkBuild& build) {
    return build.install.empty() || version < Requirement{.specifiers = build.python}.lowest();
  };
  if (version && (!satisfies(*version, info.python) || (!info.builds.empty() && all_of(info.builds, too_old)))) {
    return {"framework.python-unsupported",
            strf("No current GPU build of {} runs on Python {}", info.name, version->str()),
            {strf("{} is not installed in {}", info.name, python->prefix)},
            {InstallFramework{info.id}}};
  }
  return {"framework.missing",
          info.name + " is not installed",
          {python ? "it is not on the import path of " + python->prefix : "there is no Python on PATH"},
          {InstallFramework{info.id}}};
}

Finding without_cuda(const Situation& situation, const FrameworkInfo& info, const Framework& framework) {
  const char* kind = framework.build == Framework::Build::rocm ? "is built for AMD GPUs" : "runs on the CPU only";
  Finding finding{"framework.cpu-build",
                  strf("{} {}", title_of(situation, framework), kind),
                  {framework.build_evidence},
                  {InstallFramework{framework.id}}};
  if (!situation.gpus.empty())
    finding.evidence.push_back("this machine has " + situation.describe(situation.gpus.front()));
  return no_build_for_platform(situation, info).value_or(finding);
}

std::string kernels_evidence(const Framework& framework, const DeviceCode& kernels) {
  return strf("{} holds code for {}", framework.kernels ? framework.kernels_file : "this build", kernels.str());
}

Verdict no_kernel(const Situation& situation, const Framework& framework) {
  const auto kernels = main_kernels(situation, framework);
  Finding finding{"framework.no-kernel-for-gpu", "", {}, {InstallFramework{framework.id}}};
  Strings left_out;
  for (const auto& gpu : situation.gpus) {
    if (!gpu.capability) continue;
    if (kernels &&
        fit(situation.knowledge, *kernels, framework.cuda, *gpu.capability, {}).outcome == Outcome::no_code) {
      add_once(finding.evidence, kernels_evidence(framework, *kernels));
    } else if (const auto effect =
                   framework_failure(situation.knowledge, situation.knowledge.frameworks.at(framework.id),
                                     framework.release(), framework.cuda, *gpu.capability);
               effect && (!kernels || fit(situation.knowledge, *kernels, framework.cuda, *gpu.capability, {}).outcome !=
                                          Outcome::native)) {
      add_once(finding.evidence, *effect);
    } else {
      continue;
    }
    add_once(left_out, situation.describe(gpu));
  }
  if (left_out.empty()) return std::nullopt;
  finding.summary = strf("{} has no kernels for {}", title_of(situation, framework), join_and(left_out));
  if (any_of(situation.gpus, [&](const Gpu& gpu) { return !has(left_out, situation.describe(gpu)); })) {
    finding.remedies.emplace_back(Advice{"Or keep this build, and list only the other GPUs in CUDA_VISIBLE_DEVICES."});
  }
  return finding;
}

Verdict driver_too_old(const Situation& situation, const Framework& framework) {
  const std::string name = title_of(situation, framework);
  const std::string installed = "this machine has " + situation.describe_driver();
  if (framework.cuda && too_old_for_cuda(situation.knowledge, situation.driver, *framework.cuda)) {
    return Finding{
        .id = "driver.too-old",
        .summary = "The driver is too old for " + name,
        .evidence = {strf("it is built with CUDA {}, which needs {}", framework.cuda->str(),
                          driver_needed_for(situation.knowledge, *framework.cuda, situation.driver.platform)),
                     installed},
        .remedies = {InstallFramework{framework.id}},
        .alternative = {InstallDriver{framework.cuda}}};
  }
  const auto kernels = main_kernels(situation, framework);
  for (const auto& gpu : kernels ? situation.gpus : std::vector<Gpu>()) {
    const Fit result =
        gpu.capability ? fit(situation.knowledge, *kernels, framework.cuda, *gpu.capability, situation.driver) : Fit();
    if (result.outcome != Outcome::ptx_too_new || !result.entry || !result.entry->ptx_version) continue;
    const Version& ptx = *result.entry->ptx_version;
    return Finding{
        .id = "driver.too-old",
        .summary = strf("The driver cannot compile the PTX that {} needs on {}", name, situation.describe(gpu)),
        .evidence = {kernels_evidence(framework, *kernels), strf("its PTX is version {}", ptx.str()), installed},
        .remedies = {InstallFramework{framework.id}},
        .alternative = {InstallDriver{situation.knowledge.cuda.first_with_ptx(ptx)}}};
  }
  return std::nullopt;
}

/// A framework's RPATH, or conda's, can lead to a libcuda that no other program sees.
Verdict own_libcuda(const Situation& situation, const Framework& framework) {
  const auto& own = framework.driver_library;
  const bool by_own_rule = own && (own->found_by == FoundBy::rpath || own->found_by == FoundBy::runpath);
  const auto& common = situation.machine.driver.cuda;
  if (!by_own_rule || (common && common->path == own->path)) return std::nullopt;
  Verdict finding = judge_libcuda(situation, *own);
  if (finding) finding->evidence.push_back("this affects only " + title_of(situation, framework));
  return finding;
}

}  // namespace

std::string title_of(const Situation& situation, const Framework& framework) {
  return std::string(trim(situation.knowledge.frameworks.at(framework.id).name + " " + framework.version));
}

std::optional<DeviceCode> main_kernels(const Situation& situation, const Framework& framework) {
  if (!framework.kernels) {
    // The table describes the published x86-64 wheels only.
    const System& system = situation.machine.system;
    const bool released = Version::parse(before(framework.version, "+")) && !contains(framework.version, "git") &&
                          !contains(framework.version, "+nv");
    if (!framework.cuda || !released || framework.package.from_conda || system.architecture != "x86_64" ||
        situation.machine.python_is_for_windows())
      return std::nullopt;
    const auto* build = situation.knowledge.frameworks.at(framework.id).build_of(framework.release(), framework.cuda);
    // CuPy compiles its kernels at run time, so its row lists examples, not limits.
    return build == nullptr || build->code.empty() || framework.id == "cupy" || framework.id == "chainer"
               ? std::nullopt
               : std::optional(build->code);
  }
  constexpr int rarity = 5;
  DeviceCode code = *framework.kernels;
  int most = 0;
  for (const auto& entry : code.entries) most = std::max(most, entry.count);
  std::erase_if(code.entries, [&](const DeviceCode::Entry& entry) { return entry.count * rarity < most; });
  return code;
}

Findings framework_findings(const Situation& situation, const FrameworkInfo& info, bool asked) {
  const Machine& machine = situation.machine;
  const Framework* framework = machine.framework(info.id);
  if (framework == nullptr) {
    const bool stranded = machine.python && has(machine.python->stranded_frameworks, info.id);
    const bool known_absent = machine.python_known && (!machine.python || machine.python->fully_read);
    return (asked || stranded) && known_absent ? Findings{not_installed(situation, info)} : Findings();
  }
  // Each of these is mended by another build, which brings its own libraries, so the first one is all that is said.
  Findings findings = package_findings(situation, *framework);
  const auto failed = [&] { return !findings.empty() && findings.back().severity == Severity::error; };
  if (failed() || framework->build == Framework::Build::unknown) return findings;
  if (framework->build != Framework::Build::cuda) {
    findings.push_back(without_cuda(situation, info, *framework));
    return findings;
  }
  add(findings, first_of({no_kernel, driver_too_old, own_libcuda}, situation, *framework));
  if (!failed()) append(findings, library_findings(situation, *framework));
  return findings;
}

}  // namespace gpuready
