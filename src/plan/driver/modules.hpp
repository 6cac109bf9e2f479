#pragma once

#include "plan/subjects.hpp"

// Steps that give a kernel its module, and that clear the way for the driver's packages.
namespace gpuready {

Step load_module();
/// For the running kernel.
Steps rebuild_module(const Situation& situation);
/// For the kernel that will start next.
Steps prepare_next_boot(const Situation& situation);
/// Makes Secure Boot accept the running kernel's module.
Steps sign_module(const Situation& situation);
/// Installs the newest packages of the driver's branch.
Steps update_driver(const Situation& situation);

Steps make_room_in_boot(const Situation& situation);
Steps finish_packages(const Situation& situation);
Steps release_holds(const Situation& situation);
/// Returns the steps without which a package that rebuilds the initramfs would fail; usually none.
Steps unblock_packages(const Situation& situation);
/// Returns those, the release of the driver's held packages, and a new build of a module that a power cut has emptied.
Steps unblock_driver_change(const Situation& situation);

}  // namespace gpuready
