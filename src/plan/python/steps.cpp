#include "plan/python/steps.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

Steps with_conda(const Situation& situation, const std::string& summary, const Strings& specs) {
  return {conda_install(situation, summary, situation.machine.python ? situation.machine.python->prefix : "", specs)};
}

/// Wheels for two CUDA major versions that unpack into one directory overwrite each other, so both have to go.
Strings clashing_wheels(const Situation& situation, const Installer& installer, int cuda_major) {
  Strings names;
  for (const auto& library : situation.knowledge.cuda.libraries()) {
    const Strings all = installer.installed_where(
        [&](const Package& package) { return package.name.starts_with(library.wheel + "-cu"); });
    const bool shares_directory = library.directory_for(cuda_major) == library.directory;
    if (!shares_directory ||
        all_of(all, [&](const std::string& name) { return name == library.wheel_for(cuda_major); }))
      continue;
    for (const auto& name : all) add_once(names, name);
  }
  return names;
}

std::string cudnn_wheel(const Situation& situation, int cuda_major) {
  return situation.knowledge.cuda.library("libcudnn.so")->wheel_for(cuda_major);
}

/// Holds cuDNN back where the newest no longer supports the oldest GPU. Empty if there is no need.
std::string cudnn_limit(const Situation& situation, int cuda_major, const Version& cudnn) {
  const CudnnSeries* series =
      situation.knowledge.cudnn.newest_series(cuda_major, situation.oldest_gpu(), cudnn.major_part());
  return series != nullptr && series->last ? strf("=={}.*", series->last->str()) : "";
}

Steps install_build(const Situation& situation, const FrameworkInfo& info, const BuildChoice& choice) {
  const Framework* neighbour = working_neighbour(situation, info);
  const bool apart = neighbour != nullptr &&
                     neighbour->cuda.value_or(Version()).major_part() != choice.build->cuda.major_part() &&
                     (choice.build->cudnn || info.id == "torch");
  const auto pythons = offered_pythons(situation, false, info.id);
  const auto* fresh = first_where(pythons, [&](const PythonChoice& one) {
    return !one.directory.empty() && satisfies(one.version, choice.python);
  });
  if (fresh == nullptr && choice.needs_other_python)
    return {
        manual(strf("Make an environment with Python {}, and run gpuready doctor {} in it.", choice.python, info.id))};
  const bool moves = apart || choice.needs_other_python || Installer(situation).present() == nullptr;
  Installer installer = moves && fresh != nullptr ? Installer(situation, *fresh) : Installer(situation);
  add_framework(situation, installer, info, choice, {}, false);
  Steps steps = std::move(installer).steps();
  if (apart)
    steps.insert(steps.begin(), advice(strf("In the present environment it would overwrite the cuDNN of {}.",
                                            situation.knowledge.frameworks.at(neighbour->id).name)));
  return steps;
}

/// pip mends nothing in the system's Python, and a wheel alone in a new environment would help no one.
Steps move_out_of_system_python(const Situation& situation) {
  const auto& python = situation.machine.python;
  Steps steps;
  for (const auto& framework : python && python->is_the_systems() ? python->frameworks : std::vector<Framework>()) {
    if (framework.build == Framework::Build::cuda)
      append(steps, steps_for(situation, remedy::InstallFramework{framework.id}));
  }
  return steps;
}

}  // namespace

Strings pip_arguments(const Situation& situation, const BuildChoice& choice, const Strings& requirements) {
  const FrameworkBuild& build = *choice.build;
  Strings arguments = build.prepare.empty() ? Strings() : Strings{"--no-build-isolation"};
  for (const auto& pattern : build.install) arguments.push_back(replace_all(pattern, "{}", choice.version.str()));
  append(arguments, requirements);
  for (const auto& clash : situation.knowledge.frameworks.clashes()) {
    const bool named = any_of(arguments, [&](const std::string& text) { return text.starts_with(clash.with); });
    if (!named && situation.knowledge.frameworks.at(clash.package).owns(build) &&
        satisfies(choice.version, clash.versions))
      arguments.push_back(clash.with + clash.allowed);
  }
  const int major = build.cuda.major_part();
  if (const std::string limit = build.cudnn && build.cudnn_floats ? cudnn_limit(situation, major, *build.cudnn) : "";
      !limit.empty())
    arguments.push_back(cudnn_wheel(situation, major) + limit);
  append(arguments, index_of(situation, choice));
  return arguments;
}

