#include "plan/system/steps.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "plan/python/environment.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

std::string dashed(const Version& cuda) { return replace_all(cuda.str(), ".", "-"); }

/// nvcc reads NVCC_PREPEND_FLAGS from 11.5 on.
Step use_compiler(const Situation& situation, const std::optional<Version>& cuda, const std::string& path,
                  const std::string& scope = "") {
  if (cuda < Version{11, 5}) return advice(strf("Give nvcc the option -ccbin {}", path));
  return set_variable(situation, "NVCC_PREPEND_FLAGS", "-ccbin " + path, scope);
}

Steps gcc_steps(const Situation& situation, const Toolkit& toolkit, std::optional<int> newest) {
  const PackageManager packages(situation);
  const Machine& machine = situation.machine;
  const auto accepted = [&](int major) { return major <= newest.value_or(major); };
  const HostCompiler compiler = toolkit.compiler.value_or(HostCompiler());
  if (compiler.compiles_cxx == false && compiler.version && accepted(compiler.version->major_part()))
    return {
        packages.install("Install GCC's C++ compiler", {strf("g++-{}", compiler.version->major_part())}, {"gcc-c++"})};
  const auto own = system_gcc(situation);
  const bool by_default = !toolkit.compiler || (compiler.path.empty() && compiler.name == "gcc");
  const Step install = packages.install("Install a C++ compiler", {"g++"}, {"gcc-c++"});
  if (!toolkit.compiler && accepted(own.value_or(0)))
    return machine.workplace && machine.workplace->gcc ? Steps() : Steps{install};
  std::string installed;
  for (const auto& [major, path] : machine.other_compilers) {
    if (accepted(major)) installed = path;
  }
  if (!installed.empty()) return {use_compiler(situation, toolkit.version, installed)};
  if (!newest || (by_default && accepted(own.value_or(0)))) return {install};
  const auto side = side_gcc(situation, *newest);
  if (!side)
    return {
        manual(strf("Install GCC {} or older beside the system's, and give its g++ to nvcc with -ccbin.", *newest))};
  const std::string name = strf("g++-{}", *side);
  return {packages.install(strf("Install GCC {} beside the system's", *side), {name}, {}),
          use_compiler(situation, toolkit.version, "/usr/bin/" + name)};
}

Step run_installer(const Situation& situation, const std::string& what, const Version& cuda, const Strings& parts) {
  const InstallTable& table = situation.knowledge.install;
  const std::string address = strf("{}/cuda/{}", table.vendor, table.sources(cuda).installer);
  Strings arguments{address, cuda.str()};
  append(arguments, parts);
  return in_windows(automatic(strf("Install {} from {}, without the driver that its installer offers", what, address),
                              Verb::install_cuda, arguments));
}

Steps install(const Situation& situation, const ToolkitChoice& choice, bool with_profiler) {
  const InstallTable& table = situation.knowledge.install;
  const PackageManager packages(situation);
  const std::string title = "CUDA " + choice.cuda.str();
  Steps steps;
  if (choice.source == Source::packages) {
    // Never the package `cuda`, which would replace the driver.
    const std::string package = "cuda-toolkit-" + dashed(choice.cuda);
    steps = packages.add_nvidia_repository(choice.cuda);
    steps.push_back(packages.install(strf("Install {}; the driver stays as it is", title), {package}, {package}));
  } else if (choice.source == Source::conda) {
    steps = {conda_install(situation, strf("Install {} into the environment", title), choice.conda_prefix,
                           {"cuda-nvcc", "cuda-libraries-dev", "cuda-version=" + choice.cuda.str()})};
  } else if (choice.source == Source::installer) {
    Strings parts = table.installer_parts(choice.cuda, "toolkit");
    if (with_profiler) append(parts, table.installer_parts(choice.cuda, "profiler"));
    steps = {run_installer(situation, title, choice.cuda, parts)};
  } else if (choice.source == Source::archives) {
    steps = {unpack_archives(situation, title, "toolkit", choice.cuda, choice.cuda, root_of(situation, choice))};
  } else {
    steps = {
        manual(strf("Install {} from https://developer.nvidia.com/cuda-toolkit-archive, without the driver that its "
                    "installer offers.",
                    title))};
  }
  steps.back().size = table.size_of("toolkit");
  return steps;
}

