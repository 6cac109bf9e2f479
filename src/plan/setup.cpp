#include "plan/setup.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"
#include "plan/alternatives.hpp"
#include "plan/driver/steps.hpp"
#include "plan/plan.hpp"
#include "plan/python/steps.hpp"
#include "plan/reasons.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/package_manager.hpp"
#include "plan/system/prerequisites.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

using Place = Request::Place;

/// Where the stack goes. Both may hold: a container in a distribution.
struct Route {
  bool wsl = false;
  bool container = false;
};

/// The plainest first.
std::vector<Route> routes_for(const Machine& machine, const Request& request) {
  const bool windows = machine.system.windows;
  const bool desktop = usable_desktop(machine) != nullptr;
  const bool must_wsl = windows && (request.place == Place::wsl || request.goal("wsl") != nullptr ||
                                    (request.goal("docker") != nullptr && !desktop));
  const Route in_container{windows && (must_wsl || !desktop), true};
  if (request.place == Place::container) return {in_container};
  std::vector<Route> routes{{must_wsl}};
  if (request.python_is_named || request.as_user) return routes;
  if (windows && !must_wsl) routes.push_back({true});
  if (!machine.system.in_container) routes.push_back(in_container);
  return routes;
}

/// An image brings its own system and its own Python.
Machine inside_image(const Situation& host) {
  Machine inside{.gpus = host.gpus, .toolkits = std::vector<Toolkit>()};
  inside.system.architecture = host.machine.system.architecture;
  return inside;
}

Steps python_steps(const Situation& situation, const Request& request, const Stack& stack, std::string& environment) {
  Installer installer(situation, *stack.python);
  environment = installer.prefix();
  Steps repairs;
  bool beside_others = false;
  for (const auto& framework : stack.frameworks) {
    const bool again =
        has(request.unfinished, "python") && framework.choice.build != nullptr && !framework.build().install.empty();
    if (framework.kept == nullptr) {
      add_framework(situation, installer, *framework.info, framework.choice, framework.companions, beside_others);
    } else if (again) {
      installer.install("Finish installing " + framework.info->name,
                        pip_arguments(situation, framework.choice, framework.companions), Verb::pip_add);
    } else if (Strings arguments = framework.companions; !arguments.empty()) {
      if (framework.choice.build != nullptr) append(arguments, index_of(situation, framework.choice));
      installer.install("Install what goes with " + framework.info->name, arguments, Verb::pip_add);
    }
    for (const auto& finding :
         framework.kept == nullptr ? Findings() : framework_findings(situation, *framework.info, true)) {
      if (is_error(finding)) append(repairs, plan_steps(situation, finding.remedies));
    }
    beside_others = true;
  }
  const Strings extras = unmet_extras(request, installer.present());
  installer.install("Install the further packages, and leave the GPU build as it is", extras, Verb::pip_add);
  Steps steps = as_part(std::move(installer).steps(), "python");
  if (!extras.empty()) steps.back().part = "extras";
  append(steps, repairs);
  return steps;
}

/// Leads the frameworks in `environment` to the toolkit's libraries and to cuDNN.
Steps environment_libraries(const Situation& situation, const Stack& stack, const std::string& environment) {
  Steps steps = find_toolkit_libraries(situation, *stack.toolkit, environment);
  if (const std::string cudnn = stack.cudnn ? unlisted_cudnn_directory(situation, *stack.toolkit, *stack.cudnn) : "";
      !cudnn.empty())
    steps.push_back(put_first(situation, "LD_LIBRARY_PATH", {cudnn}, environment));
  // Those directories would shadow the libraries that another framework there has from wheels.
  const Installer installer(situation, *stack.python);
  const bool has_wheels =
      any_of(stack.frameworks,
             [](const FrameworkChoice& one) { return one.choice.build == nullptr || one.build().toolkit.empty(); }) ||
      !installer.installed_where([](const Package& package) { return package.name.starts_with("nvidia-cu"); }).empty();
  if (has_wheels && !steps.empty())
    steps.push_back(put_first(situation, "LD_LIBRARY_PATH",
                              wheel_directories(situation, installer.site_packages(), stack.toolkit->cuda.major_part()),
                              environment));
  return steps;
}