Strings index_of(const Situation& situation, const BuildChoice& choice) {
  const bool windows = situation.machine.python_is_for_windows();
  const std::string& index = windows ? choice.build->windows_index : choice.build->index;
  // Where the default index has this very build, the user's own mirror of it serves.
  const bool by_default =
      !windows && situation.knowledge.containers.default_torch_cuda(choice.version) == choice.build->cuda;
  return index.empty() || by_default ? Strings() : Strings{"--index-url", index};
}

void add_framework(const Situation& situation, Installer& installer, const FrameworkInfo& info,
                   const BuildChoice& choice, Strings companions, bool beside_others) {
  const FrameworkBuild& build = *choice.build;
  const FrameworkInfo& cupy = situation.knowledge.frameworks.at("cupy");
  Strings old = installer.installed_where([&](const Package& package) {
    return info.provided_by(package.name) || info.accompanied_by(package.name) ||
           (info.id == "chainer" && cupy.provided_by(package.name));
  });
  // JAX's extra brings its own companions. PyTorch's have to be named.
  for (const auto& name : info.id == "torch" ? old : Strings()) {
    if (info.accompanied_by(name) &&
        !any_of(companions, [&](const std::string& text) { return text.starts_with(name); }))
      companions.push_back(name);
  }
  if (!old.empty()) append(old, clashing_wheels(situation, installer, build.cuda.major_part()));
  installer.remove("Remove the present build", std::move(old));
  installer.install(strf("Install what {} is built with", info.name), build.prepare);
  installer.install(strf("Install {} {} for CUDA {}", info.name, choice.version.str(),
                         info.id == "torch" || build.cuda < Version{11} ? build.cuda.str() : build.cuda.first(1).str()),
                    pip_arguments(situation, choice, companions), beside_others ? Verb::pip_add : Verb::pip_install,
                    situation.knowledge.install.size_of(info.id));
  if (const Strings directories = unseen_directories(situation, installer.site_packages(), build); !directories.empty())
    installer.add({put_first(situation, "LD_LIBRARY_PATH", directories, installer.prefix())});
}

Strings unseen_directories(const Situation& situation, const std::string& site_packages, const FrameworkBuild& build) {
  return build.unseen_wheels ? wheel_directories(situation, site_packages, build.cuda.major_part()) : Strings();
}

Strings wheel_directories(const Situation& situation, const std::string& site_packages, int cuda_major) {
  Strings directories;
  for (const auto& library : situation.knowledge.cuda.libraries())
    add_once(directories, strf("{}/nvidia/{}/lib", site_packages, library.directory_for(cuda_major)));
  return directories;
}

