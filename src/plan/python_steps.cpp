#include "plan/python_steps.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/choices.hpp"
#include "plan/system_steps.hpp"

namespace gpuready {
namespace {

/// Collects pip or uv commands for one environment.
class Installer {
 public:
  explicit Installer(const Machine& machine) : python_(machine.python), windows_(machine.python_is_for_windows()) {
    const auto& python = machine.python;
    if (python && !python->externally_managed) {
      interpreter_ = spelled(python->interpreter.empty() ? python->prefix + "/bin/python" : python->interpreter);
      uv_ = python->kind == "uv" && python->package("pip") == nullptr;
      if (python->kind == "venv" && python->package("pip") == nullptr)
        steps_.push_back(as_user("Give the environment pip", {interpreter_, "-m", "ensurepip"}));
      return;
    }
    start_afresh("Make a virtual environment: the system's Python is its package manager's", ".venv");
  }

  void start_afresh(const std::string& summary, const std::string& folder) {
    const std::string usual = windows_ ? "py" : "python3";
    steps_ = {as_user(summary, {python_ && !python_->interpreter.empty() ? spelled(python_->interpreter) : usual, "-m",
                                "venv", folder})};
    if (windows_ && !python_)
      steps_.insert(steps_.begin(),
                    manual("Install Python from https://www.python.org/downloads, with its py launcher."));
    interpreter_ = windows_ ? strf(R"(.\{}\Scripts\python.exe)", folder) : folder + "/bin/python";
    fresh_ = true;
    uv_ = false;
  }

  /// Null in an environment that is only now being made.
  [[nodiscard]] const Package* installed(const std::string& name) const {
    return fresh_ || !python_ ? nullptr : python_->package(name);
  }

  template <typename Test>
  [[nodiscard]] Strings installed_where(Test test) const {
    Strings names;
    for (const auto& package : fresh_ || !python_ ? std::vector<Package>() : python_->packages) {
      if (test(package)) add_once(names, package.name);
    }
    return names;
  }

  void remove(const std::string& summary, Strings names) {
    if (names.empty()) return;
    if (!uv_) names.insert(names.begin(), "-y");
    run(summary, "uninstall", std::move(names));
  }

  void install(const std::string& summary, Strings arguments) {
    if (!arguments.empty()) run(summary, "install", std::move(arguments));
  }

  Steps steps() && {
    for (auto& step : steps_) step.where = windows_ ? Step::Where::windows : step.where;
    return std::move(steps_);
  }

 private:
  [[nodiscard]] std::string spelled(const std::string& path) const { return windows_ ? to_windows_path(path) : path; }

  void run(const std::string& summary, const char* verb, Strings arguments) {
    Strings command =
        uv_ ? Strings{"uv", "pip", verb, "--python", interpreter_} : Strings{interpreter_, "-m", "pip", verb};
    append(command, std::move(arguments));
    steps_.push_back(as_user(summary, std::move(command)));
  }

