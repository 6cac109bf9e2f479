#include "plan/stack.hpp"

#include <algorithm>
#include <tuple>

#include <utility>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"
#include "plan/driver/steps.hpp"

namespace gpuready {
namespace {

using Choices = std::vector<FrameworkChoice>;

/// Whether another build, or another driver, is what its faults ask for.
bool beyond_mending(const Situation& situation, const FrameworkInfo& info) {
  return any_of(framework_findings(situation, info, true), [](const Finding& finding) {
    return is_error(finding) && (finding.id == "framework.no-gpu-on-platform" ||
                                 holds<remedy::InstallFramework>(finding) || holds<remedy::InstallDriver>(finding));
  });
}

std::optional<FrameworkChoice> as_installed(const Situation& situation, const FrameworkInfo& info) {
  const Framework* installed = situation.machine.framework(info.id);
  if (installed == nullptr || installed->build != Framework::Build::cuda || beyond_mending(situation, info))
    return std::nullopt;
  const Framework* engine = info.id == "chainer" ? situation.machine.framework("cupy") : installed;
  if (engine == nullptr ||
      (engine != installed && beyond_mending(situation, situation.knowledge.frameworks.at("cupy"))))
    return std::nullopt;
  return FrameworkChoice{&info,
                         {info.build_of(installed->release(), engine->cuda), installed->release()},
                         engine->cuda.value_or(Version()),
                         installed};
}

/// Wheels of NVIDIA's libraries share their directories, so one environment holds one version of each.
bool can_share(const FrameworkChoice& one, const FrameworkChoice& other) {
  if (one.kept != nullptr && other.kept != nullptr) return true;
  if (one.cuda.major_part() != other.cuda.major_part()) return false;
  const auto cudnn_of = [](const FrameworkChoice& choice) {
    return choice.own_cudnn() || choice.choice.build == nullptr ? choice.own_cudnn() : choice.build().cudnn;
  };
  const auto floats = [](const FrameworkChoice& choice) {
    return choice.choice.build != nullptr && choice.build().cudnn_floats;
  };
  if (!cudnn_of(one) || !cudnn_of(other)) return true;
  if (cudnn_of(one)->major_part() != cudnn_of(other)->major_part() || (!floats(one) && !floats(other))) return false;
  const FrameworkChoice& loose = floats(one) ? one : other;
  const FrameworkChoice& firm = floats(one) ? other : one;
  return floats(firm) || (loose.cuda <= firm.cuda && cudnn_of(firm)->reaches(*loose.build().cudnn));
}

/// Nothing if the tables do not tell.
std::optional<Version> companion_release(const FrameworkChoice& framework, const Goal& companion) {
  const FrameworkRelease* release = framework.info->release(framework.choice.version);
  if (release == nullptr || !release->companions.contains(companion.id)) return std::nullopt;
  const Version& listed = release->companions.at(companion.id);
  if (satisfies(listed, companion.specifiers)) return listed;
  // The table names only the series where any of its releases will do.
  auto asked = Requirement{.specifiers = companion.specifiers}.lowest();
  return asked && asked->first(listed.size()) == listed ? asked : std::nullopt;
}

/// Solves for one driver.
class Solver {
 public:
  Solver(const Situation& situation, const Request& request, bool in_image)
      : situation_(situation),
        request_(request),
        in_image_(in_image),
        infos_(frameworks_of(situation.knowledge, request)) {}

  Solution run() && {
    for (const FrameworkInfo* info : infos_) {
      candidates_.push_back(candidates_for(*info));
      if (candidates_.back().empty()) return {std::nullopt, conflict_};
    }
    if (infos_.empty()) consider({});
    for (const auto& python : infos_.empty() ? std::vector<PythonChoice>() : pythons()) {
      Stack stack{.python = python};
      const Choices neighbours = python.directory.empty() ? working_neighbours() : Choices();
      extend(stack, neighbours);
    }
    if (best_) best_->driver = situation_.driver;
    return {best_, best_ ? "" : conflict_.empty() ? clash() : conflict_};
  }

