#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/toolkit_fit.hpp"
#include "plan/system_steps.hpp"

namespace gpuready {
namespace {

using remedy::Action;
using remedy::WindowsAction;

Step restart_windows() {
  return {"Save your work, and restart Windows",
          Step::Kind::command,
          {"shutdown.exe", "/r", "/t", "0"},
          false,
          true,
          Step::Where::windows};
}

/// `wsl --install` differs from build to build, and would add a distribution unasked.
Steps enable_features(const Situation& situation) {
  Strings features{"VirtualMachinePlatform"};
  if (situation.machine.system.windows_build < situation.knowledge.windows.one_feature_build)
    features.emplace_back("Microsoft-Windows-Subsystem-Linux");
  Steps steps;
  for (const auto& feature : features)
    steps.push_back(as_admin("Turn on what WSL 2 needs", {"dism.exe", "/online", "/enable-feature",
                                                          "/featurename:" + feature, "/all", "/norestart"}));
  steps.push_back(restart_windows());
  return steps;
}

Steps start_hypervisor(const Windows& windows) {
  const Step firmware = manual(
      "Turn on Intel VT-x or AMD SVM in the firmware settings. Inside a virtual machine, turn on nested "
      "virtualization.");
  if (!windows.hypervisor_switched_off && windows.hypervisor_runs == false &&
      windows.firmware_allows_virtualization == false)
    return {firmware};
  Steps steps{as_admin("Start the hypervisor at boot; have your BitLocker recovery key at hand",
                       {"bcdedit.exe", "/set", "hypervisorlaunchtype", "Auto"}),
              restart_windows()};
  if (!windows.hypervisor_switched_off) steps.insert(steps.begin(), firmware);
  return steps;
}

Steps use_wddm(const Machine& machine) {
  const Host* host = machine.windows_host();
  Steps steps;
  for (const auto& gpu : (host == nullptr ? machine.gpus : host->gpus).value_or(std::vector<Gpu>())) {
    if (gpu.tcc == true)
      steps.push_back(as_admin("Switch to WDDM. Some data-centre cards refuse, and cannot work in WSL",
                               {"nvidia-smi.exe", "-i", gpu.address, "-dm", "0"}));
  }
  steps.push_back(restart_windows());
  return steps;
}

Steps move_to_ascii(const Situation& situation, const Windows& windows) {
  using How = remedy::ChangeVariable::How;
  const std::string top = "C:/gpu";
  Steps steps{as_user("Keep your account, and make a folder with an ASCII name",
                      {"mkdir", "-Force", to_windows_path(top + "/temp")})};
  std::vector<remedy::ChangeVariable> changes{
      {How::set, "TEMP", top + "/temp"}, {How::set, "TMP", top + "/temp"}, {How::set, "PYTHONUTF8", "1"}};
  if (situation.machine.framework("cupy") != nullptr || has(windows.outside_ascii, "CUPY_CACHE_DIR"))
    changes.push_back({How::set, "CUPY_CACHE_DIR", top + "/cupy"});
  for (const auto& change : changes) append(steps, steps_for(situation, change));
  steps.push_back(
      manual(strf("Keep {}your CUDA sources under {} too.",
                  has(windows.outside_ascii, "python") ? "Python, its environments and " : "", to_windows_path(top))));
  return steps;
}

Steps copy_msbuild_files(const Situation& situation) {
  const Toolkit* toolkit = situation.machine.selected_toolkit();
  const VisualStudio* studio = toolkit == nullptr ? nullptr : studio_without_integration(situation, *toolkit);
  if (studio == nullptr || toolkit->msbuild_files.empty())
    return {
        manual("Run the CUDA installer again, with Visual Studio Integration ticked and the driver not. Or use CMake's "
               "Ninja generator, which needs none.")};
  return {as_admin(
      "Copy the toolkit's files for MSBuild",
      {"xcopy.exe", "/y", "/i", to_windows_path(toolkit->msbuild_files), to_windows_path(studio->customizations)})};
}

/// The oldest toolkit that takes an installed toolset and compiles for the GPUs.
std::optional<Version> toolkit_for_installed(const Situation& situation) {
  const CudaTable& cuda = situation.knowledge.cuda;
  const auto* release = first_where(cuda.releases(), [&](const CudaRelease& one) {
    const auto targets = cuda.targets_of(one.version).value_or(std::vector<ComputeCapability>());
    return one.has_toolkit && !accepted_toolsets(situation, {.version = one.version}).empty() &&
           all_of(situation.gpus, [&](const Gpu& gpu) { return !gpu.capability || has(targets, *gpu.capability); });
  });
  return release == nullptr ? std::nullopt : std::optional(release->version);
}

Steps steps_in_windows(const Situation& situation, WindowsAction action) {
  const WindowsTable& table = situation.knowledge.windows;
  const Windows windows = situation.machine.windows.value_or(Windows());
  switch (action) {
    case WindowsAction::enable_features:
      return enable_features(situation);
    case WindowsAction::start_hypervisor:
      return start_hypervisor(windows);
    case WindowsAction::update_wsl:
      return {as_user("Update WSL", {"wsl.exe", "--update"})};
    case WindowsAction::install_distribution:
      return {as_user("Install WSL with Ubuntu. If it asks for a restart, run this again afterwards",
                      {"wsl.exe", "--install", "-d", table.distribution})};
    case WindowsAction::use_wddm:
      return use_wddm(situation.machine);
    case WindowsAction::install_cxx_runtime:
      return {as_user("Install the current Visual C++ runtime. Never download single DLLs",
                      {"winget", "install", "--exact", "--id", table.runtime_package})};
    case WindowsAction::move_to_ascii:
      return move_to_ascii(situation, windows);
    case WindowsAction::copy_msbuild_files:
      return copy_msbuild_files(situation);
  }
  return {};
}

}  // namespace

Steps steps_for(const Situation& situation, WindowsAction action) {
  Steps steps = steps_in_windows(situation, action);
  for (auto& step : steps) step.where = Step::Where::windows;
  return steps;
}

Steps steps_for(const Situation& situation, const remedy::UseWsl& wanted) {
  const auto& windows = situation.machine.windows;
  const auto installed = (windows ? windows->wsl.distributions : std::nullopt).value_or(std::vector<WslDistribution>());
  const auto* chosen =
      first_where(installed, [](const WslDistribution& one) { return one.version == 2 && one.is_default; });
  if (chosen == nullptr) chosen = first_where(installed, [](const WslDistribution& one) { return one.version == 2; });
  Steps steps = chosen == nullptr ? steps_for(situation, WindowsAction::install_distribution) : Steps();
  steps.push_back(in_windows(as_user("Use it inside WSL 2. This tells what is needed there",
                                     {"gpuready", "doctor", wanted.goal, "--wsl",
                                      chosen == nullptr ? situation.knowledge.windows.distribution : chosen->name})));
  return steps;
}

Steps steps_for(const Situation& /*situation*/, const remedy::ConvertDistribution& wanted) {
  if (wanted.name.empty())
    return {manual("In Windows, find this distribution's name with \"wsl -l -v\", then run: wsl --set-version NAME 2")};
  return {in_windows(as_user("Convert this distribution; it closes, and this takes minutes",
                             {"wsl.exe", "--set-version", wanted.name, "2"}))};
}

std::optional<Steps> windows_steps_for(const Situation& situation, Action action) {
  if (action == Action::reboot) return Steps{restart_windows()};
  if (action == Action::read_kernel_log)
    return Steps{manual("In Event Viewer, read the System log's entries from nvlddmkm.")};
  if (action != Action::install_zlib) return std::nullopt;
  const auto& python = situation.machine.python;
  if (python && python->kind == "conda")
    return Steps{as_user("Install zlibwapi.dll", {"conda", "install", "-p", to_windows_path(python->prefix), "-c",
                                                  "conda-forge", "zlib-wapi"})};
  return Steps{
      manual("Update cuDNN to 8.9.7, which needs no zlibwapi.dll. Or put the 64-bit one from NVIDIA's cuDNN install "
             "guide beside cuDNN, on PATH.")};
}

Strings vcvars_call(const InstalledToolset& chosen) {
  const Version& version = chosen.toolset->version;
  // Without "call", cmd would take the quotes off a path that has brackets.
  Strings words{"call", to_windows_path(chosen.studio->vcvarsall), version < Version{14, 10} ? "x86_amd64" : "x64"};
  if (chosen.studio->toolsets.size() > 1) words.push_back("-vcvars_ver=" + version.first(2).str());
  return words;
}

Steps install_msvc(const Situation& situation, const Toolkit& toolkit) {
  const WindowsTable& table = situation.knowledge.windows;
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty()) {
    const VisualStudio* studio = accepted.back().studio;
    Strings command{"cmd.exe", "/k"};
    append(command, vcvars_call(accepted.back()));
    return {as_user(strf("Open a prompt with the 64-bit compiler of {}, and run nvcc there", studio->name), command)};
  }
  const ToolsetInfo* offer = nullptr;
  for (const auto& info : table.toolsets) {
    if (info.install && msvc_refusal(situation.knowledge, toolkit, {*info.install}).empty()) offer = &info;
  }
  const auto installed = installed_toolsets(situation.machine);
  const bool has_installer = !installed.empty() && installed.back().toolset->version >= Version{14, 10};
  Steps steps;
  if (offer == nullptr || offer->component.empty()) {
    steps.push_back(manual(strf(
        "Install {} with C++{}.",
        offer == nullptr ? "a Visual Studio that this toolkit's guide names" : strf("Visual Studio {}", offer->year),
        installed.empty() ? "" : ", beside the present one")));
  } else {
    if (!has_installer)
      steps.push_back(as_user("Install Visual Studio's Build Tools",
                              {"winget", "install", "--exact", "--id", table.build_tools_package, "--override",
                               "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"}));
    steps.push_back(manual(
        strf("In the Visual Studio Installer, under Modify and Individual components, see that \"{}\" is ticked.",
             offer->component)));
  }
  if (const auto other = toolkit_for_installed(situation))
    steps.push_back(manual(
        strf("Or keep Visual Studio as it is, and change to CUDA {}, which accepts it{}.", other->str(),
             too_old_for_cuda(situation.knowledge, situation.driver, *other) ? " and needs a newer driver" : "")));
  return steps;
}

}  // namespace gpuready