Steps select(const Situation& situation, const ToolkitChoice& choice) {
  const System& system = situation.machine.system;
  const std::string root = root_of(situation, choice);
  const Toolkit* kept = choice.kept;
  Steps steps;
  if (!choice.conda_prefix.empty() || (kept != nullptr && (!system.variables || kept->nvcc.empty()))) return steps;
  if (kept == nullptr || !kept->on_path)
    steps.push_back(put_first(situation, "PATH", path_directories(root + "/bin", system.windows, choice.cuda)));
  const std::string variable = system.toolkit_variable();
  if (!steps.empty() || (!system.variable(variable).value_or("").empty() && !kept->is_cuda_home))
    steps.push_back(set_variable(situation, variable, root));
  // The linker writes it into the programs that it makes. LD_LIBRARY_PATH would shadow the libraries of wheels.
  if (choice.source == Source::archives && !system.windows)
    steps.push_back(put_first(situation, "LD_RUN_PATH", {root + "/lib"}));
  return steps;
}

}  // namespace

std::string root_of(const Situation& situation, const ToolkitChoice& choice) {
  const bool windows = situation.machine.system.windows;
  if (choice.kept != nullptr) return choice.kept->root;
  if (choice.source == Source::conda) return choice.conda_prefix + (windows ? "/Library" : "");
  if (choice.source == Source::archives)
    return join_path(workplace_of(situation.machine).store, "cuda-" + choice.cuda.str());
  return (windows ? "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v" : "/usr/local/cuda-") + choice.cuda.str();
}

Step unpack_archives(const Situation& situation, const std::string& summary, const std::string& product,
                     const Version& version, const Version& cuda, const std::string& directory) {
  const bool windows = situation.machine.system.windows;
  Step step = automatic(strf("Unpack {} into {}, from NVIDIA's archives under {}/{}/redist", summary,
                             windows ? to_windows_path(directory) : directory, situation.knowledge.install.vendor,
                             product == "cudnn" ? "cudnn" : "cuda"),
                        Verb::unpack_archives, {product, version.str(), cuda.str(), directory, "", "vendor"});
  return windows ? in_windows(step) : step;
}

Steps toolkit_steps(const Situation& situation, const ToolkitChoice& choice, bool with_profiler) {
  const System& system = situation.machine.system;
  const Toolkit toolkit = choice.kept != nullptr ? *choice.kept : Toolkit{.version = choice.cuda};
  const bool compiles = !choice.compiler.name.empty();
  Steps steps;
  // Visual Studio comes first, since the installer adds its build files only to those that it finds.
  if (compiles && system.windows && choice.compiler.state != CompilerChoice::State::at_hand)
    steps = {install_toolset(situation, toolkit)};
  Steps own = choice.kept != nullptr ? Steps() : install(situation, choice, with_profiler);
  if (compiles || system.windows) append(own, select(situation, choice));
  if (choice.source == Source::conda && !system.windows) {
    // conda's own activation does this too, but only the next one.
    own.push_back(use_compiler(situation, choice.cuda,
                               strf("{}/bin/{}-conda-linux-gnu-g++", choice.conda_prefix, system.architecture),
                               choice.conda_prefix));
  }
  append(steps, as_part(own, choice.kept != nullptr ? "" : "toolkit"));
  if (compiles && !system.windows && choice.source != Source::conda && !own_compiler_suits(situation, toolkit))
    append(steps, gcc_steps(situation, toolkit, newest_gcc(situation.knowledge, toolkit)));
  return steps;
}