 private:
  [[nodiscard]] std::vector<PythonChoice> pythons() const {
    if (!in_image_) return offered_pythons(situation_, request_.python_is_named, infos_.front()->id);
    std::vector<PythonChoice> all;
    for (const auto& version : situation_.knowledge.install.pythons) all.push_back({version.first(2), "/opt/venv"});
    all.push_back({{3, 7}, "/opt/venv"});  // vendors' old images have it
    return all;
  }

  /// False if a companion among the goals does not go with it.
  bool add_companions(FrameworkChoice& framework) const {
    for (const auto& goal : request_.goals) {
      const Package* installed = framework.kept == nullptr ? nullptr : situation_.machine.python->package(goal.id);
      if (!framework.info->accompanied_by(goal.id) ||
          (installed != nullptr && satisfies(installed->release(), goal.specifiers)))
        continue;
      const auto release = companion_release(framework, goal);
      if (!release && (framework.kept == nullptr || !goal.specifiers.empty())) return false;
      framework.companions.push_back(goal.id + (release ? pin_of(*release) : ""));
    }
    return true;
  }

  [[nodiscard]] bool brings_wanted_cupy(const FrameworkChoice& framework) const {
    if (framework.info->id != "chainer") return true;
    const std::string wanted = request_.specifiers("cupy");
    if (const Framework* cupy = situation_.machine.framework("cupy"); framework.kept != nullptr)
      return satisfies(cupy->release(), wanted);
    return any_of(framework.build().install, [&](const std::string& text) {
      return text.starts_with("cupy") && satisfies(Version::parse(after(text, "==")).value_or(Version()), wanted);
    });
  }

  Choices candidates_for(const FrameworkInfo& info) {
    const Goal& goal = *request_.goal(info.id);
    Choices all;
    const auto installed = as_installed(situation_, info);
    if (installed && satisfies(installed->choice.version, goal.specifiers) &&
        goal.cuda.value_or(installed->cuda) == installed->cuda)
      all.push_back(*installed);
    const bool pinned = any_of(request_.goals, [&](const Goal& one) {
      return !one.specifiers.empty() && (one.id == info.id || info.accompanied_by(one.id));
    });
    Refusal refusal;
    for (const auto& choice :
         offered_builds(situation_, info, {goal.specifiers, goal.cuda, pinned, in_image_}, refusal))
      all.push_back({&info, choice, choice.build->cuda});
    Choices fitting;
    for (auto& one : all) {
      if (add_companions(one) && brings_wanted_cupy(one)) fitting.push_back(one);
    }
    // Extensions build best with the very CUDA of the wheel.
    const auto matches = [&](const FrameworkChoice& one) {
      return satisfies(one.cuda, request_.specifiers("toolkit"));
    };
    for (auto from = fitting.begin(); from != fitting.end() && !request_.specifiers("toolkit").empty();) {
      const auto to = std::find_if(from + 1, fitting.end(), [&](const FrameworkChoice& one) {
        return from->kept != nullptr || one.choice.version != from->choice.version;
      });
      std::stable_partition(std::exchange(from, to), to, matches);
    }
    if (!fitting.empty()) return fitting;
    conflict_ = !all.empty() ? strf("No release of {} that suits this machine goes with {}", info.name,
                                    info.id == "chainer" ? "that CuPy" : "those versions of its companions")
                : refusal ? strf("No release of {} {}", goal.specifiers.empty() ? info.name : goal.text, refusal.text)
                          : strf("gpuready knows no GPU build of {}", goal.text);
    return fitting;
  }

  [[nodiscard]] Choices working_neighbours() const {
    Choices neighbours;
    for (const auto& info : situation_.knowledge.frameworks.all()) {
      const auto installed = has(infos_, &info) ? std::nullopt : as_installed(situation_, info);
      if (installed && installed->kept->has_own_cudnn) neighbours.push_back(*installed);
    }
    return neighbours;
  }

