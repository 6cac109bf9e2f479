#include "plan/system/prerequisites.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/rules.hpp"
#include "plan/choices.hpp"
#include "plan/plan.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

using namespace remedy;

template <typename Kind>
bool asks_for(const Finding& finding, Kind kind) {
  return any_of(finding.remedies, [&](const Remedy& remedy) {
    return std::holds_alternative<Kind>(remedy) && std::get<Kind>(remedy) == kind;
  });
}

bool is_blocker(const Situation& situation, const Finding& finding) {
  const auto& windows = situation.machine.windows;
  if (finding.id == "windows.virtualization-off")
    return windows && windows->hypervisor_runs == false && windows->firmware_allows_virtualization == false;
  if (asks_for(finding, WindowsAction::use_wddm)) return true;
  return is_error(finding) &&
         (finding.id == "gpu.none" || finding.id == "windows.build-too-old" || finding.summary == no_gpu_for_wsl);
}

bool undriven(const Situation& situation, const Gpu& gpu) {
  return has(std::vector{Obstacle::driver_too_old, Obstacle::dropped, Obstacle::wrong_flavour},
             situation.obstacle(gpu));
}

bool suits_request(const Situation& situation, const Request& request, bool for_wsl) {
  const auto& version = situation.driver.version;
  const bool in_wsl = for_wsl || situation.machine.wsl;
  if (version && in_wsl && version->major_part() < situation.knowledge.windows.wsl_driver) return false;
  return !has(request.unfinished, "driver") &&
         (!version || satisfies(version->first(1), request.specifiers("driver"))) &&
         !any_of(situation.gpus, [&](const Gpu& gpu) { return undriven(situation, gpu); });
}

Steps prepare_distribution(const Situation& windows, bool exists) {
  const std::string& name = windows.knowledge.windows.distribution;
  const std::string user = guest_user(windows.machine);
  Steps steps;
  if (!exists)
    steps.push_back(sized(in_windows(automatic("Install " + name, Verb::install_distribution, {name, "--no-launch"})),
                          windows.knowledge.install.size_of("distribution")));
  append(steps, {automatic("Make an account named " + user, Verb::add_user, {user}),
                 automatic(strf("Make {} the default account, in /etc/wsl.conf", user), Verb::set_wsl_conf,
                           {"user.default", user}),
                 automatic("Turn systemd on, in /etc/wsl.conf", Verb::set_wsl_conf, {"boot.systemd", "true"}),
                 automatic(strf("Choose a password for {}, which sudo will ask for", user), Verb::set_password, {user}),
                 in_windows(automatic(
                     "Stop the distribution, which ends every program in it, so that it starts with those settings",
                     Verb::stop_distribution, {name}))});
  return as_part(steps, "distribution");
}

}  // namespace

Situation with_every_gpu(const Situation& situation) {
  Situation all = situation;
  for (const auto& gpu : situation.machine.gpus.value_or(std::vector<Gpu>())) {
    if (undriven(situation, gpu) && !situation.is_visible(gpu) &&
        !situation.machine.system.variable("CUDA_VISIBLE_DEVICES"))
      all.gpus.push_back(gpu);
  }
  return choose_driver(all).left_out.empty() ? all : situation;
}

Groundwork examine_ground(const Situation& situation, const Request& request, bool for_wsl) {
  const Machine& machine = situation.machine;
  Groundwork ground{.driver_may_stay = suits_request(situation, request, for_wsl)};
  for (const auto& finding : for_wsl ? wsl_host_findings(situation, true) : Findings()) {
    if (is_blocker(situation, finding)) ground.blockers.push_back(as(Severity::error, finding));
  }
  if (const Verdict kept_out = machine.wsl ? not_passed_to_wsl(situation, situation.gpus, std::nullopt) : std::nullopt;
      kept_out && is_error(*kept_out))
    ground.blockers.push_back(*kept_out);
  for (auto& finding : diagnose(situation, {"driver"}).findings) {
    if (finding.subject != "gpu" && finding.subject != "driver" && (finding.subject != "wsl" || !machine.wsl)) continue;
    if (is_blocker(situation, finding)) {
      if (!any_of(ground.blockers, [&](const Finding& other) { return other.id == finding.id; }))
        ground.blockers.push_back(as(Severity::error, finding));
    } else if (is_error(finding)) {
      ground.driver_may_stay = ground.driver_may_stay && !holds<InstallDriver>(finding);
      std::erase_if(finding.remedies,
                    [](const Remedy& remedy) { return std::holds_alternative<InstallDriver>(remedy); });
      const bool goes_with_driver =
          finding.subject == "driver" && finding.id != "driver.stub-loaded" && finding.id != "driver.compat-misuse";
      append(goes_with_driver ? ground.driver_repairs : ground.repairs, plan_steps(situation, finding.remedies));
    }
  }
  return ground;
}