Steps software_steps(const Situation& situation, const Request& request, const Stack& stack, Plan& plan) {
  const bool uses_cupy = request.goal("cupy") != nullptr || request.goal("chainer") != nullptr;
  Steps steps = situation.machine.system.windows && (stack.toolkit || stack.python)
                    ? move_to_ascii(situation, uses_cupy)
                    : Steps();
  // Wheels for Windows need msvcp140.dll, which neither Windows nor Python brings.
  const auto& windows = situation.machine.windows;
  if (situation.machine.system.windows && windows && !windows->cxx_runtime && !request.as_user &&
      any_of(stack.frameworks, [](const FrameworkChoice& one) { return one.kept == nullptr; }))
    append(steps, plan_steps(situation, {remedy::WindowsAction::install_cxx_runtime}));
  const bool profiles = request.goal("profiler") != nullptr;
  if (stack.toolkit) append(steps, toolkit_steps(situation, *stack.toolkit, profiles));
  if (profiles) append(steps, profiler_steps(situation, *stack.toolkit, request.as_user));
  Steps python = stack.python ? python_steps(situation, request, stack, plan.environment) : Steps();
  const auto needs_toolkit = [](const FrameworkChoice& one) {
    return one.kept == nullptr && !one.build().toolkit.empty();
  };
  const bool for_framework = any_of(stack.frameworks, needs_toolkit);
  // Libraries that only a framework needs are shown to its environment alone, which must be there first.
  const std::string scope = for_framework && request.goal("cudnn") == nullptr ? plan.environment : "";
  Steps libraries = stack.cudnn ? cudnn_steps(situation, *stack.toolkit, *stack.cudnn, scope) : Steps();
  if (scope.empty() && !libraries.empty()) append(libraries, find_toolkit_libraries(situation, *stack.toolkit, ""));
  append(steps, scope.empty() ? libraries : python);
  append(steps, scope.empty() ? python : libraries);
  if (for_framework) append(steps, environment_libraries(situation, stack, plan.environment));
  return steps;
}

Strings rungs_of(const Request& request, const Stack& stack) {
  Strings rungs{"driver"};
  if (request.goal("toolkit") != nullptr) rungs.emplace_back("toolkit");
  if (request.goal("cudnn") != nullptr && stack.cudnn) rungs.emplace_back("cudnn");
  for (const auto& framework : stack.frameworks) rungs.push_back(framework.info->id);
  return rungs;
}

/// What the options of the command, and the lack of curl, change in any plan. `linux_system` takes the steps for Linux.
void finish_steps(const Situation& linux_system, const Request& request, Steps& steps) {
  const auto first = std::find_if(steps.begin(), steps.end(), [](const Step& step) {
    return step.kind == Step::Kind::download && step.where != Step::Where::windows && !step.in_image;
  });
  if (first != steps.end() && !workplace_of(linux_system.machine).has_curl)
    steps.insert(
        first,
        PackageManager(linux_system).install("Install curl, for the downloads", {"curl", "ca-certificates"}, {"curl"}));
  // A new system has no package lists.
  const auto uses_apt = std::find_if(steps.begin(), steps.end(), [](const Step& step) {
    return step.does(Verb::apt_install) || step.does(Verb::refresh_packages) || step.does(Verb::enable_components);
  });
  if (uses_apt != steps.end() && uses_apt->does(Verb::apt_install) && linux_system.machine.system.kernel.empty())
    steps.insert(uses_apt, automatic("Read the package lists", Verb::refresh_packages));
  append(steps, machine_path_steps(linux_system.machine, steps));
  PackageManager(linux_system).unblock_apt(steps);
  for (auto& step : steps) {
    if (step.does(Verb::unpack_archives) && !request.mirror.empty()) {
      step.change->arguments[4] = request.mirror;
      step.change->arguments[5] = request.trust_mirror ? "mirror" : "vendor";
      step.summary = strf("{}, from the mirror, with {} checksums", before(step.summary, ", from NVIDIA's"),
                          request.trust_mirror ? "its own" : "NVIDIA's");
      step.size = 0;  // the manifest tells
    }
    // A step that apply would refuse, as with a name from an odd machine, is for a person to judge.
    if (step.change && ((request.as_user && step.admin) || !step.change->fault().empty())) step.change.reset();
  }
}

