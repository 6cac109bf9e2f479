#include "plan/system/steps.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "plan/python/environment.hpp"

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
    steps.push_back(
        automatic(strf("Turn on the feature {}, which WSL 2 needs", feature), Verb::enable_feature, {feature}));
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
  Steps steps{
      automatic("Start the hypervisor at boot; have your BitLocker recovery key at hand", Verb::start_hypervisor),
      restart_windows()};
  if (!windows.hypervisor_switched_off) steps.insert(steps.begin(), firmware);
  return steps;
}

Steps use_wddm(const Machine& machine) {
  const Host* host = machine.windows_host();
  Steps steps;
  for (const auto& gpu : (host == nullptr ? machine.gpus : host->gpus).value_or(std::vector<Gpu>())) {
    if (gpu.tcc == true)
      steps.push_back(
          automatic("Switch to WDDM, once the work on that GPU is saved: the driver may restart and end it. If a "
                    "data-centre card refuses, try MCDM, with -dm 2",
                    Verb::use_wddm, {gpu.address}));
  }
  steps.push_back(restart_windows());
  return steps;
}

Steps keep_out_of_profile(const Situation& situation, const Windows& windows) {
  Steps steps = move_to_ascii(situation, situation.machine.framework("cupy") != nullptr);
  steps.push_back(advice(strf("Keep {}your CUDA sources under {} too.",
                              has(windows.outside_ascii, "python") ? "Python, its environments and " : "",
                              to_windows_path(ascii_directory))));
  return steps;
}

Steps copy_msbuild_files(const Situation& situation) {
  const Toolkit* toolkit = situation.machine.selected_toolkit();
  const VisualStudio* studio = toolkit == nullptr ? nullptr : studio_without_integration(situation, *toolkit);
  if (studio == nullptr || toolkit->msbuild_files.empty())
    return {
        manual("Run the CUDA installer again, with Visual Studio Integration ticked and the driver not. Or use CMake's "
               "Ninja generator, which needs none.")};
  return {automatic("Copy the toolkit's files for MSBuild", Verb::copy_msbuild_files,
                    {to_windows_path(toolkit->msbuild_files), to_windows_path(studio->customizations)})};
}

