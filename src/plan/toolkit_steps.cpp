#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/choices.hpp"
#include "plan/package_manager.hpp"
#include "plan/system_steps.hpp"

namespace gpuready {
namespace {

using How = remedy::ChangeVariable::How;

std::string conda_prefix(const Toolkit& toolkit) {
  return file_name(toolkit.root) == "Library" ? to_windows_path(parent_path(toolkit.root)) : toolkit.root;
}

Step set_variable(const std::string& name, const std::string& value, bool prepends = false) {
  return {.summary = "For this shell; make the same change in ~/.bashrc to keep it",
          .kind = Step::Kind::edit,
          .command = {"export", name + "=" + value},
          .prepends = prepends};
}

Step unset_variable(const std::string& name) {
  return {"For this shell; remove it from ~/.bashrc or the job script too", Step::Kind::edit, {"unset", name}};
}

Steps drop_entry(const Situation& situation, const std::string& name, const std::string& folder) {
  Strings entries = words(situation.machine.system.variable(name).value_or(""), ":;");
  const auto& real = situation.machine.system.real_library_folders;
  const auto dropped = std::erase_if(entries, [&](const std::string& entry) {
    return normal_path(entry) == folder || (real.contains(entry) && real.at(entry) == folder);
  });
  if (dropped == 0) return {manual(strf("Take the entry that leads to {} out of {}.", folder, name))};
  return {entries.empty() ? unset_variable(name) : set_variable(name, join(entries, ":"))};
}

Step change_in_windows(const remedy::ChangeVariable& change) {
  Step step = change.how == How::unset
                  ? unset_variable(change.name)
                  : set_variable(change.name, to_windows_path(change.value), change.how == How::prepend);
  step.summary =
      "For this PowerShell. To keep it, make the same change under \"Edit environment variables for your account\"; "
      "a system variable there needs an administrator";
  return step;
}

/// nvcc reads NVCC_PREPEND_FLAGS from 11.5 on.
Step use_compiler(const Toolkit* toolkit, const std::string& path) {
  if (toolkit == nullptr || toolkit->version < Version{11, 5})
    return manual(strf("Give nvcc the option -ccbin {}", path));
  return set_variable("NVCC_PREPEND_FLAGS", "-ccbin " + path);
}

}  // namespace

Steps steps_for(const Situation& situation, const remedy::ChangeVariable& change) {
  if (situation.machine.python_is_for_windows()) return {in_windows(change_in_windows(change))};
  if (change.how == How::unset) return {unset_variable(change.name)};
  if (change.how == How::drop_entry) return drop_entry(situation, change.name, change.value);
  return {set_variable(change.name, change.value, change.how == How::prepend)};
}

Steps steps_for(const Situation& situation, const remedy::InstallToolkit& wanted) {
  const PackageManager packages(situation);
  const Toolkit* selected = situation.machine.selected_toolkit();
  const auto anywhere = choose_toolkit(situation, wanted.major, "");
  if (!anywhere) {
    return {
        manual(strf("No CUDA {}toolkit suits these GPUs, this driver and this C library together. Use a container "
                    "image that has one.",
                    wanted.major ? strf("{} ", *wanted.major) : ""))};
  }
  if (selected != nullptr && selected->origin == "conda") {
    return {as_user("Change the environment's toolkit", {"conda", "install", "-p", conda_prefix(*selected), "-c",
                                                         "conda-forge", "cuda-toolkit=" + anywhere->str()})};
  }
  const auto packaged = packages.distribution() == nullptr
                            ? std::nullopt
                            : choose_toolkit(situation, wanted.major, packages.distribution()->toolkits);
  if (!packaged) {
    return {
        manual(strf("Install CUDA {} from https://developer.nvidia.com/cuda-toolkit-archive, without the driver that "
                    "its installer offers.",
                    anywhere->str()))};
  }
  // Never the package `cuda`, which would replace the driver.
  const std::string package = "cuda-toolkit-" + replace_all(packaged->str(), ".", "-");
  const std::string root = "/usr/local/cuda-" + packaged->str();
  Steps steps = packages.add_nvidia_repository();
  append(steps,
         {packages.install(strf("Install CUDA {}; the driver stays as it is", packaged->str()), {package}, {package}),
          set_variable("PATH", root + "/bin", true), set_variable("CUDA_HOME", root)});
  return steps;
}

Steps steps_for(const Situation& situation, const remedy::InstallCompiler& wanted) {
  const PackageManager packages(situation);
  const Toolkit* toolkit = situation.machine.selected_toolkit();
  const HostCompiler compiler = toolkit == nullptr ? HostCompiler() : toolkit->compiler.value_or(HostCompiler());
  if (toolkit != nullptr && compiler.msvc) return install_msvc(situation, *toolkit);
  const auto accepted = [&](int major) { return major <= wanted.newest.value_or(major); };
  if (compiler.compiles_cxx == false && compiler.version && accepted(compiler.version->major_part())) {
    return {
        packages.install("Install GCC's C++ compiler", {strf("g++-{}", compiler.version->major_part())}, {"gcc-c++"})};
  }
  std::string installed;
  for (const auto& [major, path] : situation.machine.other_compilers) {
    if (accepted(major)) installed = path;
  }
  if (!installed.empty()) return {use_compiler(toolkit, installed)};
  if (!wanted.newest || (compiler.path.empty() && compiler.name == "gcc"))
    return {packages.install("Install a C++ compiler", {"g++"}, {"gcc-c++"})};
  std::optional<int> offered;
  for (const int major : packages.distribution() == nullptr ? std::vector<int>() : packages.distribution()->gcc) {
    if (accepted(major)) offered = major;
  }
  if (!offered)
    return {manual(
        strf("Install GCC {} or older beside the system's, and give its g++ to nvcc with -ccbin.", *wanted.newest))};
  const std::string name = strf("g++-{}", *offered);
  return {packages.install(strf("Install GCC {} beside the system's", *offered), {name}, {}),
          use_compiler(toolkit, "/usr/bin/" + name)};
}

Steps install_system_cudnn(const Situation& situation) {
  const Machine& machine = situation.machine;
  const PackageManager packages(situation);
  const Toolkit* toolkit = machine.selected_toolkit();
  const auto cuda =
      toolkit != nullptr && toolkit->version ? toolkit->version : choose_toolkit(situation, std::nullopt, "");
  const int major = cuda.value_or(Version()).major_part();
  const CudnnSeries* series = situation.knowledge.cudnn.newest_series(major, situation.oldest_gpu(), std::nullopt);
  if (series == nullptr)
    return {manual("Install a toolkit that suits this GPU first, and then the cuDNN built for it.")};
  if (toolkit != nullptr && toolkit->origin == "conda") {
    return {as_user("Install cuDNN into the environment", {"conda", "install", "-p", conda_prefix(*toolkit), "-c",
                                                           "conda-forge", "cudnn" + series->versions})};
  }
  Steps steps;
  const LoadedLibrary loaded =
      machine.cudnns && !machine.cudnns->empty() ? machine.cudnns->front().library : LoadedLibrary();
  const std::string present = loaded.path.value_or("");
  if (loaded.found_by == FoundBy::cache && !present.starts_with("/usr/lib") && !present.starts_with("/lib")) {
    steps.push_back(
        manual(strf("Move the libcudnn files out of {}, or they would still be loaded first.", parent_path(present))));
  }
  const int cudnn = Requirement{.specifiers = series->versions}.lowest().value_or(Version()).major_part();
  if (packages.distribution() == nullptr || cudnn < 9) {
    steps.push_back(
        manual(strf("Install cuDNN {} for CUDA {} from https://developer.nvidia.com/cudnn-archive{}.", series->versions,
                    major, machine.system.windows ? ", and put the folder with its DLLs on PATH" : "")));
    return steps;
  }
  Strings for_apt{"--reinstall"};
  Strings for_dnf;
  for (const std::string part : {"", "-dev", "-headers"}) {
    const std::string name = strf("libcudnn{}{}-cuda-{}", cudnn, part, major);
    for_apt.push_back(name + (series->last ? strf("={}.*", series->last->str()) : ""));
    for_dnf.push_back(replace_all(name, "-dev-", "-devel-") + (series->last ? strf("-{}.*", series->last->str()) : ""));
  }
  append(steps, packages.add_nvidia_repository());
  steps.push_back(packages.install(strf("Install cuDNN for CUDA {}", major), for_apt, for_dnf));
  return steps;
}

}  // namespace gpuready
