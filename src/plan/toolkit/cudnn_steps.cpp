#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "plan/python/environment.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/package_manager.hpp"
#include "plan/system/steps.hpp"

namespace gpuready {
namespace {

Steps from_packages(const Situation& situation, const CudnnChoice& choice, int cuda_major) {
  const PackageManager packages(situation);
  const std::string series = choice.version.first(2).str();
  Strings for_apt{"--reinstall"};
  Strings for_dnf;
  // The headers have had a package of their own since 9.10.
  for (const auto& part : choice.version >= Version{9, 10} ? Strings{"", "-dev", "-headers"} : Strings{"", "-dev"}) {
    const std::string name = strf("libcudnn{}{}-cuda-{}", choice.version.major_part(), part, cuda_major);
    for_apt.push_back(name + (choice.pinned ? strf("={}.*", series) : ""));
    for_dnf.push_back(replace_all(name, "-dev-", "-devel-") + (choice.pinned ? strf("-{}.*", series) : ""));
  }
  Steps steps = packages.add_nvidia_repository();
  steps.push_back(packages.install(strf("Install cuDNN for CUDA {}", cuda_major), for_apt, for_dnf));
  return steps;
}

std::string unpacked_cudnn(const Situation& situation, const ToolkitChoice& toolkit, const Version& version) {
  return join_path(workplace_of(situation.machine).store,
                   strf("cudnn-{}-cuda{}", version.str(), toolkit.cuda.major_part()));
}

Steps from_archives(const Situation& situation, const ToolkitChoice& toolkit, const Version& version,
                    const std::string& scope) {
  const int major = toolkit.cuda.major_part();
  const std::string directory = unpacked_cudnn(situation, toolkit, version);
  Steps steps{unpack_archives(situation, strf("cuDNN {} for CUDA {}", version.str(), major), "cudnn", version,
                              toolkit.cuda, directory)};
  if (situation.machine.system.windows) {
    steps.push_back(put_first(situation, "PATH", {directory + "/bin", directory + "/bin/x64"}, scope));
    return steps;
  }
  if (scope.empty())
    append(steps, {link_cudnn_to_toolkit(root_of(situation, toolkit), directory + "/lib"),
                   put_first(situation, "CPATH", {directory + "/include"}),
                   put_first(situation, "LIBRARY_PATH", {directory + "/lib"}),
                   put_first(situation, "LD_RUN_PATH", {directory + "/lib"})});
  return steps;
}

}  // namespace

Steps cudnn_steps(const Situation& situation, const ToolkitChoice& toolkit, const CudnnChoice& choice,
                  const std::string& scope) {
  const Machine& machine = situation.machine;
  const int major = toolkit.cuda.major_part();
  Steps steps;
  if (choice.source == Source::kept) return steps;
  const LoadedLibrary loaded =
      machine.cudnns && !machine.cudnns->empty() ? machine.cudnns->front().library : LoadedLibrary();
  const std::string present = loaded.path.value_or("");
  if (choice.source == Source::packages && loaded.found_by == FoundBy::cache && !present.starts_with("/usr/lib") &&
      !present.starts_with("/lib"))
    steps.push_back(
        manual(strf("Move the libcudnn files out of {}, or they would still be loaded first.", parent_path(present))));
  if (choice.source == Source::packages) append(steps, from_packages(situation, choice, major));
  if (choice.source == Source::archives) append(steps, from_archives(situation, toolkit, choice.version, scope));
  if (choice.source == Source::conda) {
    steps.push_back(conda_install(
        situation, "Install cuDNN into the environment", toolkit.conda_prefix,
        {"cudnn=" + choice.version.first(choice.pinned ? 2 : 1).str(), "cuda-version=" + toolkit.cuda.str()}));
  }
  if (choice.source == Source::by_hand) {
    const std::string root = root_of(situation, toolkit);
    steps.push_back(
        manual(strf("Sign in at https://developer.nvidia.com/cudnn-archive, download cuDNN {} for CUDA {}, and copy "
                    "its {} into {}{}.",
                    choice.version.str(), toolkit.cuda.str(),
                    machine.system.windows ? "bin, include and lib folders" : "include and lib64 folders",
                    machine.system.windows ? to_windows_path(root) : root,
                    machine.system.windows ? "" : ". Then run sudo ldconfig")));
  }
  steps.front().size = situation.knowledge.install.size_of("cudnn");
  return as_part(steps, "cudnn");
}

std::string unlisted_cudnn_directory(const Situation& situation, const ToolkitChoice& toolkit,
                                     const CudnnChoice& choice) {
  if (situation.machine.system.windows) return "";
  if (choice.source == Source::archives) return unpacked_cudnn(situation, toolkit, choice.version) + "/lib";
  for (const auto& cudnn : situation.machine.cudnns.value_or(std::vector<Cudnn>())) {
    if (choice.source == Source::kept && cudnn.version == choice.version && cudnn.library.found_by == FoundBy::runpath)
      return parent_path(cudnn.library.path.value_or(""));
  }
  return "";
}

Step link_cudnn_to_toolkit(const std::string& toolkit_root, const std::string& cudnn_libraries) {
  return automatic(strf("Link the toolkit's cuBLAS and NVRTC into {}, where cuDNN looks for them", cudnn_libraries),
                   Verb::link_libraries, {toolkit_root + "/lib64", cudnn_libraries});
}

Steps install_system_cudnn(const Situation& situation) {
  const Situation driven = with_working_driver(situation);
  const Toolkit* selected = situation.machine.selected_toolkit();
  Refusal ignored;
  const std::string specifiers = selected != nullptr && selected->version ? "==" + selected->version->str() : "";
  const auto toolkits = offered_toolkits(driven, {.specifiers = specifiers, .compiles = false}, ignored);
  const auto choice = toolkits.empty() ? std::nullopt : choose_cudnn(driven, toolkits.front(), {.may_keep = false});
  if (!choice)
    return {manual(
        "Install a toolkit that suits this GPU first, and then the cuDNN built for it: gpuready setup toolkit cudnn")};
  return cudnn_steps(driven, toolkits.front(), *choice, "");
}

}  // namespace gpuready
