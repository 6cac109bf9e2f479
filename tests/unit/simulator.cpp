#include "simulator.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "plan/system/bare.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

Strings groups(const char* expression, const std::string& text) {
  static std::map<std::string, Pattern> compiled;
  const auto match = compiled.try_emplace(expression, expression).first->second.first(text);
  return match ? match->groups : Strings();
}

int newest_branch() { return tables().cuda.releases().back().branch; }

const BareSystem& release_of(const Machine& here) {
  return *tables().install.system(here.system.family, *here.system.release);
}

void add_toolkit(Machine& here, const Version& cuda, const std::string& root) {
  here.toolkits->push_back({.root = root,
                            .origin = "NVIDIA",
                            .version = cuda,
                            .nvcc = root + (here.system.windows ? "/bin/nvcc.exe" : "/bin/nvcc")});
}

std::string usual_root(const Machine& here, const Version& cuda) {
  return (here.system.windows ? "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v" : "/usr/local/cuda-") +
         cuda.str();
}

void add_cudnn(Machine& here, const std::string& series, int cuda_major) {
  const CudnnRelease* found = nullptr;
  for (const auto& release : tables().install.cudnns) {
    if ((release.version.str() + ".").starts_with(series + ".") && has(release.cuda_majors, cuda_major))
      found = &release;
  }
  expect(found != nullptr, strf("there is no cuDNN {} for CUDA {}", series, cuda_major));
  here.cudnns = {{.library = {.name = "libcudnn.so", .path = "/usr/lib/libcudnn.so"},
                  .version = found->version,
                  .cuda_major = cuda_major}};
}

/// What a probe would derive from the files and the variables.
void settle(Machine& here) {
  Strings path = words(from_windows_path(here.system.variable("PATH").value_or("")), ";");
  std::erase_if(path, [](const std::string& directory) {
    return contains(directory, "cudnn") || contains(directory, "profilers");
  });
  const std::string ccbin(after(here.system.variable("NVCC_PREPEND_FLAGS").value_or(""), "g++-"));
  const auto gcc = ccbin.empty() ? here.workplace->gcc : leading_number(ccbin);
  const bool present = gcc && (ccbin.empty() || here.other_compilers.contains(*gcc));
  for (auto& toolkit : *here.toolkits) {
    toolkit.on_path = !path.empty() && path.front() == toolkit.root + "/bin";
    toolkit.is_cuda_home =
        from_windows_path(here.system.variable(here.system.toolkit_variable()).value_or("")) == toolkit.root;
    toolkit.compiler = here.system.windows ? HostCompiler{.name = "cl.exe", .msvc = true}
                       : present ? HostCompiler{.name = "gcc", .path = "/usr/bin/gcc", .version = Version{*gcc}}
                                 : HostCompiler{.name = "gcc"};
  }
}

void make_environment(Machine& here, const Change& change) {
  std::optional<Version> wanted =
      change.verb == Verb::make_venv_with_uv ? Version::parse(change.arguments[2]) : std::nullopt;
  for (const auto& base : here.workplace->interpreters) {
    if (change.verb != Verb::make_venv || base.path != from_windows_path(change.arguments[0])) continue;
    expect(base.makes_environments, base.path + " has no venv module");
    wanted = base.version;
  }
  expect(wanted.has_value(), "there is no such Python");
  const std::string directory = from_windows_path(change.arguments[1]);
  if (file_name(directory) == "uv") return;
  here.python = Python{.prefix = "/project/" + directory,
                       .interpreter = "/project/" + directory + "/bin/python",
                       .kind = "venv",
                       .version = wanted,
                       .windows = here.system.windows,
                       .packages = {{.name = "pip", .version = "25"}}};
}

