#include <tuple>

#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

using Tool = Profiler::Tool;

constexpr ComputeCapability first_profiled_in_wsl{70};

/// Whether a profiler can record `what` on a GPU. Nothing if that depends on a version that is unknown.
std::optional<bool> records(const Situation& situation, const Profiler& profiler, Recorded what,
                            ComputeCapability gpu) {
  const ProfilerSupport* support = situation.knowledge.profilers().support(spelling_of(profiler.tool), gpu);
  if (support == nullptr || !(what == Recorded::timeline ? support->timeline : support->counters)) return false;
  if (situation.machine.wsl && (profiler.tool == Tool::nvprof || gpu < first_profiled_in_wsl)) return false;
  if (!profiler.chips.empty() && !support->chips.empty())
    return any_of(profiler.chips, [&](const std::string& chip) { return chip.starts_with(support->chips); });
  if (!support->first && !support->dropped_in) return true;
  if (!profiler.version) return std::nullopt;
  return profiler.version >= support->first && (!support->dropped_in || profiler.version < support->dropped_in);
}

Messages title_each(const std::vector<Profiler>& profilers) {
  Messages names;
  for (const auto& profiler : profilers) add_once(names, verbatim(profiler.str()));
  return names;
}

bool is_for(const Profiler& profiler, Recorded what) {
  return profiler.tool != (what == Recorded::timeline ? Tool::ncu : Tool::nsys);
}

}  // namespace

bool needs_nvprof(const Situation& situation) {
  const auto oldest = situation.oldest_gpu();
  return oldest && situation.knowledge.profilers().support("ncu", *oldest) == nullptr;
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
    const std::tuple rank(certain, profiler.tool != Tool::nvprof, profiler.version);
    if (!possible || (best != nullptr && rank <= best_rank)) continue;
    best = &profiler;
    best_rank = rank;
  }
  return best;
}

Finding no_profiler(const Situation& situation, Recorded what) {
  const bool timeline = what == Recorded::timeline;
  Messages names;
  for (const auto& gpu : situation.gpus) add_once(names, situation.describe(gpu));
  const Message gpus = list_and(names);
  if (situation.machine.wsl && situation.oldest_gpu() && *situation.oldest_gpu() < first_profiled_in_wsl)
    return make_finding("profiler.version-mismatch",
                        timeline ? msg::no_timeline_in_wsl(gpus) : msg::no_counters_in_wsl(gpus),
                        msg::wsl_profilers_need_volta(), Advice{msg::profile_in_windows()});
  auto tried = situation.machine.profilers.value_or(std::vector<Profiler>());
  std::erase_if(tried, [&](const Profiler& profiler) { return !is_for(profiler, what); });
  const Advice install{needs_nvprof(situation) ? msg::install_nvprof() : msg::install_nsight()};
  if (tried.empty())
    return make_finding("profiler.missing", timeline ? msg::no_timeline_profiler() : msg::no_counter_profiler(),
                        msg::no_profiler_found(), install);
  const Messages evidence{msg::machine_has(list_and(title_each(tried)))};
  if (any_of(tried, [](const Profiler& profiler) { return profiler.tool != Tool::nvprof; }))
    return make_finding("profiler.version-mismatch",
                        timeline ? msg::profilers_lack_timeline(gpus) : msg::profilers_lack_counters(gpus), evidence,
                        install);
  const Message where = situation.machine.wsl ? msg::gpus_under_wsl(gpus) : gpus;
  return make_finding("profiler.nvprof-unsupported",
                      timeline ? msg::nvprof_lacks_timeline(where) : msg::nvprof_lacks_counters(where), evidence,
                      Advice{msg::install_nvprof_successors()}, Advice{msg::prefix_nvprof()});
}

Verdict counters_denied(const Situation& situation) {
  const System& system = situation.machine.system;
  if (situation.machine.counters_restricted != true || system.administrator) return std::nullopt;
  // Opening the counters weakens the machine, so that is left to the user.
  const Cause& cause = situation.knowledge.causes().at("profiler.counters-denied");
  return make_finding(cause.id, msg::counters_denied(), msg::profiling_admin_only(),
                      Advice{cause.fix.at(system.windows ? 1 : 0)});
}

Finding no_gpu_data(std::int64_t calls, std::int64_t launches) {
  if (launches == 0)
    return make_finding("profiler.no-gpu-data", msg::recording_has_no_gpu_work(),
                        calls == 0 ? msg::recording_is_empty() : msg::calls_without_launches(calls),
                        Advice{msg::check_cuda_is_used()}, Advice{msg::profile_the_child()});
  return make_finding("profiler.no-gpu-data", msg::recording_lacks_kernels(),
                      msg::launches_without_kernels({.calls = calls, .launches = launches}),
                      Advice{msg::wsl_drops_kernels()}, Advice{msg::check_launch_results()});
}

Verdict profiler_complaint(const Knowledge& knowledge, const std::vector<Symptom>& symptoms) {
  const Symptom* named = first_where(symptoms, [](const Symptom& symptom) {
    return !symptom.harmless() && symptom.weight >= Sign::sure &&
           !has(Strings{"profiler.no-gpu-data", "profiler.cpu-sampling-denied"}, symptom.causes.front());
  });
  const Cause* cause = named != nullptr ? knowledge.causes().find(named->causes.front()) : nullptr;
  if (cause == nullptr) return std::nullopt;
  Messages evidence;
  for (const auto& quote : named->quotes) evidence.push_back(msg::profiler_says(quote.text));
  return finding_from_table(*cause, evidence);
}

Findings profiler_findings(const Situation& situation, Asked asked) {
  Findings findings;
  if (!situation.machine.profilers || (asked == Asked::no && situation.machine.profilers->empty())) return findings;
  if (choose_profiler(situation, Recorded::timeline) == nullptr) {
    add(findings, no_profiler(situation, Recorded::timeline));
  } else if (choose_profiler(situation, Recorded::counters) == nullptr) {
    add(findings, Severity::warning, no_profiler(situation, Recorded::counters));
  }
  add(findings, Severity::warning, counters_denied(situation));
  if (asked == Asked::yes) return findings;
  // Profilers come with a toolkit, wanted or not.
  std::erase_if(findings, [](const Finding& finding) { return finding.id == "profiler.missing"; });
  for (auto& finding : findings) finding.severity = Severity::note;
  return findings;
}

std::optional<LayerStatus> profiler_line(const Situation& situation, Asked asked) {
  const auto& profilers = situation.machine.profilers;
  const Message name = msg::layer_profilers();
  if (profilers && !profilers->empty())
    return LayerStatus{Layer::profiler, name, LineState::ok, list_of(title_each(*profilers))};
  if (asked == Asked::no && (!profilers || situation.machine.selected_toolkit() == nullptr)) return std::nullopt;
  if (!profilers) return LayerStatus{Layer::profiler, name, LineState::unknown, msg::not_examined()};
  return LayerStatus{Layer::profiler, name, LineState::absent, msg::no_profilers()};
}

}  // namespace gpuready
