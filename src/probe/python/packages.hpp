#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/version.hpp"

namespace gpuready {

/// The value of a top-level `name = value` or `name: type = value` in Python source, without quotes.
std::optional<std::string> python_value(std::string_view source, std::string_view name);

}  // namespace gpuready