/// As the index would answer: by the local tag of the address, by the wheel's name, or else by its default.
const FrameworkBuild& published_build(const Machine& here, const FrameworkInfo& info, const Version& release,
                                      const std::string& line) {
  const Strings tag = groups(R"((?:/whl/|cupy-|\[)(cu(?:da)?\d+x?))", line);
  auto cuda = tag.empty() ? std::nullopt
                          : cuda_of_tag(tag[0].starts_with("cuda") && tag[0].size() == 6 ? tag[0] + "x" : tag[0]);
  if (info.id == "torch" && !cuda && !here.system.windows) cuda = tables().containers.default_torch_cuda(release);
  expect(cuda || info.id != "torch", "the default index has only a CPU build for Windows");
  const auto* build = first_where(info.builds, [&](const FrameworkBuild& one) {
    return !one.install.empty() && satisfies(release, one.versions) && (!cuda || one.cuda.first(cuda->size()) == *cuda);
  });
  expect(build != nullptr, "no such build is published");
  const FrameworkRelease* listed = info.release(release);
  expect(satisfies(*here.python->version, listed == nullptr || listed->python.empty() ? build->python : listed->python),
         "it has no wheel for this Python");
  expect(here.system.glibc.value_or(build->glibc) >= build->glibc, "it has no wheel for this glibc");
  const auto has_toolkit = [&](const Toolkit& toolkit) { return satisfies(*toolkit.version, build->toolkit); };
  expect(build->toolkit.empty() || any_of(*here.toolkits, has_toolkit), "its toolkit is missing");
  return *build;
}

void pip_install(Machine& here, const Strings& arguments) {
  if (contains(from_windows_path(arguments[0]), "/uv/")) return;
  expect(here.python && here.python->kind == "venv", "pip would install into the system's Python");
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const auto requirement = Requirement::parse(arguments[i]);
    if (!requirement || contains(arguments[i], "/")) continue;
    const Version release = requirement->lowest().value_or(Version{1});
    const Package package{.name = requirement->name, .version = release.str()};
    here.python->packages.push_back(package);
    const auto* info =
        first_where(tables().frameworks.all(), [&](const FrameworkInfo& one) { return one.provided_by(package.name); });
    if (info == nullptr) continue;
    const bool of_chainer = info->id == "cupy" && here.framework("chainer") != nullptr;
    const FrameworkBuild& build = of_chainer ? published_build(here, tables().frameworks.at("chainer"),
                                                               here.framework("chainer")->release(), arguments[i])
                                             : published_build(here, *info, release, join(arguments, " "));
    here.python->frameworks.push_back({.id = info->id,
                                       .package = package,
                                       .version = release.str(),
                                       .build = Framework::Build::cuda,
                                       .cuda = build.cuda,
                                       .kernels = build.code,
                                       .driver_library = here.driver.cuda});
  }
}

void change_variable(Machine& here, const Strings& arguments) {
  std::string& value = (*here.system.variables)[arguments[1]];
  if (arguments[2].empty()) value = arguments[3] + (arguments[0] == "prepend" ? ";" + value : "");
}

Engine& docker_of(Machine& here) {
  expect(!here.containers->engines.empty(), "Docker is not installed");
  return here.containers->engines.front();
}

bool take_for_containers(const Change& change, Machine& here) {
  switch (change.verb) {
    case Verb::enable_service:
      docker_of(here).state = here.system.administrator ? Engine::State::answers : Engine::State::denied;
      return true;
    case Verb::join_group:
      docker_of(here).state = Engine::State::answers;
      return true;
    case Verb::register_runtime:
      expect(here.containers->has_toolkit == true, "nvidia-ctk is not installed");
      docker_of(here).runtimes = {"runc", "nvidia"};
      return true;
    case Verb::write_project_file:
      here.workplace->container_files.push_back(change.arguments[0]);
      return true;
    case Verb::pull_image:
    case Verb::build_image:
      expect(docker_of(here).state == Engine::State::answers, "Docker does not answer");
      here.workplace->images.push_back(change.arguments[1]);
      return true;
    default:
      return change.verb == Verb::restart_docker;
  }
}

}  // namespace

void Simulator::fit_driver(int branch, bool open) {
  const Version number{branch, 999, 1};
  for (Machine* here : {&machine, guest ? &*guest : nullptr}) {
    if (here == nullptr) continue;
    here->driver = {.cuda = DriverLibrary{.path = "libcuda",
                                          .version = number,
                                          .kind = here->wsl ? DriverLibrary::Kind::wsl : DriverLibrary::Kind::driver},
                    .reported_version = number};
    if (!here->wsl && !here->system.windows)
      here->driver.kernel = Kernel{.module = KernelModule{number, open ? "open" : "proprietary"},
                                   .nodes = {"/dev/nvidia-uvm", "/dev/nvidia0", "/dev/nvidia1", "/dev/nvidiactl"}};
  }
}

