#include "diagnose/diagnose.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/layers.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

bool lacks_cuda(const Finding& finding) {
  return finding.id == "framework.cpu-build" || finding.id == "framework.no-gpu-on-platform";
}

bool rests_on_absence(const Finding& finding) {
  return has(Strings{"driver.missing", "library.missing", "cudnn.missing", "cudnn.zlib-missing", "wsl.lib-not-found",
                     "wsl.gpu-not-forwarded"},
             finding.id);
}

void soften(Finding& finding, Severity to = Severity::warning) { finding.severity = std::max(finding.severity, to); }

/// Gathers findings in the order of the chain, from the hardware up, which is the order in which to fix them.
class Judge {
 public:
  Judge(const Situation& situation, const Strings& goals)
      : situation_(situation), machine_(situation.machine), goals_(goals) {}

  Findings run() && {
    const Verdict absent = no_gpu(situation_);
    const Verdict fault = absent ? absent : startup_fault(situation_);
    if (fault) take({*fault}, "", true);
    if (!absent) take(gpu_findings(situation_), "", true);
    take(wsl_findings(situation_), "", true);
    take(windows_findings(situation_), "system", true);

    // A toolkit beside a framework may be a leftover. With no framework, it is what the machine is for.
    // So it is with WSL and with a container engine.
    const bool toolkit_is_the_point = goals_.empty() && (!machine_.python || machine_.python->frameworks.empty());
    judge_wsl_host(toolkit_is_the_point && machine_.selected_toolkit() == nullptr);
    if (!absent || asked("docker"))
      take(engine_findings(situation_, asked("docker")), "docker", asked("docker") || toolkit_is_the_point);
    take(toolkit_findings(situation_, asked("toolkit")), "toolkit",
         asked("toolkit") || toolkit_is_the_point || framework_calls_nvcc());
    const bool system_cudnn_asked = asked("cudnn") && (asked("toolkit") || machine_.framework_with_cudnn() == nullptr);
    take(system_cudnn_findings(situation_, asked("cudnn")), "cudnn", system_cudnn_asked || toolkit_is_the_point);
    judge_frameworks();
    take(profiler_findings(situation_, asked("profiler")), "profiler", true);
    take(container_findings(situation_), "system", true);
    take(tuning_findings(situation_), "gpu", true);

    if (fault && fault->id == "gpu.none") fold_under_missing_gpu();
    std::stable_sort(findings_.begin(), findings_.end(), [](const Finding& a, const Finding& b) {
      return std::pair(a.severity, lacks_cuda(a)) < std::pair(b.severity, lacks_cuda(b));
    });
    return std::move(findings_);
  }

 private:
  [[nodiscard]] bool asked(const std::string& goal) const { return has(goals_, goal); }

  /// With no `subject`, a finding belongs to the layer that its id names.
  void take(Findings more, const std::string& subject, bool in_the_way) {
    for (auto& finding : more) {
      const std::string layer(before(finding.id, "."));
      finding.subject = !subject.empty()                   ? subject
                        : layer == "windows"               ? "wsl"
                        : layer == "wsl" || layer == "gpu" ? layer
                                                           : "driver";
      if (layer == "compiler") finding.subject = layer;
      if (!in_the_way && !(layer == "cudnn" && subject != "cudnn" && asked("cudnn"))) soften(finding);
      if (!machine_.all_libraries_seen && !machine_.driver.assumed_absent && rests_on_absence(finding)) {
        finding.evidence.emplace_back("some places could not be read, so it may be there");
        soften(finding);
      }
      findings_.push_back(std::move(finding));
    }
  }

  /// CuPy did before its version 2, also as a part of Chainer 1.
  [[nodiscard]] bool framework_calls_nvcc() const {
    return machine_.python && any_of(machine_.python->frameworks, [&](const Framework& framework) {
             return (framework.id == "chainer" || framework.id == "cupy") && !framework.version.empty() &&
                    framework.release() < Version{2} && (goals_.empty() || asked("chainer") || asked(framework.id));
           });
  }

  void judge_wsl_host(bool is_the_point) {
    const bool needed = asked("wsl") || asked("docker") || (machine_.windows && !machine_.windows->wsl.wanted.empty());
    const bool only_way = any_of(situation_.knowledge.frameworks.all(), [&](const FrameworkInfo& info) {
      return asked(info.id) && !has(info.platforms, "windows-" + machine_.system.architecture);
    });
    Findings findings = wsl_host_findings(situation_, needed || only_way);
    // Docker Desktop brings a distribution of its own.
    if (asked("docker") && !asked("wsl") && chosen_engine(situation_) != nullptr)
      std::erase_if(findings, [](const Finding& finding) {
        return finding.id == "wsl.missing" || finding.id == "wsl.version-1";
      });
    take(std::move(findings), "wsl", needed || is_the_point);
  }

  [[nodiscard]] bool some_framework_can_use_the_gpu() const {
    return machine_.python && any_of(machine_.python->frameworks, [&](const Framework& framework) {
             const auto fails = [&](const Finding& finding) {
               return finding.subject == framework.id && is_error(finding);
             };
             return framework.build == Framework::Build::cuda && framework.id != "chainer" && !any_of(findings_, fails);
           });
  }

