#include "diagnose/profiler/profilers.hpp"

#include <tuple>

#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {
namespace {

using remedy::Advice;

constexpr ComputeCapability first_profiled_in_wsl{70};

/// Nothing if that depends on a version that is unknown.
std::optional<bool> records(const Situation& situation, const Profiler& profiler, Recorded what,
                            ComputeCapability gpu) {
  const ProfilerSupport* support = situation.knowledge.profilers.support(profiler.name, gpu);
  if (support == nullptr || !(what == Recorded::timeline ? support->timeline : support->counters)) return false;
  if (situation.machine.wsl && (profiler.name == "nvprof" || gpu < first_profiled_in_wsl)) return false;
  if (!profiler.chips.empty() && !support->chips.empty())
    return any_of(profiler.chips, [&](const std::string& chip) { return chip.starts_with(support->chips); });
  if (!support->first && !support->dropped_in) return true;
  if (!profiler.version) return std::nullopt;
  return profiler.version >= support->first && (!support->dropped_in || profiler.version < support->dropped_in);
}

std::vector<Profiler> installed(const Situation& situation) {
  return situation.machine.profilers.value_or(std::vector<Profiler>());
}

Strings titles(const std::vector<Profiler>& profilers) {
  Strings names;
  for (const auto& profiler : profilers) add_once(names, profiler.str());
  return names;
}

bool is_for(const Profiler& profiler, Recorded what) {
  return profiler.name != (what == Recorded::timeline ? "ncu" : "nsys");
}

}  // namespace

bool needs_nvprof(const Situation& situation) {
  const auto oldest = situation.oldest_gpu();
  return oldest && situation.knowledge.profilers.support("ncu", *oldest) == nullptr;
}

const Profiler* choose_profiler(const Situation& situation, Recorded what) {
  const Profiler* best = nullptr;
  std::tuple<bool, bool, std::optional<Version>> best_rank;
  if (!situation.machine.profilers) return best;
  for (const auto& profiler : *situation.machine.profilers) {
    bool possible = is_for(profiler, what);
    bool certain = true;
    for (const auto& gpu : situation.gpus) {
      const auto answer = gpu.capability ? records(situation, profiler, what, *gpu.capability) : std::nullopt;
      possible = possible && answer != false;
      certain = certain && answer == true;
    }
    const std::tuple rank(certain, profiler.name != "nvprof", profiler.version);
    if (!possible || (best != nullptr && rank <= best_rank)) continue;
    best = &profiler;
    best_rank = rank;
  }
  return best;
}

Finding no_profiler(const Situation& situation, Recorded what) {
  const std::string job = what == Recorded::timeline ? "record a timeline" : "read counters";
  const bool old = needs_nvprof(situation);
  std::vector<Profiler> tried = installed(situation);
  std::erase_if(tried, [&](const Profiler& profiler) { return !is_for(profiler, what); });
  Strings gpus;
  for (const auto& gpu : situation.gpus) add_once(gpus, situation.describe(gpu));
  const Strings evidence{tried.empty() ? "none is on PATH, in a toolkit or in NVIDIA's usual folders"
                                       : "this machine has " + join_and(titles(tried))};
  if (situation.machine.wsl && situation.oldest_gpu() && *situation.oldest_gpu() < first_profiled_in_wsl) {
    return {"profiler.version-mismatch",
            strf("No profiler can {} on {} under WSL", job, join_and(gpus)),
            {"there they need Volta or later"},
            {Advice{"Profile in Windows itself, where nvprof supports this GPU: gpuready setup profiler"}}};
  }
  const Advice install{old ? "Install nvprof, which is part of CUDA 12 and older: gpuready setup profiler"
                           : "Install Nsight Systems and Nsight Compute: gpuready setup profiler"};
  if (tried.empty()) return {"profiler.missing", "No profiler is installed that can " + job, evidence, {install}};
  if (all_of(tried, [](const Profiler& profiler) { return profiler.name == "nvprof"; })) {
    return {"profiler.nvprof-unsupported",
            strf("nvprof cannot {} on {}{}", job, join_and(gpus), situation.machine.wsl ? " under WSL" : ""),
            evidence,
            {Advice{"Install its successors: gpuready setup profiler"},
             Advice{"Then put gpuready in front of the textbook's command line: gpuready nvprof ./app"}}};
  }
  return {"profiler.version-mismatch",
          strf("No installed profiler can {} on {}", job, join_and(gpus)),
          evidence,
          {install}};
}

