// The rules whose facts a directory cannot show. tests/program/test_causes.py has the rest.
#include "diagnose/diagnose.hpp"

#include <gtest/gtest.h>

#include "diagnose/wsl/wsl.hpp"
#include "support.hpp"

namespace gpuready::diagnose_test {

std::string first_finding(const Machine& machine) {
  const Findings findings = diagnose(Situation(tables(), machine), {}).findings;
  return findings.empty() ? "" : findings.front().id;
}

std::string visible(const std::string& value, const char* order = nullptr) {
  Machine machine = machine_with({61, 89, 75}, "580.95.05");
  for (auto& gpu : machine.gpus.value()) gpu.uuid = "GPU-" + gpu.capability->sm() + "-rest";
  machine.system.variables->emplace("CUDA_VISIBLE_DEVICES", value);
  if (order != nullptr) machine.system.variables->emplace("CUDA_DEVICE_ORDER", order);
  const Situation situation(tables(), machine);
  Strings names;
  for (const auto& gpu : situation.gpus) names.push_back(gpu.capability->str());
  return situation.all_hidden ? "none" : join(names, " ");
}

TEST(Visibility, FollowsTheDriversReadingOfTheVariable) {
  EXPECT_EQ(visible("0"), "8.9");
  EXPECT_EQ(visible("0", "PCI_BUS_ID"), "6.1");
  EXPECT_EQ(visible("2, 0,-1,1"), "7.5 8.9");
  EXPECT_EQ(visible("GPU-sm_75"), "7.5");
  EXPECT_EQ(visible("MIG-1234"), "6.1 8.9 7.5");
  for (const char* value : {"", "-1", "3", "NoDevFiles", "all", "\"0\"", "0,0", "GPU-other"})
    EXPECT_EQ(visible(value), "none") << value;
}

TEST(DeviceNodes, OnlyTheControlNodesOrEveryGpuBeingDeniedIsAFault) {
  Machine machine = machine_with({89, 89}, "580.95.05");
  machine.driver.kernel->denied_nodes = {"/dev/nvidia1"};
  EXPECT_EQ(first_finding(machine), "");
  machine.driver.kernel->denied_nodes = {"/dev/nvidia0", "/dev/nvidia1"};
  EXPECT_EQ(first_finding(machine), "gpu.device-permissions");
  machine.driver.kernel->denied_nodes = {"/dev/nvidiactl"};
  EXPECT_EQ(first_finding(machine), "gpu.device-permissions");
}

TEST(LiveDriver, ItsErrorNamesTheCauseWhereTheFilesLookRight) {
  for (const auto& [code, cause] : {std::pair(0, ""),
                                    {2, "gpu.out-of-memory"},
                                    {34, "driver.stub-loaded"},
                                    {46, "gpu.busy"},
                                    {100, "driver.unresponsive"},
                                    {802, "driver.fabric-manager"},
                                    {803, "driver.version-mismatch"},
                                    {804, "driver.compat-misuse"},
                                    {999, "driver.uvm-broken"}}) {
    Machine machine = machine_with({89}, "580.95.05");
    machine.driver.cuda_call = DriverCall{.code = code};
    EXPECT_EQ(first_finding(machine), cause) << code;
  }
}

TEST(LiveDriver, OneThatStartsOutweighsItsFiles) {
  Machine machine = machine_with({89}, "580.95.05");
  machine.driver.cuda.reset();
  machine.driver.kernel->module.reset();
  EXPECT_EQ(first_finding(machine), "driver.missing");
  machine.driver.cuda_call = DriverCall();
  EXPECT_EQ(first_finding(machine), "");
}

TEST(Wsl, AProjectOnAWindowsDriveIsAWarning) {
  Machine machine{.wsl = Wsl{.has_dxg = true, .has_libcuda = true},
                  .driver = {.cuda = DriverLibrary{.kind = DriverLibrary::Kind::wsl}}};
  EXPECT_EQ(first_finding(machine), "");
  machine.wsl->project_on_windows = "/mnt/c/work";
  EXPECT_EQ(first_finding(machine), "wsl.project-on-windows-drive");
  EXPECT_EQ(diagnose(Situation(tables(), machine), {}).cause(), nullptr);
}

TEST(Wsl, OnlyAFindingAboutEveryGpuMeansThatWslGetsNone) {
  const Machine machine = machine_with({89, 89}, "580.95.05");
  const Situation situation(tables(), machine);
  std::vector<Gpu> gpus = situation.gpus;
  gpus[0].tcc = true;
  EXPECT_FALSE(is_no_gpu_for_wsl(not_passed_to_wsl(situation, gpus, std::nullopt).value()));
  gpus[1].tcc = true;
  EXPECT_TRUE(is_no_gpu_for_wsl(not_passed_to_wsl(situation, gpus, std::nullopt).value()));
}

TEST(Account, LibrariesOnItsPathAreAWarningOnlyWhereThatFactIsFilled) {
  Machine machine = machine_with({89}, "580.95.05");
  EXPECT_EQ(first_finding(machine), "");
  machine.system.account_library_directories = {"/store/cuda/lib"};
  const Findings findings = diagnose(Situation(tables(), machine), {}).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].id, "library.shadowed");
  EXPECT_EQ(findings[0].severity, Severity::warning);
  EXPECT_EQ(findings[0].subject.str(), "system");
  EXPECT_EQ(std::get<remedy::UnshareLibraries>(findings[0].remedies.at(0)).directories, Strings{"/store/cuda/lib"});
}

TEST(Libraries, ThoseThatFailForOneCauseAreOneFinding) {
  Machine machine = machine_with({89}, "580.95.05");
  Framework& framework =
      machine.python->frameworks.emplace_back(Framework{.id = "torch", .build = Framework::Build::cuda});
  for (const char* name : {"libcublas.so.12", "libcufft.so.11", "libcurand.so.10"})
    framework.libraries.push_back({.library = {.name = name}});
  const Findings findings = diagnose(Situation(tables(), machine), {}).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].summary.id(), "diagnose.and_other_libraries");
  EXPECT_EQ(findings[0].summary.arguments().at(0).value.id(), "diagnose.cannot_load_library");
  EXPECT_EQ(findings[0].evidence.size(), 3);
}

TEST(Unknown, AMachineOfWhichNothingIsKnownDrawsNoFindingAndNoAnswer) {
  const Machine machine;
  const Diagnosis diagnosis = diagnose(Situation(tables(), machine), {"gpu", "driver", "toolkit", "cudnn", "torch"});
  EXPECT_TRUE(diagnosis.findings.empty());
  for (const auto& answer : diagnosis.goals) EXPECT_FALSE(answer.ready.has_value()) << answer.goal;
}

}  // namespace gpuready::diagnose_test