Steps wsl_steps(const Situation& windows, const Request& request, bool needs_distribution) {
  const WslDistribution* present = usable_distribution(windows.machine);
  Steps steps;
  bool makes_one = false;
  bool converts = false;
  std::vector<Remedy> remedies;
  for (const auto& finding : wsl_host_findings(windows, true)) {
    makes_one = makes_one || finding.id == "wsl.missing";
    converts = converts || (finding.id == "wsl.version-1" && is_error(finding));
    if (!is_error(finding) || finding.id == "wsl.missing" || is_blocker(windows, finding) ||
        holds<InstallDriver>(finding))
      continue;
    if (needs_distribution || finding.id != "wsl.version-1") append(remedies, finding.remedies);
  }
  // An old WSL can neither install a distribution this way nor start systemd, and a new one is exempt from Winsock
  // providers.
  if (makes_one && needs_distribution) remedies.emplace_back(WindowsAction::update_wsl);
  steps = plan_steps(windows, remedies);
  if (needs_distribution && !converts && (makes_one || has(request.unfinished, "distribution")))
    append(steps, prepare_distribution(windows, present != nullptr));
  return steps;
}

Steps engine_steps(const Situation& situation, const Request& request) {
  using What = EngineAction::What;
  const Engine* engine = chosen_engine(situation);
  std::vector<Remedy> remedies;
  for (const auto& finding : engine_findings(situation, true)) {
    if (is_error(finding) || finding.id == "container.toolkit-missing") append(remedies, finding.remedies);
  }
  // The first fault hides this one.
  const bool own = engine != nullptr && engine->kind == Engine::Kind::docker && engine->installed_here;
  if (own && situation.machine.containers->has_toolkit == false)
    append(remedies, {EngineAction{What::install_toolkit}, EngineAction{What::register_runtime}});
  if (own && has(request.unfinished, "docker")) remedies.insert(remedies.begin(), EngineAction{What::install});
  const bool installs = engine == nullptr || has(request.unfinished, "docker");
  return as_part(plan_steps(situation, remedies), installs ? "docker" : "");
}

const Engine* usable_desktop(const Machine& machine) {
  if (!machine.system.windows || !machine.containers || (machine.windows && machine.windows->server)) return nullptr;
  return first_where(machine.containers->engines,
                     [](const Engine& engine) { return engine.kind == Engine::Kind::desktop; });
}

std::optional<Finding> too_little_room(const Machine& machine, const Steps& steps) {
  const Workplace place = workplace_of(machine);
  std::map<std::uint64_t, std::pair<std::uint64_t, Strings>>
      needs;  // by the room that is there, which tells disks apart
  for (const auto& step : steps) {
    const bool in_guest = machine.system.windows && step.where != Step::Where::windows;
    const bool own = !in_guest && !step.admin && !step.in_image && !step.does(Verb::install_distribution);
    const bool in_project = own && (step.does(Verb::pip_install) || step.does(Verb::pip_add));
    const auto& room = in_project ? place.free_in_project : own ? place.free_in_store : place.free_in_system;
    if (!room || step.size == 0) continue;
    needs[*room].first += step.size;
    add_once(needs[*room].second, in_project ? "the Python environment" : own ? place.store : "the system");
  }
  for (const auto& [room, need] : needs) {
    if (need.first <= room) continue;
    return Finding{"system.disk-full",
                   strf("The disk of {} has too little room", join_and(need.second)),
                   {strf("at least {} is needed, and {} is free", format_size(need.first), format_size(room))},
                   {Advice{strf("Free at least {} there.", format_size(need.first - room))}}};
  }
  return std::nullopt;
}

}  // namespace gpuready
