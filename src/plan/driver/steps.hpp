#pragma once

#include <string>
#include <vector>

#include "plan/choices.hpp"
#include "plan/step.hpp"

// Installing the driver.
namespace gpuready {

/// The drivers that could be installed for these GPUs, best first, each with the branch that this system would get.
/// Where none can, there is one with a conflict.
std::vector<DriverChoice> offered_drivers(const Situation& situation, const std::string& specifiers);
Steps driver_steps(const Situation& situation, const DriverChoice& choice);

/// Shared with the repairs.
Step kernel_headers(const Situation& situation);
Step restart_wsl();
Step remove_runfile_driver();
/// Ends with the restart at which the key is enrolled.
Steps enroll_signing_key(const Situation& situation);
/// The certificate that DKMS signs with, or will.
std::string signing_key(const Situation& situation);
/// Ubuntu has two lines of driver packages, and Fabric Manager follows the server one.
const char* server_suffix(const Situation& situation);

}  // namespace gpuready