Steps steps_for(const Situation& situation, const remedy::InstallFramework& wanted) {
  const FrameworkInfo& info = situation.knowledge.frameworks.at(wanted.id);
  const Framework* installed = situation.machine.framework(info.id);
  if (installed != nullptr && installed->package.from_conda && !info.conda.empty()) {
    const auto cuda = choose_toolkit(situation, "");
    if (cuda)
      return with_conda(situation, "Install a build that suits this machine",
                        {info.conda, strf("cuda-version={}", cuda->major_part())});
  }
  if (situation.machine.python_is_for_windows() && !has(info.platforms, "windows-x86_64"))
    return steps_for(situation, remedy::UseWsl{info.id});
  if (situation.machine.system.architecture != "x86_64") {
    return {manual(strf("Install a CUDA build of {} for this platform, as its own guide describes.", info.name))};
  }
  const auto choice = choose_build(situation, info);
  if (!choice)
    return {
        manual(strf("No published build of {} that gpuready knows runs on {}. Build it from source, or use NVIDIA's "
                    "container image.",
                    info.name, situation.gpus.size() > 1 ? "all of these GPUs" : "this machine"))};
  Steps steps = install_build(situation, info, *choice);
  if (!choice->needs_newer_driver) return steps;
  // The build that is installed may be the very one chosen, and then the driver is all that is wrong.
  const bool same = installed != nullptr && installed->cuda && installed->release() == choice->version &&
                    installed->cuda->major_part() == choice->build->cuda.major_part() &&
                    (info.id != "torch" || installed->cuda == choice->build->cuda);
  if (same) steps.clear();
  append(steps, steps_for(situation, remedy::InstallDriver{choice->build->cuda}));
  return steps;
}

Steps steps_for(const Situation& situation, const remedy::InstallWheels& wanted) {
  if (Steps steps = move_out_of_system_python(situation); !steps.empty()) return steps;

  Installer installer(situation);
  Strings absent;
  Strings damaged;
  for (const auto& text : wanted.requirements) {
    const auto requirement = Requirement::parse(text);
    const Package* package = requirement ? installer.installed(requirement->name) : nullptr;
    const bool met = package != nullptr && satisfies(package->release(), requirement->specifiers);
    add_once(met ? damaged : absent, met ? package->name + "==" + package->version : text);
  }
  if (!damaged.empty()) damaged.insert(damaged.begin(), {"--force-reinstall", "--no-deps"});
  installer.install("Install what is needed", std::move(absent));
  installer.install("Install again what has lost its files", std::move(damaged));
  return std::move(installer).steps();
}

Steps install_framework_cudnn(const Situation& situation, const Framework& framework) {
  const auto cudnn = framework.cudnn_wanted ? framework.cudnn_wanted
                     : framework.cudnn      ? framework.cudnn->version
                                            : std::nullopt;
  if (situation.machine.python_is_for_windows() && framework.id == "torch")
    return steps_for(situation, remedy::InstallFramework{framework.id});
  if (situation.machine.python_is_for_windows() && framework.id != "onnxruntime" && framework.cuda && cudnn &&
      !framework.package.from_conda) {
    return {
        manual(strf("Install cuDNN {} for CUDA {} from https://developer.nvidia.com/cudnn-archive, and put the folder "
                    "with its DLLs on PATH.",
                    cudnn->first(2).str(), framework.cuda->major_part()))};
  }
  if (!framework.cuda || !cudnn || framework.cuda->major_part() < 11) {
    return {manual(
        "Install the cuDNN that this framework's guide names, from https://developer.nvidia.com/cudnn-archive.")};
  }
  const int major = framework.cuda->major_part();
  const std::string limit = cudnn_limit(situation, major, *cudnn);
  const std::string range = limit.empty() ? strf(">={},<{}", cudnn->str(), cudnn->major_part() + 1) : limit;
  if (framework.package.from_conda)
    return with_conda(situation, "Install cuDNN again", {"--force-reinstall", "cudnn" + replace_all(range, "==", "=")});

  if (Steps steps = move_out_of_system_python(situation); !steps.empty()) return steps;
  const std::string name = cudnn_wheel(situation, major);
  const bool pinned = contains(framework.cudnn_wheel, "==");
  const std::string requirement = pinned ? framework.cudnn_wheel : name + range;
  Installer installer(situation);
  const Strings present =
      installer.installed_where([](const Package& package) { return package.name.starts_with("nvidia-cudnn-cu"); });
  if (present.empty() || present == Strings{name}) return steps_for(situation, remedy::InstallWheels{{requirement}});
  installer.remove("Remove the cuDNN wheels, which share one folder", present);
  installer.install("Install the one that this framework needs", {requirement});
  return std::move(installer).steps();
}

}  // namespace gpuready