  [[nodiscard]] bool fits(const FrameworkChoice& next, const Stack& stack, const Choices& neighbours) const {
    const PythonChoice& python = *stack.python;
    if (next.kept != nullptr ? !python.directory.empty()
                             : python.read_only || !satisfies(python.version, next.choice.python))
      return false;
    // A vendor's image holds that vendor's framework alone.
    if (in_image_ && next.build().install.empty() && infos_.size() > 1) return false;
    const auto beside = [&](const FrameworkChoice& other) { return can_share(next, other); };
    return all_of(stack.frameworks, beside) && all_of(neighbours, beside);
  }

  /// Further frameworks only add to what is asked of a toolkit, and of each other.
  bool may_be_completed(const Stack& stack, const Choices& neighbours) {
    if (stack.frameworks.size() == infos_.size()) return true;
    if (Stack trial; request_.goal("toolkit") != nullptr) {
      const auto [toolkit, cudnn] = needs(stack);
      trial.frameworks = {stack.frameworks.front()};
      if (toolkit && !add_toolkit(trial, *toolkit, cudnn)) return false;
    }
    return std::all_of(candidates_.begin() + std::ssize(stack.frameworks), candidates_.end(),
                       [&](const Choices& later) {
                         return any_of(later, [&](const FrameworkChoice& one) { return fits(one, stack, neighbours); });
                       });
  }

  /// The first complete choice for each CUDA version of the first framework is weighed.
  bool extend(Stack& stack, const Choices& neighbours) {
    const std::size_t depth = stack.frameworks.size();
    if (depth == infos_.size()) return consider(stack);
    std::vector<int> solved;
    // Releases of one build with one cuDNN fare alike from here on.
    std::vector<std::pair<const FrameworkBuild*, std::optional<Version>>> tried;
    for (const auto& next : candidates_[depth]) {
      const std::pair kind(next.kept != nullptr ? nullptr : next.choice.build, next.own_cudnn());
      if (has(solved, next.cuda.major_part()) || has(tried, kind) || !fits(next, stack, neighbours)) continue;
      tried.push_back(kind);
      stack.frameworks.push_back(next);
      if (may_be_completed(stack, neighbours) && extend(stack, neighbours)) solved.push_back(next.cuda.major_part());
      stack.frameworks.pop_back();
    }
    return !solved.empty();
  }

  /// The goal cudnn, where a framework's copy does not meet it.
  [[nodiscard]] bool wants_own_cudnn(const Stack& stack) const {
    const Goal* goal = request_.goal("cudnn");
    const bool brought =
        any_of(stack.frameworks, [](const FrameworkChoice& one) { return one.own_cudnn().has_value(); });
    return goal != nullptr && (!brought || request_.goal("toolkit") != nullptr || !goal->specifiers.empty());
  }

  /// What the goals and the frameworks ask of a toolkit, and of cuDNN. Nothing if none is needed.
  [[nodiscard]] std::pair<std::optional<std::string>, std::optional<std::string>> needs(const Stack& stack) const {
    std::optional<std::string> toolkit;
    std::optional<std::string> cudnn;
    const auto add = [](std::optional<std::string>& to, const std::string& more) {
      to = join(words(to.value_or("") + "," + more, ","), ",");
    };
    if (wants_own_cudnn(stack)) add(cudnn, request_.specifiers("cudnn"));
    if (cudnn || request_.goal("toolkit") != nullptr) add(toolkit, request_.specifiers("toolkit"));
    for (const auto& framework : stack.frameworks) {
      if (framework.kept != nullptr || framework.build().toolkit.empty() ||
          (in_image_ && !framework.build().image.empty()))
        continue;
      add(toolkit, framework.build().toolkit);
      if (const auto& version = framework.build().cudnn)
        add(cudnn, strf(">={},=={}.*", version->str(), version->major_part()));
    }
    // Extensions are built with a toolkit of the framework's own major version.
    if (toolkit && !stack.frameworks.empty() && stack.frameworks.front().cuda != Version())
      add(toolkit, strf("=={}.*", stack.frameworks.front().cuda.major_part()));
    return {toolkit, cudnn};
  }