Steps profiler_steps(const Situation& situation, const ToolkitChoice& toolkit, bool as_user) {
  const Machine& machine = situation.machine;
  const PackageManager packages(situation);
  const Workplace place = workplace_of(machine);
  const bool before_volta = needs_nvprof(situation);
  const std::string title = before_volta ? "nvprof" : "Nsight Compute and Nsight Systems";
  const bool has_nvprof =
      machine.profilers && any_of(*machine.profilers, [](const Profiler& one) { return one.name == "nvprof"; });
  const bool records = choose_profiler(situation, Recorded::timeline) != nullptr &&
                       choose_profiler(situation, Recorded::counters) != nullptr;
  // Where one nvprof does not do, under WSL or beside a newer GPU, no other would.
  if (records || (before_volta && has_nvprof) || toolkit.source == Source::packages ||
      toolkit.source == Source::installer)
    return {};
  if (!toolkit.conda_prefix.empty())
    return {conda_install(situation, "Install " + title, toolkit.conda_prefix,
                          {before_volta ? "cuda-nvprof" : "nsight-compute", "cuda-version=" + toolkit.cuda.str()})};
  const ToolkitSources sources = situation.knowledge.install.sources(toolkit.cuda);
  if (!as_user && machine.system.windows && !sources.installer.empty())
    return {run_installer(situation, title, toolkit.cuda,
                          situation.knowledge.install.installer_parts(toolkit.cuda, "profiler"))};
  if (!as_user && toolkit.kept != nullptr && packages.distribution() != nullptr &&
      is_within(toolkit.kept->root, "/usr/local") && satisfies(toolkit.cuda, packages.distribution()->toolkits)) {
    const std::string package = "cuda-tools-" + dashed(toolkit.cuda);
    Steps steps = packages.add_nvidia_repository(toolkit.cuda);
    steps.push_back(packages.install("Install " + title, {package}, {package}));
    return steps;
  }
  if (machine.system.windows || sources.labels.empty())
    return {manual(strf("Install {} from https://developer.nvidia.com/tools-overview.", title))};
  const std::string directory = join_path(place.store, "profilers-" + toolkit.cuda.str());
  return {unpack_archives(situation, title, "profiler", toolkit.cuda, toolkit.cuda, directory),
          put_first(situation, "PATH", {directory + "/bin"})};
}

Steps find_toolkit_libraries(const Situation& situation, const ToolkitChoice& toolkit, const std::string& scope) {
  const std::string root = root_of(situation, toolkit);
  const bool unpacked = is_within(root, workplace_of(situation.machine).store);
  // Packages tell the loader themselves, and in Windows the libraries are on PATH with nvcc.
  const bool known = toolkit.source == Source::packages ||
                     (toolkit.kept != nullptr && !unpacked && !situation.machine.cublas.empty() &&
                      toolkit.kept == situation.machine.selected_toolkit());
  if (situation.machine.system.windows || known || (scope.empty() && !toolkit.conda_prefix.empty())) return {};
  return {put_first(situation, "LD_LIBRARY_PATH",
                    {root + (unpacked || !toolkit.conda_prefix.empty() ? "/lib" : "/lib64")}, scope)};
}

Steps steps_for(const Situation& situation, const remedy::InstallToolkit& wanted) {
  const Situation driven = with_working_driver(situation);
  Refusal ignored;
  const auto offered = offered_toolkits(
      driven, {.specifiers = wanted.major ? strf("=={}.*", *wanted.major) : "", .may_keep = false}, ignored);
  if (!offered.empty()) return toolkit_steps(driven, offered.front(), false);
  return {
      manual(strf("No CUDA {}toolkit suits these GPUs, this driver and this C library together. Use a container image "
                  "that has one: gpuready setup toolkit --in container",
                  wanted.major ? strf("{} ", *wanted.major) : ""))};
}

Steps steps_for(const Situation& situation, const remedy::InstallCompiler& wanted) {
  const Toolkit* selected = situation.machine.selected_toolkit();
  Toolkit toolkit = selected == nullptr ? Toolkit() : *selected;
  if (!toolkit.compiler) toolkit.compiler.emplace();
  return toolkit.compiler->msvc ? mend_msvc(situation, toolkit) : gcc_steps(situation, toolkit, wanted.newest);
}

}  // namespace gpuready