/// The toolkit to change to for the sake of an installed toolset: of PyTorch's major version, if that is there.
std::optional<ToolkitChoice> toolkit_for_installed(const Situation& situation) {
  const Framework* torch = situation.machine.framework("torch");
  Refusal ignored;
  const auto offered = offered_toolkits(
      situation, {torch != nullptr && torch->cuda ? strf("=={}.*", torch->cuda->major_part()) : ""}, ignored);
  const auto* choice = first_where(
      offered, [](const ToolkitChoice& one) { return one.compiler.state == CompilerChoice::State::at_hand; });
  return choice == nullptr ? std::nullopt : std::optional(*choice);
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
      return {automatic("Update WSL, which ends every program that runs in it", Verb::update_wsl)};
    case WindowsAction::install_distribution:
      return {
          automatic("Install Ubuntu, which asks for a user name and a password; type exit at its prompt. If it asks "
                    "for a restart, run this again afterwards",
                    Verb::install_distribution, {table.distribution})};
    case WindowsAction::use_wddm:
      return use_wddm(situation.machine);
    case WindowsAction::install_cxx_runtime:
      return {automatic(strf("Install the current Visual C++ runtime from {}. Never download single DLLs",
                             situation.knowledge.install.cxx_runtime),
                        Verb::install_cxx_runtime, {situation.knowledge.install.cxx_runtime})};
    case WindowsAction::move_to_ascii:
      return keep_out_of_profile(situation, windows);
    case WindowsAction::enable_gpus:
      return {
          automatic("Enable it, as Enable device in Device Manager (devmgmt.msc) does. A laptop's own program may have "
                    "switched it off to save power.",
                    Verb::enable_gpus)};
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

const WslDistribution* usable_distribution(const Machine& windows) {
  if (!windows.windows || !windows.windows->wsl.distributions) return nullptr;
  const auto& installed = *windows.windows->wsl.distributions;
  const auto* chosen =
      first_where(installed, [](const WslDistribution& one) { return one.version == 2 && one.is_default; });
  return chosen != nullptr ? chosen
                           : first_where(installed, [](const WslDistribution& one) { return one.version == 2; });
}

Steps steps_for(const Situation& /*situation*/, const remedy::UseWsl& wanted) {
  return {in_windows(as_user("Use it inside WSL 2. This shows what that takes, and asks before it changes anything",
                             {"gpuready", "setup", wanted.goal, "--in", "wsl"}))};
}

Steps steps_for(const Situation& situation, const remedy::DropWslSetting& wanted) {
  const std::string key(after(wanted.name, "."));
  if (!wanted.name.starts_with("wsl2."))
    return {automatic(strf("Remove that line, {}=false, from /etc/wsl.conf.", key), Verb::set_wsl_conf,
                      {lower(wanted.name), ""})};
  const auto& windows = situation.machine.windows;
  const std::string file = windows ? windows->wsl.settings.file : "";
  const std::string summary = key == "swap" ? R"(Remove swap=0 from %UserProfile%\.wslconfig. It makes nothing faster.)"
                                            : strf("Remove that line, {}, from .wslconfig.", key);
  if (file.empty()) return {manual(summary)};
  const Step step = automatic(summary, Verb::drop_wsl_setting, {file, lower(wanted.name)});
  return {file.starts_with('/') ? step : in_windows(step)};
}

Steps move_to_ascii(const Situation& situation, bool for_cupy) {
  const System& system = situation.machine.system;
  const Strings outside = situation.machine.windows ? situation.machine.windows->outside_ascii : Strings();
  const auto directory = [](const char* name) { return join_path(ascii_directory, name); };
  Steps steps;
  if (outside.empty()) return steps;
  if (has(outside, "TEMP") || has(outside, "TMP")) {
    steps = {automatic("Keep your account, and make a folder with an ASCII name", Verb::make_directory,
                       {to_windows_path(directory("temp"))}),
             set_variable(situation, "TEMP", directory("temp")), set_variable(situation, "TMP", directory("temp"))};
  }
  if (system.variable("PYTHONUTF8") != "1")
    append(steps, {set_variable(situation, "PIP_CACHE_DIR", directory("pip")),
                   set_variable(situation, "CUDA_CACHE_PATH", directory("kernels")),
                   set_variable(situation, "PYTHONUTF8", "1")});
  if ((for_cupy && !system.variable("CUPY_CACHE_DIR")) || has(outside, "CUPY_CACHE_DIR"))
    steps.push_back(set_variable(situation, "CUPY_CACHE_DIR", directory("cupy")));
  return steps;
}

Steps steps_for(const Situation& /*situation*/, const remedy::ConvertDistribution& wanted) {
  if (wanted.name.empty())
    return {manual("In Windows, find this distribution's name with \"wsl -l -v\", then run: wsl --set-version NAME 2")};
  return {in_windows(automatic("Convert this distribution, which ends every program in it and takes minutes",
                               Verb::convert_distribution, {wanted.name}))};
}

std::optional<Steps> windows_steps_for(const Situation& situation, Action action) {
  if (action == Action::reboot) return Steps{restart_windows()};
  if (action == Action::read_kernel_log)
    return Steps{manual("In Event Viewer, read the System log's entries from nvlddmkm.")};
  if (action != Action::install_zlib) return std::nullopt;
  const auto& python = situation.machine.python;
  if (python && python->kind == "conda")
    return Steps{conda_install(situation, "Install zlibwapi.dll", python->prefix, {"zlib-wapi"})};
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

Step install_toolset(const Situation& situation, const Toolkit& toolkit) {
  const InstallTable& table = situation.knowledge.install;
  const ToolsetInfo* offer = toolset_to_install(situation.knowledge, toolkit);
  const char* beside = installed_toolsets(situation.machine).empty() ? "" : ", beside the present one";
  if (offer == nullptr)
    return manual(strf("Install a Visual Studio that this toolkit's guide names, with C++{}.", beside));
  if (offer->component.empty()) return manual(strf("Install Visual Studio {} with C++{}.", offer->year, beside));
  return sized(automatic(strf("Install Visual Studio's Build Tools from {}, with C++ and MSVC {} of Visual Studio {}{}",
                              table.build_tools, offer->install->str(), offer->year, beside),
                         Verb::install_build_tools, {table.build_tools, offer->component}),
               table.size_of("build_tools"));
}

Steps mend_msvc(const Situation& situation, const Toolkit& toolkit) {
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty()) {
    Strings command{"cmd.exe", "/k"};
    append(command, vcvars_call(accepted.back()));
    return {as_user(
        strf("Open a prompt with the 64-bit compiler of {}, and run nvcc there; gpuready run -- nvcc does the same",
             accepted.back().studio->name),
        command)};
  }
  const Step install = install_toolset(situation, toolkit);
  if (const auto other = toolkit_for_installed(situation)) {
    Steps steps = toolkit_steps(situation, *other, false);
    steps.push_back(advice(strf(
        "That keeps Visual Studio as it is, and changes to CUDA {}, which accepts it. To keep this toolkit instead: {}",
        other->cuda.str(), install.summary)));
    return steps;
  }
  Steps steps{install};
  if (const auto other = toolkit_for_installed(under_driver(situation, choose_driver(situation).branch)))
    steps.push_back(
        advice(strf("Or keep Visual Studio as it is, and change to CUDA {}, which accepts it and needs a newer driver.",
                    other->cuda.str())));
  return steps;
}

}  // namespace gpuready