Verdict counters_denied(const Situation& situation) {
  const System& system = situation.machine.system;
  if (situation.machine.counters_restricted != true || system.administrator) return std::nullopt;
  Finding finding{"profiler.counters-denied",
                  "Only an administrator may read the GPU's counters, such as branch efficiency",
                  {"the driver has RmProfilingAdminOnly set to 1; timelines need no counters"}};
  // Opening them weakens the machine, so that is left to the user.
  finding.remedies = {Advice{situation.knowledge.causes().at(finding.id).fix.at(system.windows ? 1 : 0)}};
  return finding;
}

Finding no_gpu_data(std::int64_t calls, std::int64_t launches) {
  if (launches == 0) {
    return {"profiler.no-gpu-data",
            "The recording holds no work on a GPU",
            {calls == 0 ? "it has no CUDA call, kernel or copy"
                        : strf("it has {} CUDA calls, and no launch among them", calls)},
            {Advice{"Check that CUDA works, and that the program uses it: gpuready doctor"},
             Advice{"If the work is done in a child process, or after a fork, profile that process itself."}}};
  }
  return {"profiler.no-gpu-data",
          "The program launched kernels, and the recording has none of them",
          {strf("it has {} CUDA calls, {} of them launches, and no kernel", calls, launches)},
          {Advice{"Under WSL the profiler drops them. Add the line `CuptiUseRawGpuTimestamps=false` to the file that "
                  "`nsys -z` names; gpuready profile sets that for its own runs."},
           Advice{"Otherwise the launches failed, or the program ended before they did: check the result of "
                  "cudaDeviceSynchronize() after them."}}};
}

Verdict profiler_complaint(const Knowledge& knowledge, const std::vector<Symptom>& symptoms) {
  const Symptom* named = first_where(symptoms, [](const Symptom& symptom) {
    return !symptom.harmless() && symptom.weight >= Sign::sure &&
           !has(Strings{"profiler.no-gpu-data", "profiler.cpu-sampling-denied"}, symptom.causes.front());
  });
  const Cause* cause = named != nullptr ? knowledge.causes().find(named->causes.front()) : nullptr;
  if (cause == nullptr) return std::nullopt;
  Finding finding{cause->id, cause->title};
  for (const auto& quote : named->quotes) finding.evidence.push_back("the profiler says: " + quote.text);
  for (const auto& line : cause->fix) finding.remedies.emplace_back(Advice{line});
  return finding;
}

Findings profiler_findings(const Situation& situation, bool asked) {
  Findings findings;
  if (!situation.machine.profilers || (!asked && situation.machine.profilers->empty())) return findings;
  const bool traces = choose_profiler(situation, Recorded::timeline) != nullptr;
  if (!traces) {
    findings.push_back(no_profiler(situation, Recorded::timeline));
  } else if (choose_profiler(situation, Recorded::counters) == nullptr) {
    findings.push_back(as(Severity::warning, no_profiler(situation, Recorded::counters)));
  }
  if (const auto denied = counters_denied(situation)) findings.push_back(as(Severity::warning, *denied));
  if (asked) return findings;
  // Profilers come with a toolkit, wanted or not.
  std::erase_if(findings, [](const Finding& finding) { return finding.id == "profiler.missing"; });
  for (auto& finding : findings) finding.severity = Severity::note;
  return findings;
}

std::optional<LayerStatus> profiler_line(const Situation& situation, bool asked) {
  const Strings names = titles(installed(situation));
  if (!names.empty()) return LayerStatus{"profiler", "Profilers", LayerStatus::State::ok, join(names, ", ")};
  if (!situation.machine.profilers)
    return asked ? std::optional(LayerStatus{"profiler", "Profilers", LayerStatus::State::unknown, "not examined"})
                 : std::nullopt;
  return asked || situation.machine.selected_toolkit() != nullptr
             ? std::optional(LayerStatus{"profiler", "Profilers", LayerStatus::State::absent, "none"})
             : std::nullopt;
}

}  // namespace gpuready