  void judge_frameworks() {
    for (const auto& info : situation_.knowledge.frameworks.all()) {
      const bool needed = goals_.empty() || asked(info.id) || (info.id == "cupy" && asked("chainer"));
      take(framework_findings(situation_, info, asked(info.id)), info.id, needed);
    }
    // People keep CPU builds on purpose, beside the framework that does their GPU work.
    // Whoever pastes nvcc's version beside a framework's means to use a GPU, even if the text names none.
    const bool meant_for_gpu = situation_.has_gpu() || (machine_.from_text && !machine_.gpus && machine_.toolkits);
    const bool harmless = some_framework_can_use_the_gpu() || !meant_for_gpu;
    for (auto& finding : findings_) {
      if (lacks_cuda(finding) && harmless && !asked(finding.subject)) soften(finding, Severity::note);
    }
  }

  /// Nothing else can be the cause, but a fault that would outlast fitting a GPU is still worth a warning.
  void fold_under_missing_gpu() {
    std::erase_if(findings_, [](const Finding& finding) {
      return lacks_cuda(finding) || finding.id == "gpu.hidden-by-env" || finding.id == "gpu.launch-blocking";
    });
    for (auto& finding : findings_) {
      if (finding.id != "gpu.none") soften(finding);
    }
  }

  const Situation& situation_;
  const Machine& machine_;
  const Strings& goals_;
  Findings findings_;
};

bool stands_in_the_way(const Machine& machine, const Finding& finding, const std::string& goal) {
  const std::string& subject = finding.subject;
  if (subject == "wsl" && machine.system.windows && machine.windows && machine.windows->wsl.wanted.empty())
    return goal == "wsl" || goal == "docker";
  if (has(Strings{"windows", "container", "framework", "library"}, subject)) return true;  // from a pasted message
  if (subject == "wsl" || subject == "gpu" || subject == "driver" || subject == goal) return true;
  return (goal == "toolkit" && subject == "compiler") || (goal == "chainer" && subject == "cupy") ||
         (goal == "cudnn" && finding.id.starts_with("cudnn."));
}

GoalAnswer answer(const Machine& machine, const Diagnosis& diagnosis, const std::string& goal) {
  const auto* layer = first_where(diagnosis.layers, [&](const LayerStatus& line) { return line.id == goal; });
  const bool installed =
      layer != nullptr && layer->state != LayerStatus::State::absent && layer->state != LayerStatus::State::unknown;
  const auto* obstacle = first_where(
      diagnosis.findings, [&](const Finding& f) { return is_error(f) && stands_in_the_way(machine, f, goal); });
  if (obstacle != nullptr) return {goal, false, obstacle->summary};
  if (layer == nullptr) return {goal, std::nullopt, "it could not be examined"};
  return {goal, installed ? std::optional(true) : std::nullopt, layer->summary};
}

}  // namespace

Strings doctor_goals(const Knowledge& knowledge) {
  Strings known{"gpu", "driver", "wsl", "docker", "toolkit", "cudnn", "profiler"};
  for (const auto& info : knowledge.frameworks.all()) known.push_back(info.id);
  return known;
}

std::string goal_named(const Knowledge& knowledge, const std::string& name) {
  static const std::map<std::string, std::string> aliases{
      {"gpu", "driver"},           {"cuda", "toolkit"},        {"nvcc", "toolkit"},    {"containers", "docker"},
      {"cuda-toolkit", "toolkit"}, {"cudatoolkit", "toolkit"}, {"nvprof", "profiler"}, {"wsl2", "wsl"},
      {"nsys", "profiler"},        {"ncu", "profiler"},        {"nsight", "profiler"}, {"profilers", "profiler"},
      {"gpus", "driver"},          {"podman", "docker"}};
  if (const FrameworkInfo* info = knowledge.frameworks.find(name)) return info->id;
  const auto* provider =
      first_where(knowledge.frameworks.all(), [&](const FrameworkInfo& info) { return info.provided_by(name); });
  if (provider != nullptr && (name.ends_with("-gpu") || contains(name, "-cuda"))) return provider->id;
  return aliases.contains(name) ? aliases.at(name) : name;
}

Strings parse_goals(const Knowledge& knowledge, const Strings& typed) {
  const Strings known = doctor_goals(knowledge);
  Strings goals;
  for (const auto& word : typed) {
    const std::string goal = has(known, lower(word)) ? lower(word) : goal_named(knowledge, lower(word));
    if (!has(known, goal))
      throw Error(strf("\"{}\" is not a command or a goal. The goals are {}", word, join_and(known)));
    add_once(goals, goal);
  }
  return goals;
}

Diagnosis diagnose(const Situation& situation, const Strings& goals) {
  return conclude(situation, Judge(situation, goals).run(), goals);
}

Diagnosis conclude(const Situation& situation, Findings findings, const Strings& goals) {
  Diagnosis diagnosis{.findings = std::move(findings)};
  diagnosis.layers = describe_layers(situation, diagnosis.findings, goals);
  diagnosis.versions_note = explain_versions(situation);
  for (const auto& goal : goals) diagnosis.goals.push_back(answer(situation.machine, diagnosis, goal));
  return diagnosis;
}

}  // namespace gpuready