  bool add_toolkit(Stack& stack, const std::string& specifiers, const std::optional<std::string>& cudnn) {
    const auto wish_for = [&](const char* part, const std::string& wanted) {
      return ToolkitWish{wanted,
                         request_.goal("toolkit") != nullptr || wants_own_cudnn(stack) ||
                             (situation_.machine.system.windows &&
                              (request_.goal("cupy") != nullptr || request_.goal("chainer") != nullptr)),
                         !has(request_.unfinished, part), request_.as_user, in_image_};
    };
    auto [known, added] = toolkits_.try_emplace(specifiers);
    auto& [offered, refusal] = known->second;
    if (added) offered = offered_toolkits(situation_, wish_for("toolkit", specifiers), refusal);
    std::vector<ToolkitChoice> ordered = offered;
    // PyTorch warns of an extension that is built with another minor version.
    if (!stack.frameworks.empty() && infos_.front()->id == "torch" && !offered.empty() &&
        offered.front().kept == nullptr) {
      std::stable_partition(ordered.begin(), ordered.end(), [&, first = offered.front()](const ToolkitChoice& one) {
        return one.cuda == stack.frameworks.front().cuda && one.source == first.source &&
               one.compiler.state == first.compiler.state && reads_ptx_of(situation_, one.cuda);
      });
    }
    for (const auto& choice : ordered) {
      stack.toolkit = choice;
      if (cudnn) stack.cudnn = choose_cudnn(situation_, choice, wish_for("cudnn", *cudnn));
      if (!cudnn || stack.cudnn) return true;
    }
    if (!conflict_.empty()) return false;
    const std::string asked = request_.specifiers("toolkit").empty() ? "" : request_.goal("toolkit")->text;
    const std::string needed = stack.frameworks.empty() ? ""
                                                        : strf("{} {}, which is for CUDA {}", infos_.front()->name,
                                                               stack.frameworks.front().choice.version.str(),
                                                               stack.frameworks.front().cuda.str());
    const auto spelled = [](const std::string& text) { return replace_all(text, ".*", ""); };
    conflict_ = !offered.empty() ? strf("No cuDNN{} that gpuready knows suits both these GPUs and CUDA {}",
                                        spelled(*cudnn), offered.front().cuda.str())
                : !refusal && !needed.empty() && !asked.empty()
                    ? strf("{} does not go with {}", asked, needed)
                    : strf("No {}{} {}", asked.empty() ? "toolkit" : asked,
                           needed.empty() ? "" : " for " + needed + ",", refusal ? refusal.text : "exists");
    return false;
  }

  static auto rank(const Stack& stack, const Version& oldest_kept_python) {
    const auto& toolkit = stack.toolkit;
    const auto& python = stack.python;
    std::vector<Version> versions;
    for (const auto& framework : stack.frameworks) append(versions, {framework.choice.version});
    const auto kept = std::count_if(stack.frameworks.begin(), stack.frameworks.end(),
                                    [](const auto& one) { return one.kept != nullptr; });
    return std::tuple(python && python->directory.empty(), kept, !toolkit || toolkit->source != Source::by_hand,
                      toolkit && toolkit->kept != nullptr,
                      python && python->base && python->version >= oldest_kept_python, versions);
  }

  bool consider(Stack stack) {
    if (stack.python && stack.python->read_only && !only_keeps(stack)) return false;
    if (const auto [toolkit, cudnn] = needs(stack); toolkit && !add_toolkit(stack, *toolkit, cudnn)) return false;
    const Version& oldest = situation_.knowledge.install.oldest_kept_python;
    if (!best_ || rank(stack, oldest) > rank(*best_, oldest)) best_ = std::move(stack);
    return true;
  }