void Simulator::fit_toolkit(const Version& cuda) {
  add_toolkit(machine, cuda, usual_root(machine, cuda));
  (*machine.system.variables)["PATH"] = usual_root(machine, cuda) + "/bin";
  settle(machine);
}

void Simulator::fit_studio(const Version& toolset) {
  machine.windows->visual_studios->push_back(
      {.name = "Visual Studio", .vcvarsall = "C:/vcvarsall.bat", .toolsets = {{toolset}}});
}

void Simulator::restart() {
  if (next_driver_) fit_driver(next_driver_->first, next_driver_->second);
  for (const auto& feature : next_features_)
    (feature == "VirtualMachinePlatform" ? machine.windows->has_vm_platform : machine.windows->has_wsl_feature) = true;
}

void Simulator::install_package(const std::string& name, Machine& here) {
  const bool nvidias = matches_any({"cuda-*", "libcudnn*", "nvidia-open*"}, name);
  expect(!nvidias || here.system.packages.contains("cuda-keyring") || here.system.packages.contains("cuda-repo"),
         "NVIDIA's repository is missing");
  here.system.packages[name] = "1";
  if (const Strings driver = groups(R"(^(nvidia-driver|nvidia-open|cuda-drivers)(?:-(\d+))?(-open)?$)", name);
      !driver.empty()) {
    expect(!here.wsl, "a Linux driver inside WSL");
    const int otherwise = name == "nvidia-driver"
                              ? *tables().platforms.distribution("debian", *here.system.release)->own_driver
                              : stream_.value_or(newest_branch());
    next_driver_ = {leading_number(driver[1]).value_or(otherwise), contains(name, "open")};
  } else if (const Strings toolkit = groups(R"(^cuda-toolkit-(\d+)-(\d+)$)", name); !toolkit.empty()) {
    add_toolkit(here, version(join(toolkit, ".")), usual_root(here, version(join(toolkit, "."))));
  } else if (const Strings cudnn = groups(R"(^libcudnn(\d+)-cuda-(\d+)(?:[=-](\d+\.\d+))?)", name); !cudnn.empty()) {
    add_cudnn(here, cudnn[2].empty() ? cudnn[0] : cudnn[2], *leading_number(cudnn[1]));
  } else if (name == "g++" || name == "gcc-c++") {
    here.workplace->gcc = release_of(here).gcc;
  } else if (name.starts_with("g++-")) {
    here.other_compilers[*leading_number(name.substr(4))] = "/usr/bin/" + name;
  } else if (name == "docker-ce") {
    here.containers->engines = {
        {.client = "docker", .state = Engine::State::down, .installed_here = true, .runtimes = Strings{"runc"}}};
  }
  if (name == "python3.12") here.workplace->interpreters.push_back({"/usr/bin/python3.12", {3, 12}});
  if (name.ends_with("-venv")) here.workplace->interpreters.at(0).makes_environments = true;
  if (name == "nvidia-container-toolkit") here.containers->has_toolkit = here.containers->has_hook = true;
  if (name.starts_with("cuda-tool")) here.profilers = {{{"ncu"}, {"nsys"}, {"nvprof"}}};
  here.workplace->has_curl = here.workplace->has_curl || name == "curl";
}

void Simulator::take_by_hand(const Step& step, Machine& here) {
  const std::string& text = step.summary;
  if (const Strings driver = groups(R"([Ii]nstall (?:the newest )?NVIDIA driver ?(\d*))", text); !driver.empty()) {
    next_driver_ = {leading_number(driver[0]).value_or(newest_branch()), contains(text, "open kernel")};
    if (step.where == Step::Where::windows) fit_driver(next_driver_->first, false);
  } else if (const Strings cuda = groups(R"(^Install CUDA (\d+\.\d+) from)", text); !cuda.empty()) {
    add_toolkit(here, version(cuda[0]), usual_root(here, version(cuda[0])));
    here.profilers = {{{"ncu"}, {"nsys"}, {"nvprof"}}};
  } else if (const Strings cudnn = groups(R"(download cuDNN ([\d.]+) for CUDA (\d+))", text); !cudnn.empty()) {
    add_cudnn(here, cudnn[0], *leading_number(cudnn[1]));
  } else if (const Strings gcc = groups(R"(^Install GCC (\d+) or older)", text); !gcc.empty()) {
    here.other_compilers[*leading_number(gcc[0])] = "/opt/bin/g++-" + gcc[0];
    (*here.system.variables)["NVCC_PREPEND_FLAGS"] = "-ccbin /opt/bin/g++-" + gcc[0];
  } else if (contains(text, "tools-overview")) {
    here.profilers = {{{"ncu"}, {"nsys"}, {"nvprof"}}};
  } else if (contains(text, "Visual Studio 2013")) {
    fit_studio({12, 0});
  } else if (step.reboot) {
    restart();
  } else {
    expect(text == log_in_again().summary, "no one knows how");
  }
}