  const std::optional<Python>& python_;
  bool windows_;
  std::string interpreter_;
  bool uv_ = false;
  bool fresh_ = false;
  Steps steps_;
};

Steps with_conda(const Situation& situation, const std::string& summary, const Strings& specs) {
  Strings command{"conda", "install",    "-p", situation.machine.python ? situation.machine.python->prefix : "",
                  "-c",    "conda-forge"};
  append(command, specs);
  return {as_user(summary, command)};
}

/// Wheels for two CUDA major versions that unpack into one folder overwrite each other, so both have to go.
Strings clashing_wheels(const Situation& situation, const Installer& installer, int cuda_major) {
  Strings names;
  for (const auto& library : situation.knowledge.cuda.libraries()) {
    const Strings all = installer.installed_where(
        [&](const Package& package) { return package.name.starts_with(library.wheel + "-cu"); });
    const bool shares_folder = library.suffixed || cuda_major < 13;
    if (!shares_folder || all_of(all, [&](const std::string& name) { return name == library.wheel_for(cuda_major); }))
      continue;
    for (const auto& name : all) add_once(names, name);
  }
  return names;
}

/// Holds cuDNN back where the newest no longer supports the oldest GPU. Empty if there is no need.
std::string cudnn_limit(const Situation& situation, int cuda_major, const Version& cudnn) {
  const CudnnSeries* series =
      situation.knowledge.cudnn.newest_series(cuda_major, situation.oldest_gpu(), cudnn.major_part());
  return series != nullptr && series->last ? strf("=={}.*", series->last->str()) : "";
}

Steps install_build(const Situation& situation, const FrameworkInfo& info, const BuildChoice& choice) {
  const FrameworkBuild& build = *choice.build;
  const int major = build.cuda.major_part();
  Installer installer(situation.machine);
  const Framework* neighbour = working_neighbour(situation, info);
  const bool apart = neighbour != nullptr && neighbour->cuda.value_or(Version()).major_part() != major;
  if (apart && (build.cudnn || info.id == "torch")) {
    installer.start_afresh(strf("Make another environment: here it would overwrite the cuDNN of {}",
                                situation.knowledge.frameworks.at(neighbour->id).name),
                           ".venv-" + info.id);
  }
  Strings old = installer.installed_where(
      [&](const Package& package) { return info.provided_by(package.name) || info.accompanied_by(package.name); });
  Strings arguments;
  for (const auto& pattern : build.install) arguments.push_back(replace_all(pattern, "{}", choice.version.str()));
  // JAX's extra brings its own companions. PyTorch's have to be named.
  for (const auto& name : info.id == "torch" ? old : Strings()) {
    if (info.accompanied_by(name)) arguments.push_back(name);
  }
  if (const std::string limit = build.cudnn && build.cudnn_floats ? cudnn_limit(situation, major, *build.cudnn) : "";
      !limit.empty()) {
    arguments.push_back(strf("nvidia-cudnn-cu{}{}", major, limit));
  }
  const std::string& index = situation.machine.python_is_for_windows() ? build.windows_index : build.index;
  if (!index.empty()) append(arguments, {"--index-url", index});
  if (!old.empty() && !apart) append(old, clashing_wheels(situation, installer, major));
  installer.remove("Remove the present build", std::move(old));
  installer.install(strf("Install {} {} for CUDA {}", info.name, choice.version.str(),
                         info.id == "torch" ? build.cuda.str() : std::to_string(major)),
                    std::move(arguments));
  return std::move(installer).steps();
}

Steps install_chainer(const Situation& situation, const FrameworkInfo& info) {
  const auto& python = situation.machine.python;
  if (python && python->version && !satisfies(*python->version, info.python)) {
    return {manual(strf("Make an environment with Python {}, and run gpuready doctor chainer in it.", info.python))};
  }
  const auto cuda = choose_toolkit(situation, std::nullopt, ">=11.2,<13");
  if (!cuda)
    return {manual("Install the Chainer and CuPy releases of this GPU's time; see Chainer's compatibility table.")};
  Installer installer(situation.machine);
  installer.install("Install what Chainer's installer and import need", {"setuptools<74", "wheel", "numpy<2"});
  installer.install("Install Chainer with the last CuPy that has cuDNN",
                    {"--no-build-isolation", "chainer", strf("cupy-cuda{}x<14", cuda->major_part()), "numpy<2"});
  return std::move(installer).steps();
}

/// pip mends nothing in the system's Python, and a wheel alone in a new environment would help no one.
Steps move_out_of_system_python(const Situation& situation) {
  const auto& python = situation.machine.python;
  Steps steps;
  for (const auto& framework : python && python->externally_managed ? python->frameworks : std::vector<Framework>()) {
    if (framework.build == Framework::Build::cuda)
      append(steps, steps_for(situation, remedy::InstallFramework{framework.id}));
  }
  return steps;
}

}  // namespace

Steps steps_for(const Situation& situation, const remedy::InstallFramework& wanted) {
  const FrameworkInfo& info = situation.knowledge.frameworks.at(wanted.id);
  const Framework* installed = situation.machine.framework(info.id);
  if (info.id == "chainer") return install_chainer(situation, info);
  if (installed != nullptr && installed->package.from_conda && !info.conda.empty()) {
    const auto cuda = choose_toolkit(situation, std::nullopt, "");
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
  if (choice->needs_other_python) {
    return {manual(
        strf("Make an environment with Python {}, and run gpuready doctor {} in it.", choice->build->python, info.id))};
  }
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

  Installer installer(situation.machine);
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
  const std::string name = strf("nvidia-cudnn-cu{}", major);
  const bool pinned = contains(framework.cudnn_wheel, "==");
  const std::string requirement = pinned ? framework.cudnn_wheel : name + range;
  Installer installer(situation.machine);
  const Strings present =
      installer.installed_where([](const Package& package) { return package.name.starts_with("nvidia-cudnn-cu"); });
  if (present.empty() || present == Strings{name}) return steps_for(situation, remedy::InstallWheels{{requirement}});
  installer.remove("Remove the cuDNN wheels, which share one folder", present);
  installer.install("Install the one that this framework needs", {requirement});
  return std::move(installer).steps();
}

}  // namespace gpuready