  /// Nothing at all has to be installed into the present Python.
  [[nodiscard]] bool only_keeps(const Stack& stack) const {
    return unmet_extras(request_, &*situation_.machine.python).empty() &&
           all_of(stack.frameworks, [&](const FrameworkChoice& one) {
             return one.companions.empty() && !any_of(framework_findings(situation_, *one.info, true), is_error);
           });
  }

  [[nodiscard]] std::string clash() const {
    Strings names;
    for (const FrameworkInfo* info : infos_) names.push_back(request_.goal(info->id)->text);
    const auto& python = situation_.machine.python;
    if (!request_.python_is_named || !python || in_image_)
      return strf(
          "No builds of {} that suit this machine can share one environment: they need different Pythons or CUDA "
          "libraries",
          join_and(names));
    return strf(
        "No build of {} that suits this machine fits {}, with its Python {} and its other frameworks. Leave --python "
        "out to get a new environment",
        join_and(names), python->prefix, python->version.value_or(Version()).str());
  }

  const Situation& situation_;
  const Request& request_;
  bool in_image_;
  std::vector<const FrameworkInfo*> infos_;
  std::vector<Choices> candidates_;
  std::map<std::string, std::pair<std::vector<ToolkitChoice>, Refusal>> toolkits_;
  std::optional<Stack> best_;
  std::string conflict_;
};

}  // namespace

std::optional<Version> FrameworkChoice::own_cudnn() const {
  if (kept != nullptr && kept->cudnn && kept->cudnn->version) return kept->cudnn->version->first(2);
  if (choice.build == nullptr) return std::nullopt;
  if (const FrameworkRelease* release = info->release(choice.version);
      release != nullptr && release->cudnn.contains(cuda))
    return release->cudnn.at(cuda);
  return build().toolkit.empty() ? build().cudnn : build().brings_cudnn;
}

Solution solve(const Situation& situation, const Situation& host, const Request& request, bool keeps_driver,
               bool in_image) {
  Solution solution;
  if (keeps_driver) solution = Solver(situation, request, in_image).run();
  if (solution.stack) return solution;
  for (const auto& driver : offered_drivers(host, request.specifiers("driver"))) {
    if (!driver.conflict.empty()) return {std::nullopt, keeps_driver ? solution.conflict : driver.conflict};
    const Situation driven = under_driver(situation, driver.branch);
    Solution found = Solver(driven, request, in_image).run();
    if (found.stack) found.stack->new_driver = driver;
    // A plain `nvcc a.cu` makes PTX, so a later driver that can read it is worth more than long-term support.
    const bool whole = found.stack && (!found.stack->toolkit || reads_ptx_of(driven, found.stack->toolkit->cuda));
    if (whole || !solution.stack) solution = std::move(found);
    if (whole) break;
  }
  return solution;
}

std::vector<const FrameworkInfo*> frameworks_of(const Knowledge& knowledge, const Request& request) {
  std::vector<const FrameworkInfo*> infos;
  for (const auto& info : knowledge.frameworks.all()) {
    // Chainer brings the CuPy that it can use.
    if (request.goal(info.id) != nullptr && (info.id != "cupy" || request.goal("chainer") == nullptr))
      infos.push_back(&info);
  }
  return infos;
}

Strings unmet_extras(const Request& request, const Python* python) {
  const auto met = [&](const std::string& text) {
    const auto requirement = Requirement::parse(text);
    const Package* package = python == nullptr || !requirement ? nullptr : python->package(requirement->name);
    return package != nullptr && satisfies(package->release(), requirement->specifiers);
  };
  Strings arguments;
  if (all_of(request.with, met) && all_of(request.listed, met) && !request.unlisted &&
      !has(request.unfinished, "extras"))
    return arguments;
  arguments = request.with;
  for (const auto& file : request.files) append(arguments, {"--requirement", file});
  return arguments;
}

}  // namespace gpuready