void put_blockers_first(const Situation& situation, Plan& plan) {
  Steps cures;
  for (const auto& blocker : plan.blockers) {
    Steps own = plan_steps(situation, blocker.remedies);
    own.front().summary = strf("{} ({}). {}", blocker.summary, join(blocker.evidence, "; "), own.front().summary);
    append(cures, own);
  }
  for (auto& step : cures) step.change.reset();
  plan.steps.insert(plan.steps.begin(), cures.begin(), cures.end());
}

/// A plan by one route.
class Planner {
 public:
  Planner(const Situation& host, const Request& request, const Machine* guest, Route route)
      : request_(request),
        route_(route),
        host_(host),
        guest_(!route.wsl         ? Machine()
               : guest != nullptr ? *guest
                                  : new_guest(host.knowledge, host.machine)),
        target_(route.wsl ? Situation(host.knowledge, guest_) : host_),
        examined_(route.wsl && guest != nullptr) {
    target_.gpus = host_.gpus;
    target_.driver = host_.driver;
  }

  Plan run() && {
    const Machine& machine = host_.machine;
    const bool needs_wsl = route_.wsl || (machine.system.windows && needs_engine());
    const Groundwork ground = examine_ground(host_, request_, needs_wsl);
    const Machine inside = inside_image(host_);
    Situation solved = route_.container ? Situation(host_.knowledge, inside) : target_;
    solved.driver = host_.driver;
    const Solution solution = solve(solved, host_, request_, ground.driver_may_stay, route_.container);
    Plan plan{.blockers = ground.blockers, .conflict = solution.conflict};
    if (!solution.stack) return plan;
    const Stack& stack = *solution.stack;
    const int oldest = host_.knowledge.windows.wsl_driver;
    if ((needs_wsl || machine.wsl) && plan.blockers.empty() && stack.driver.version &&
        stack.driver.version->major_part() < oldest)
      return {.conflict =
                  strf("WSL needs driver {} or later, and none of those drives all of these GPUs and fits the goals",
                       oldest)};
    solved.driver = target_.driver = stack.driver;

    plan.replaces_driver = stack.new_driver.has_value();
    Steps steps = ground.repairs;
    if (!request_.account_libraries.empty())
      append(steps, plan_steps(host_, {remedy::UnshareLibraries{request_.account_libraries}}));
    append(steps,
           request_.without_driver
               ? Steps{advice(
                     "That GPU is not fitted here, so no driver is installed. Once it is, run: gpuready setup driver")}
           : stack.new_driver ? driver_steps(host_, *stack.new_driver)
                              : ground.driver_repairs);
    if (needs_wsl) append(steps, wsl_steps(host_, request_, route_.wsl));
    if (examined_) append(steps, guest_repairs());
    if (route_.container) plan.image = image_files(solved, target_.machine, request_, stack);
    append(steps, on_target(stack, plan));
    for (auto& step : steps) add_step(plan.steps, std::move(step));
    finish_steps(target_, request_, plan.steps);

    describe_route(plan);
    describe_stack(solved, request_, stack, plan);
    plan.environment_is_new = !route_.container && stack.python && !stack.python->directory.empty();
    plan.rungs = rungs_of(request_, stack);
    if (const auto full = too_little_room(machine, plan.steps)) plan.blockers.push_back(*full);
    put_blockers_first(host_, plan);
    return plan;
  }

 private:
  static Machine new_guest(const Knowledge& knowledge, const Machine& windows) {
    Machine guest = bare_guest(knowledge, windows);
    const auto& installed = windows.windows ? windows.windows->wsl.distributions : std::nullopt;
    if (const WslDistribution* usable = usable_distribution(windows)) {
      guest.wsl->distribution = usable->name;
    } else if (installed && !installed->empty()) {
      const auto* usual = first_where(*installed, [](const WslDistribution& one) { return one.is_default; });
      guest.wsl->distribution = (usual != nullptr ? *usual : installed->front()).name;
    }
    return guest;
  }

