#pragma once

#include <functional>

#include "base/message.hpp"

namespace gpuready {

/// Receives a line about work that is under way. Only a front end prints it.
using Progress = std::function<void(const Message&)>;

}  // namespace gpuready
