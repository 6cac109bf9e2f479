#pragma once

#include "diagnose/remedy.hpp"
#include "diagnose/situation.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "plan/step.hpp"
#include "toolchain/choice.hpp"

// Changes to the operating system, in the words of this machine's package manager.
namespace gpuready {

Steps steps_for(const Situation& situation, remedy::Action action);
Steps steps_for(const Situation& situation, const remedy::InstallDriver& wanted);
Steps steps_for(const Situation& situation, const remedy::HideFromLoader& wanted);

Steps steps_for(const Situation& situation, const remedy::ChangeVariable& change);
Steps steps_for(const Situation& situation, const remedy::UnshareLibraries& wanted);
/// With a `scope`, it holds only in the environment of that directory.
Step set_variable(const Situation& situation, const std::string& name, const std::string& value,
                  const std::string& scope = "");
/// Without a `scope`, LD_RUN_PATH is changed in place of LD_LIBRARY_PATH.
Step put_first(const Situation& situation, const std::string& name, const Strings& directories,
               const std::string& scope = "");

Steps steps_for(const Situation& situation, const remedy::InstallToolkit& wanted);
Steps steps_for(const Situation& situation, const remedy::InstallCompiler& wanted);
Steps install_system_cudnn(const Situation& situation);
/// Installs it unless it is kept, selects it, and gives it the compiler that was chosen.
Steps toolkit_steps(const Situation& situation, const ToolkitChoice& choice, bool with_profiler);
Steps profiler_steps(const Situation& situation, const ToolkitChoice& toolkit, bool as_user);
/// `scope` is the one environment that needs it, if only one does.
Steps cudnn_steps(const Situation& situation, const ToolkitChoice& toolkit, const CudnnChoice& choice,
                  const std::string& scope);
/// The directory of its libraries, if only a variable can lead the loader there; otherwise empty.
std::string unlisted_cudnn_directory(const Situation& situation, const ToolkitChoice& toolkit,
                                     const CudnnChoice& choice);
/// cuDNN opens cuBLAS and NVRTC by name, and searches its own directory but not the program's RUNPATH.
Step link_cudnn_to_toolkit(const std::string& toolkit_root, const std::string& cudnn_libraries);
/// Leads the loader to the toolkit's libraries, where nothing else does.
Steps find_toolkit_libraries(const Situation& situation, const ToolkitChoice& toolkit, const std::string& scope);
/// Where it is, or will be.
std::string root_of(const Situation& situation, const ToolkitChoice& choice);
Step unpack_archives(const Situation& situation, const std::string& summary, const std::string& product,
                     const Version& version, const Version& cuda, const std::string& directory);

Steps steps_for(const Situation& situation, remedy::WindowsAction action);
Steps steps_for(const Situation& situation, const remedy::UseWsl& wanted);
Steps steps_for(const Situation& situation, const remedy::ConvertDistribution& wanted);
Steps steps_for(const Situation& situation, const remedy::DropWslSetting& wanted);
/// Nothing for an action that is the same in Windows.
std::optional<Steps> windows_steps_for(const Situation& situation, remedy::Action action);
/// What must follow `steps` for the directories that they put first on the user's PATH to win in a new window.
Steps machine_path_steps(const Machine& machine, const Steps& steps);
/// Only what is not done yet.
Steps move_to_ascii(const Situation& situation, bool for_cupy);
/// The distribution to work in: the default one under WSL 2, or else any there. Null if there is none.
const WslDistribution* usable_distribution(const Machine& windows);
/// The call of vcvarsall.bat that sets a shell up for this toolset.
Strings vcvars_call(const InstalledToolset& chosen);
Step install_toolset(const Situation& situation, const Toolkit& toolkit);
Steps mend_msvc(const Situation& situation, const Toolkit& toolkit);

Steps steps_for(const Situation& situation, const remedy::EngineAction& action);
Steps steps_for(const Situation& situation, const remedy::ChooseImage& wanted);

}  // namespace gpuready