  [[nodiscard]] bool needs_engine() const { return route_.container || request_.goal("docker") != nullptr; }

  [[nodiscard]] Steps guest_repairs() const {
    const auto fault = wsl_fault(target_);
    return fault && is_error(*fault) && !holds<remedy::InstallDriver>(*fault) && !fault->id.starts_with("windows.")
               ? plan_steps(target_, fault->remedies)
               : Steps();
  }

  [[nodiscard]] Steps engine() const {
    // A second Docker inside the distribution would clash with it.
    if (route_.wsl && usable_desktop(host_.machine) != nullptr && chosen_engine(target_) == nullptr)
      return {in_windows(manual(
          strf("In Docker Desktop, under Resources, turn on its integration with {}.", guest_.wsl->distribution)))};
    Steps steps = engine_steps(target_, request_);
    if (route_.wsl)
      std::erase_if(steps, [](const Step& step) {
        return step.summary == log_in_again().summary;
      });  // each step there is a new session
    return steps;
  }

  Steps on_target(const Stack& stack, Plan& plan) const {
    Steps steps = route_.container ? Steps() : software_steps(target_, request_, stack, plan);
    if (needs_engine()) append(steps, engine());
    if (plan.image) append(steps, image_steps(target_, request_, *plan.image));
    for (auto& step : steps) step.where = target_.machine.system.windows ? Step::Where::windows : step.where;
    return steps;
  }

  void describe_route(Plan& plan) const {
    const bool server = host_.machine.windows && host_.machine.windows->server;
    if (route_.wsl) {
      plan.distribution = guest_.wsl->distribution;
      const bool asked = request_.place == Place::wsl || request_.goal("wsl") != nullptr;
      plan.reasons.push_back({"Place", strf("WSL 2, {}, in ~/{}", plan.distribution, guest_project),
                              asked            ? "as asked"
                              : needs_engine() ? "GPU containers need Linux"
                                               : "Windows itself has no GPU build of these goals"});
    }
    if (route_.container)
      plan.reasons.push_back({"Image", plan.image->base,
                              request_.place == Place::container ? "as asked, in a container"
                                                                 : "these goals fit this machine only in a container"});
    if (const Engine* engine = needs_engine() ? chosen_engine(target_) : nullptr) {
      plan.reasons.push_back({"Engine", engine->name(), "kept"});
    } else if (needs_engine() && usable_desktop(host_.machine) == nullptr) {
      plan.reasons.push_back({"Engine", "Docker Engine",
                              server ? "Docker does not support its Desktop on Windows Server"
                                     : "it passes the GPU on, with NVIDIA's Container Toolkit"});
    }
    const auto doubtful = [&](const Gpu& gpu) {
      const bool named = gpu.assumed && gpu.capability && gpu.name != gpu.capability->sm();
      const bool for_a_desk = host_.knowledge.gpus.is_consumer_product(gpu.name) || contains(gpu.name, "RTX") ||
                              contains(gpu.name, "Quadro");
      return !gpu.tcc && (server || (named && !for_a_desk));
    };
    if ((route_.wsl || host_.machine.wsl) && any_of(host_.gpus, doubtful))
      plan.steps.insert(
          plan.steps.begin(),
          in_windows(advice("Check this first: WSL wants GPUs in WDDM mode. Data-centre cards start "
                            "in TCC or MCDM mode, NVIDIA does not support them in WSL, and some, such as the "
                            "A100 and H100, may have no WDDM mode at all. nvidia-smi shows the mode.")));
  }

  const Request& request_;
  Route route_;
  Situation host_;
  Machine guest_;
  /// Where the software goes, or the engine for it.
  Situation target_;
  bool examined_;
};

