#pragma once

#include "diagnose/remedy.hpp"
#include "diagnose/situation.hpp"
#include "diagnose/toolkit_fit.hpp"
#include "plan/step.hpp"

// Changes to the operating system, in the words of this machine's package manager.
namespace gpuready {

Steps steps_for(const Situation& situation, remedy::Action action);
Steps steps_for(const Situation& situation, const remedy::InstallDriver& wanted);
Steps steps_for(const Situation& situation, const remedy::InstallToolkit& wanted);
Steps steps_for(const Situation& situation, const remedy::InstallCompiler& wanted);
Steps steps_for(const Situation& situation, const remedy::ChangeVariable& change);
Steps install_system_cudnn(const Situation& situation);

Steps steps_for(const Situation& situation, remedy::WindowsAction action);
Steps steps_for(const Situation& situation, const remedy::UseWsl& wanted);
Steps steps_for(const Situation& situation, const remedy::ConvertDistribution& wanted);
/// Nothing for an action that is the same in Windows.
std::optional<Steps> windows_steps_for(const Situation& situation, remedy::Action action);
/// The call of vcvarsall.bat that sets a shell up for this toolset.
Strings vcvars_call(const InstalledToolset& chosen);
Steps install_msvc(const Situation& situation, const Toolkit& toolkit);

Steps steps_for(const Situation& situation, const remedy::EngineAction& action);
Steps steps_for(const Situation& situation, const remedy::ChooseImage& wanted);

}  // namespace gpuready
