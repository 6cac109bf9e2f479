#pragma once

#include "diagnose/remedy.hpp"
#include "diagnose/situation.hpp"
#include "plan/choices.hpp"
#include "plan/python/environment.hpp"

// Changes to a Python environment, with the installer that manages it.
namespace gpuready {

Steps steps_for(const Situation& situation, const remedy::InstallFramework& wanted);
Steps steps_for(const Situation& situation, const remedy::InstallWheels& wanted);
Steps install_framework_cudnn(const Situation& situation, const Framework& framework);

/// In place of any build that is there. `beside_others` holds the GPU packages of other frameworks as they are.
void add_framework(const Situation& situation, Installer& installer, const FrameworkInfo& info,
                   const BuildChoice& choice, Strings companions, bool beside_others);
/// What follows `pip install`.
Strings pip_arguments(const Situation& situation, const BuildChoice& choice, const Strings& requirements);
/// The option that names the build's own index, if it needs one.
Strings index_of(const Situation& situation, const BuildChoice& choice);

/// The directories of NVIDIA's wheels, for a build that does not look there by itself.
Strings unseen_directories(const Situation& situation, const std::string& site_packages, const FrameworkBuild& build);
/// Where NVIDIA's wheels for that CUDA keep their libraries.
Strings wheel_directories(const Situation& situation, const std::string& site_packages, int cuda_major);

}  // namespace gpuready