/// A GPU that the driver leaves out is only a warning, so it does not cost the working driver unless the user asks for
/// a driver or names the GPUs. A driver that is replaced anyway is chosen for every GPU.
Plan by_route(const Situation& in_use, const Request& request, const Machine* guest, Route route) {
  const Situation all = with_every_gpu(in_use);
  if (all.gpus.size() > in_use.gpus.size() && request.goal("driver") == nullptr && !all.gpus.back().assumed) {
    Plan plan = Planner(in_use, request, guest, route).run();
    if (plan.conflict.empty() && !plan.replaces_driver) {
      const Step note =
          advice(strf("The driver stays, though it leaves out {}. For one that drives every GPU, add the goal driver.",
                      all.describe(all.gpus.back())));
      plan.steps.push_back(in_use.machine.system.windows ? in_windows(note) : note);
      return plan;
    }
  }
  return Planner(all, request, guest, route).run();
}

Plan by_any_route(const Knowledge& knowledge, const Machine& machine, const Request& request, const Machine* guest) {
  if (!machine.system.windows && !machine.wsl && (request.place == Place::wsl || request.goal("wsl") != nullptr))
    return {.conflict = "WSL is a part of Windows, and this is Linux"};
  if (!machine.system.tegra && machine.gpus && any_of(*machine.gpus, [&](const Gpu& gpu) {
        return gpu.assumed && gpu.capability && knowledge.gpus.tegra(*gpu.capability) != nullptr;
      }))
    return {.conflict = "A Jetson gets its driver, CUDA and cuDNN with JetPack, and not from these sources"};
  std::vector<Plan> failed;
  for (const Route route : routes_for(machine, request)) {
    Plan plan = by_route(Situation(knowledge, machine), request, guest, route);
    if (plan.conflict.empty()) return plan;
    failed.push_back(std::move(plan));
  }
  // That Windows has no build says less than why Linux has none that fits.
  const auto* telling = first_where(failed, [](const Plan& plan) {
    return !contains(plan.conflict, "for windows-") && !contains(plan.conflict, "outside a container");
  });
  return telling == nullptr ? failed.front() : *telling;
}

}  // namespace

Plan plan_setup(const Knowledge& knowledge, const Machine& machine, const Request& request, const Machine* guest) {
  const auto plan_for = [&](const Machine& host, const Request& asked) {
    return by_any_route(knowledge, host, asked, guest);
  };
  Plan plan = plan_for(machine, request);
  if (!plan.conflict.empty()) plan.nearest = nearest_that_fits(knowledge, machine, request, plan_for);
  const FrameworkInfo* only = request.goals.size() == 1 ? knowledge.frameworks.find(request.goals.front().id) : nullptr;
  if (!plan.blockers.empty() && !plan.distribution.empty() && only != nullptr && only->windows_until) {
    Request native;
    native.add_goals(knowledge, {only->id + "==" + only->windows_until->str()});
    if (const Plan other = plan_for(machine, native); other.conflict.empty() && other.blockers.empty())
      plan.nearest = {native.goals.front().text};
  }
  return plan;
}

Plan plan_fix(const Situation& situation, const Findings& findings, const Request& request, const Strings& named) {
  Plan plan;
  const std::vector<Fix> fixes = choose_fixes(situation, findings, named);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    plan.reasons.push_back({finding.id, finding.summary, std::string(name_of(finding.severity))});
    for (const auto& alternative : fixes[i].alternatives) {
      if (!any_of(plan.alternatives, [&](const Alternative& known) { return known.steps == alternative.steps; }))
        plan.alternatives.push_back(alternative);
    }
    if (first_where(fixes, [&](const Fix& fix) { return fix.steps == fixes[i].steps; }) != &fixes[i]) continue;
    const bool of_framework = situation.knowledge.frameworks.find(finding.subject) != nullptr && is_error(finding);
    for (auto& step : as_part(fixes[i].steps, of_framework ? finding.subject : finding.id))
      add_step(plan.steps, std::move(step));
  }
  finish_steps(situation, request, plan.steps);
  for (const auto& step : plan.steps) {
    if ((step.does(Verb::make_venv) || step.does(Verb::make_venv_with_uv)) &&
        file_name(step.change->arguments[1]) != "uv")
      plan.environment = step.change->arguments[1];
  }
  plan.environment_is_new = !plan.environment.empty();
  if (const auto full = too_little_room(situation.machine, plan.steps)) plan.blockers.push_back(*full);
  put_blockers_first(situation, plan);
  return plan;
}

}  // namespace gpuready
