#include "host/windows/protection.hpp"

namespace gpuready {

std::string why_unprotected(const std::string& /*path*/) { return ""; }

std::string true_windows_directory() { return ""; }

}  // namespace gpuready