void Simulator::take_in_windows(const Change& change) {
  const Strings& arguments = change.arguments;
  WslInstall& wsl = machine.windows->wsl;
  if (change.verb == Verb::enable_feature) next_features_.push_back(arguments[0]);
  if (change.verb == Verb::install_cxx_runtime) machine.windows->cxx_runtime = {14, 50};
  if (change.verb == Verb::update_wsl) wsl.has_kernel = true;
  if (change.verb == Verb::install_distribution) {
    expect(machine.windows->has_vm_platform == true && wsl.has_kernel == true, "WSL cannot start");
    wsl.distributions->push_back({arguments[0], 2, true});
    guest = bare_guest(tables(), machine);
    fit_driver(machine.driver.version()->major_part(), false);
  }
  if (change.verb == Verb::install_cuda &&
      any_of(arguments, [](const std::string& part) { return part.starts_with("nvcc"); }))
    add_toolkit(machine, version(arguments[1]), usual_root(machine, version(arguments[1])));
  if (change.verb == Verb::install_cuda &&
      any_of(arguments, [](const std::string& part) { return part.starts_with("cupti"); }))
    machine.profilers = {{{"ncu"}, {"nsys"}, {"nvprof"}}};
  if (change.verb == Verb::install_python)
    machine.workplace->interpreters.push_back(
        {arguments[1] + "/python.exe", version(groups(R"(python/(\d+\.\d+))", arguments[0]).at(0))});
  for (const auto& toolset : tables().windows.toolsets) {
    if (change.verb == Verb::install_build_tools && toolset.component == arguments[1]) fit_studio(*toolset.install);
  }
}

void Simulator::take(const Step& step) {
  const bool inside = machine.system.windows && step.where != Step::Where::windows;
  expect(!inside || guest, "there is no distribution yet");
  Machine& here = inside ? *guest : machine;
  const Change change = step.change.value_or(Change());
  const Strings& arguments = change.arguments;
  expect(step.kind != Step::Kind::download || step.in_image || here.workplace->has_curl, "there is no curl");
  if (const Strings ccbin = groups(R"(^Give nvcc the option (.*))", step.summary); !ccbin.empty())
    (*here.system.variables)["NVCC_PREPEND_FLAGS"] = ccbin[0];
  if (!step.change) {
    if (!step.advisory) take_by_hand(step, here);
  } else if (change.verb == Verb::apt_install || change.verb == Verb::dnf_install) {
    for (const auto& name : arguments) install_package(name, here);
  } else if (change.verb == Verb::install_keyring) {
    here.system.packages["cuda-keyring"] = "1";
  } else if (change.verb == Verb::fetch_source && contains(arguments[0], "/cuda-")) {
    here.system.packages["cuda-repo"] = "1";
  } else if (change.verb == Verb::dnf_module) {
    stream_ = leading_number(after(arguments[1], ":"));
  } else if (change.verb == Verb::unpack_archives) {
    if (arguments[0] == "toolkit") add_toolkit(here, version(arguments[1]), arguments[3]);
    if (arguments[0] == "cudnn") add_cudnn(here, arguments[1], *leading_number(arguments[2]));
    if (arguments[0] == "profiler") here.profilers = {{{"ncu"}, {"nsys"}, {"nvprof"}}};
  } else if (change.verb == Verb::make_venv || change.verb == Verb::make_venv_with_uv) {
    make_environment(here, change);
  } else if (change.verb == Verb::pip_install || change.verb == Verb::pip_add) {
    pip_install(here, arguments);
  } else if (change.verb == Verb::change_variable) {
    change_variable(here, arguments);
  } else if (!take_for_containers(change, here) && here.system.windows) {
    take_in_windows(change);
  }
  settle(here);
}

}  // namespace gpuready
