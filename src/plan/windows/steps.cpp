#include "base/list.hpp"
#include "base/path.hpp"
#include "msg/plan.hpp"
#include "plan/subjects.hpp"
#include "toolchain/installed.hpp"

namespace gpuready {
namespace {

using remedy::WindowsAction;

Step restart_windows() {
  Step step = as_user(msg::restart_windows(), {"shutdown.exe", "/r", "/t", "0"});
  step.reboot = true;
  return in_windows(step);
}

/// `wsl --install` differs from build to build, and would add a distribution unasked.
Steps enable_features(const Situation& situation) {
  Strings features{"VirtualMachinePlatform"};
  if (situation.machine.system.windows_build < situation.knowledge.windows.one_feature_build)
    features.emplace_back("Microsoft-Windows-Subsystem-Linux");
  Steps steps;
  for (const auto& feature : features)
    steps.push_back(automatic(msg::enable_feature(feature), change::EnableFeature{feature}));
  steps.push_back(restart_windows());
  return steps;
}

Steps start_hypervisor(const Windows& windows) {
  const Step firmware = manual(msg::enable_virtualization());
  if (!windows.hypervisor_switched_off && windows.hypervisor_runs == false &&
      windows.firmware_allows_virtualization == false)
    return {firmware};
  Steps steps{automatic(msg::start_hypervisor(), change::StartHypervisor{}), restart_windows()};
  if (!windows.hypervisor_switched_off) steps.insert(steps.begin(), firmware);
  return steps;
}

Steps use_wddm(const Machine& machine) {
  const Host* host = machine.windows_host();
  Steps steps;
  for (const auto& gpu : (host == nullptr ? machine.gpus : host->gpus).value_or(std::vector<Gpu>())) {
    if (gpu.tcc == true) steps.push_back(automatic(msg::use_wddm(), change::UseWddm{gpu.address}));
  }
  steps.push_back(restart_windows());
  return steps;
}

Steps keep_out_of_profile(const Situation& situation, const Windows& windows) {
  Strings installed;
  for (const auto& framework : situation.frameworks()) installed.push_back(framework.id);
  Steps steps = move_to_ascii(situation, installed);
  const std::string directory = to_windows_path(ascii_directory);
  steps.push_back(advice(has(windows.outside_ascii, "python") ? msg::keep_python_in_ascii(directory)
                                                              : msg::keep_sources_in_ascii(directory)));
  return steps;
}

Steps copy_msbuild_files(const Situation& situation) {
  const Toolkit* toolkit = situation.machine.selected_toolkit();
  const VisualStudio* studio = toolkit == nullptr ? nullptr : studio_without_integration(situation, *toolkit);
  if (studio == nullptr || toolkit->msbuild_files.empty()) return {manual(msg::rerun_cuda_installer())};
  return {automatic(msg::copy_msbuild_files(), change::CopyMsbuildFiles{to_windows_path(toolkit->msbuild_files),
                                                                        to_windows_path(studio->customizations)})};
}

/// Returns a toolkit that accepts an installed toolset. If a framework builds extensions, it has its major version.
std::optional<ToolkitChoice> toolkit_for_installed(const Situation& situation) {
  const Framework* framework = first_where(situation.frameworks(), [&](const Framework& one) {
    return one.cuda && situation.knowledge.frameworks.at(one.id).has_extensions;
  });
  const auto offers =
      offered_toolkits(situation, {framework != nullptr ? any_release_of(framework->cuda->major_part()) : ""});
  const auto* choice = first_where(
      offers.choices, [](const ToolkitChoice& one) { return one.compiler.state == CompilerChoice::State::installed; });
  return choice == nullptr ? std::nullopt : std::optional(*choice);
}

}  // namespace

Steps steps_for(const Situation& situation, WindowsAction action) {
  const WindowsTable& table = situation.knowledge.windows;
  const Windows windows = situation.machine.windows.value_or(Windows());
  switch (action) {
    case WindowsAction::enable_features:
      return enable_features(situation);
    case WindowsAction::start_hypervisor:
      return start_hypervisor(windows);
    case WindowsAction::update_wsl:
      return {automatic(msg::update_wsl(), change::UpdateWsl{})};
    case WindowsAction::install_distribution:
      return {automatic(msg::install_ubuntu(), change::InstallDistribution{table.distribution})};
    case WindowsAction::use_wddm:
      return use_wddm(situation.machine);
    case WindowsAction::install_cxx_runtime:
      return {automatic(msg::install_cxx_runtime(situation.knowledge.install.cxx_runtime),
                        change::InstallCxxRuntime{situation.knowledge.install.cxx_runtime})};
    case WindowsAction::move_to_ascii:
      return keep_out_of_profile(situation, windows);
    case WindowsAction::enable_gpus:
      return {automatic(msg::enable_gpus(), change::EnableGpus{})};
    case WindowsAction::copy_msbuild_files:
      return copy_msbuild_files(situation);
  }
  return {};
}

Steps move_to_ascii(const Situation& situation, const Strings& frameworks) {
  const System& system = situation.machine.system;
  const Strings outside = situation.machine.windows ? situation.machine.windows->outside_ascii : Strings();
  const auto directory = [](const std::string& name) { return join_path(ascii_directory, name); };
  Steps steps;
  if (outside.empty()) return steps;
  if (has(outside, "TEMP") || has(outside, "TMP")) {
    steps = {automatic(msg::make_ascii_directory(), change::MakeDirectory{to_windows_path(directory("temp"))}),
             assign_variable(situation, "TEMP", directory("temp")),
             assign_variable(situation, "TMP", directory("temp"))};
  }
  if (system.variable("PYTHONUTF8") != "1")
    append(steps, {assign_variable(situation, "PIP_CACHE_DIR", directory("pip")),
                   assign_variable(situation, "CUDA_CACHE_PATH", directory("kernels")),
                   assign_variable(situation, "PYTHONUTF8", "1")});
  for (const auto& info : situation.knowledge.frameworks.all()) {
    const std::string& cache = info.cache_variable;
    if (!cache.empty() && ((has(frameworks, info.id) && !system.variable(cache)) || has(outside, cache)))
      steps.push_back(assign_variable(situation, cache, directory(info.id)));
  }
  return steps;
}

std::optional<Steps> windows_steps_for(const Situation& situation, remedy::Action action) {
  using remedy::Action;
  if (action == Action::reboot) return Steps{restart_windows()};
  if (action == Action::read_kernel_log) return Steps{manual(msg::read_event_log())};
  if (action != Action::install_zlib) return std::nullopt;
  const auto& python = situation.machine.python;
  if (python && python->kind == Python::Kind::conda)
    return Steps{conda_install(situation, msg::install_zlibwapi(), python->prefix, {"zlib-wapi"})};
  return Steps{manual(msg::update_cudnn_for_zlib())};
}

Step install_toolset(const Situation& situation, const Toolkit& toolkit) {
  const InstallTable& table = situation.knowledge.install;
  const ToolsetInfo* offer = toolset_to_install(situation.knowledge, toolkit);
  Step step = manual(msg::install_named_studio());
  if (offer != nullptr && offer->component.empty()) {
    step = manual(msg::install_studio(offer->year));
  } else if (offer != nullptr) {
    step =
        automatic(msg::install_build_tools({.toolset = *offer->install, .url = table.build_tools, .year = offer->year}),
                  change::InstallBuildTools{table.build_tools, offer->component});
    step.size = table.size_of("build_tools");
  }
  if (!installed_toolsets(situation.machine).empty()) step.summary = msg::beside_present_studio(step.summary);
  return step;
}

Steps fix_msvc(const Situation& situation, const Toolkit& toolkit) {
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty()) {
    Strings command{"cmd.exe", "/k"};
    append(command, vcvars_call(accepted.back()));
    return {as_user(msg::open_studio_prompt(accepted.back().studio->name), command)};
  }
  const Step install = install_toolset(situation, toolkit);
  if (const auto other = toolkit_for_installed(situation)) {
    Steps steps = toolkit_steps(situation, *other);
    steps.push_back(advice(msg::or_keep_toolkit({.cuda = other->cuda.str(), .step = install.summary})));
    return steps;
  }
  Steps steps{install};
  if (const auto other = toolkit_for_installed(under_driver(situation, choose_driver(situation).branch)))
    steps.push_back(advice(msg::or_keep_studio(other->cuda.str())));
  return steps;
}

}  // namespace gpuready
