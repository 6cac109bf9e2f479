#include "plan/fixes.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/loader.hpp"
#include "plan/plan.hpp"
#include "plan/system/bare.hpp"
#include "simulator.hpp"
#include "support.hpp"

namespace gpuready::fixes_test {

using simulation::Simulator;

struct Case {
  Simulator simulator;
  Strings frameworks;
  std::string title;

  [[nodiscard]] Situation situation() const { return {tables(), simulator.machine}; }
  /// Those that a plain `fix` takes on.
  [[nodiscard]] Findings findings() const {
    Findings found = diagnose(situation(), {}).findings;
    std::erase_if(found, [](const Finding& finding) { return finding.severity == Severity::note; });
    return found;
  }
  [[nodiscard]] Case after(const Steps& steps) const {
    Case result = *this;
    for (const auto& step : steps) {
      if (const auto* uninstall = step.get<change::PipUninstall>()) {
        Python& python = *result.simulator.machine.python;
        const Strings& names = uninstall->packages;
        std::erase_if(python.frameworks, [&](const Framework& one) { return has(names, one.package.name); });
        std::erase_if(python.packages, [&](const Package& one) { return has(names, one.name); });
      }
      result.simulator.take(step);
    }
    return result;
  }
};

/// Software that was installed for one GPU and driver, on a machine that may have others by now.
Case random_case(std::mt19937& random) {
  const auto any = [&](const auto& list) { return list[random() % list.size()]; };
  Case sample{Simulator(bare_system(tables(), "ubuntu-24.04"))};
  Machine& machine = sample.simulator.machine;
  machine.gpus = {{.name = "GPU", .capability = ComputeCapability{86}, .address = "0"}};
  machine.system.kernel = "6.8.0";
  machine.workplace->has_curl = true;
  sample.simulator.fit_driver(595, true);
  const Strings goals = any(std::vector<Strings>{
      {"driver"}, {"torch"}, {"torch==2.9.1"}, {"torch==2.6"}, {"jax"}, {"onnxruntime"}, {"torch", "jax"}});
  Request request;
  request.add_goals(tables(), goals);
  sample = sample.after(plan_setup(tables(), machine, request).steps);
  for (const auto& goal : request.goals) sample.frameworks.push_back(goal.id);
  sample.title = join(goals, " ");
  machine.gpus->clear();
  for (int count = random() % 3 == 0 ? 2 : 1; count > 0; --count) {
    const ComputeCapability capability{any(std::vector{61, 75, 86, 89, 89, 120})};
    machine.gpus->push_back({.name = "GPU", .capability = capability, .address = strf("{}", count)});
    sample.title += " " + capability.sm();
  }
  const int branch = any(std::vector{470, 535, 550, 570, 570, 580, 595});
  sample.simulator.fit_driver(branch, branch > 470 && machine.gpus->front().capability > ComputeCapability{70});
  sample.title += strf(", driver {}", branch);
  if (const std::string cuda = any(Strings{"", "12.4", "12.9", "13.0", "13.0"}); !cuda.empty()) {
    machine.workplace->gcc = 13;
    sample.simulator.fit_toolkit(version(cuda));
    sample.title += ", CUDA " + cuda;
  }
  return sample;
}

bool installs_a_driver(const Step& step) {
  const auto* apt = step.get<change::AptInstall>();
  return apt != nullptr && any_of(apt->arguments, [](const std::string& name) {
           return matches_any({"nvidia-driver-4*", "nvidia-driver-5*", "nvidia-open*", "cuda-drivers*"}, name);
         });
}

/// `setup` has its own solver, which keeps the driver whenever any software fits under it.
bool driver_can_stay(const Case& sample) {
  Request request{.python_is_named = sample.simulator.machine.python.has_value()};
  const bool has_framework = sample.frameworks != Strings{"driver"};
  request.add_goals(tables(), has_framework ? sample.frameworks : Strings{"toolkit"});
  const Plan plan = plan_setup(tables(), sample.simulator.machine, request);
  return !plan.conflict && !plan.replaces_driver;
}

/// Empty if the fix is enough, and no more than that. Throws Error for a step that only a person could take.
std::string fault_of_fix(const Case& sample) {
  const Findings findings = sample.findings();
  const Plan plan = plan_fix(sample.situation(), findings, {}, {});
  const auto drivers = std::count_if(plan.steps.begin(), plan.steps.end(), installs_a_driver);
  if (drivers > 1) return "two drivers are installed";
  if (drivers == 1 && cause_among(findings) == nullptr) return "the driver is replaced for a warning";
  if (drivers == 1 && driver_can_stay(sample)) return "the driver is replaced, and could have stayed";
  const std::vector<Fix> printed = choose_fixes(sample.situation(), diagnose(sample.situation(), {}).findings);
  for (const auto& step : plan.steps) {
    const auto same = [&](const Step& other) { return other.summary == step.summary && other.change == step.change; };
    if (!any_of(printed, [&](const Fix& fix) { return any_of(fix.steps, same); }))
      return "doctor does not print: " + step.summary.english();
  }
  const Findings left = sample.after(plan.steps).findings();
  if (cause_among(left) != nullptr) return "doctor then says: " + left.front().summary.english();
  for (const auto& id : sample.frameworks) {
    Steps without = plan.steps;
    const auto reinstalls = [&](const Step& step) {
      return step.part == Part(Part::fix, id) && !step.admin && step.change;
    };
    if (std::erase_if(without, reinstalls) > 0 && cause_among(sample.after(without).findings()) == nullptr)
      return id + " is installed again for nothing";
  }
  for (const auto& alternative : plan.alternatives) {
    const auto count = [&](const Findings& list) {
      return std::count_if(list.begin(), list.end(), [&](const Finding& one) { return one.id == alternative.cause; });
    };
    if (alternative.cause == "driver.too-old" && alternative.command[1] == "setup" &&
        count(sample.after(alternative.steps).findings()) >= count(findings))
      return "this does not help: " + alternative.summary.english();
  }
  return "";
}

/// With --gtest_shuffle and --gtest_repeat, it draws other cases each time.
TEST(Fix, IsEnoughAndNoMore) {
  std::mt19937 random(8 + testing::UnitTest::GetInstance()->random_seed() * static_cast<int>(GTEST_FLAG_GET(shuffle)));
  int judged = 0;
  for (int i = 0; i < 300; ++i) {
    const Case sample = random_case(random);
    try {
      EXPECT_EQ(fault_of_fix(sample), "") << sample.title;
      judged += sample.findings().empty() ? 0 : 1;
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), Simulator::needs_a_person) << sample.title;
    }
  }
  EXPECT_GT(judged, 150);
}

Finding about(const std::string& subject, Remedy remedy, Severity severity = Severity::error) {
  return {"library.missing", {}, {}, {std::move(remedy)}, severity, Subject(subject)};
}

TEST(Fix, RepairsNothingThatAnotherFixReplaces) {
  const Machine machine = machine_with({89}, "580");
  const Situation situation(tables(), machine);
  for (const Findings& findings : {
           Findings{about("torch", remedy::InstallFramework{"torch"}),
                    about("torch", remedy::InstallWheels{{"nvidia-cublas-cu12==12.4.5.8"}})},
           Findings{about("chainer", remedy::InstallFramework{"chainer"}),
                    about("cupy", remedy::InstallFramework{"cupy"})},
           Findings{about("cupy", remedy::InstallToolkit{12}),
                    about("toolkit", remedy::InstallToolkit{}, Severity::warning)},
       }) {
    const std::vector<Fix> fixes = choose_fixes(situation, findings);
    EXPECT_TRUE(fixes[1].steps == choose_fixes(situation, {findings[0]})[0].steps) << findings[1].subject.str();
  }
}

TEST(Fix, ChangesNoDriverForAWarningThatIsNotNamed) {
  using remedy::Action;
  const Machine machine = machine_with({89}, "570");
  const Situation situation(tables(), machine);
  for (const Remedy& one :
       std::vector<Remedy>{remedy::InstallDriver{}, Action::reinstall_driver, Action::rebuild_module,
                           Action::remove_linux_driver, Action::disable_nouveau}) {
    const Findings findings{about("driver", one, Severity::warning)};
    EXPECT_TRUE(choose_fixes(situation, findings)[0].steps.empty());
    EXPECT_FALSE(choose_fixes(situation, findings, {"library.missing"})[0].steps.empty());
  }
}

TEST(Fix, PutsNoWheelOnTheAccountsPathInWindows) {
  Machine machine = machine_with({89}, "580");
  machine.system.windows = true;
  const Situation situation(tables(), machine);
  const auto scope_of = [&](const std::string& directory) {
    return plan_steps(situation, {find_libraries_in(situation, directory, nullptr)})
        .at(0)
        .get<change::ChangeVariable>()
        ->scope;
  };
  EXPECT_EQ(scope_of("/env/Lib/site-packages/nvidia/cudnn/bin"), "/env");
  EXPECT_EQ(scope_of("C:/Program Files/NVIDIA/CUDNN/v9.1/bin"), "");
}

}  // namespace gpuready::fixes_test
