#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

// A toolkit states its own limits in its headers, which holds for releases that gpuready has never heard of.
namespace gpuready {

struct CompilerLimits {
  std::optional<int> newest_gcc;
  std::optional<int> newest_clang;
  std::optional<int> oldest_msvc;
  std::optional<int> newest_msvc;
};

/// From crt/host_config.h.
CompilerLimits read_compiler_limits(std::string_view host_config);

/// From crt/math_functions.h: whether `double function(double)` is declared with an exception specifier.
std::optional<bool> declared_noexcept(std::string_view math_functions, std::string_view function);

}  // namespace gpuready
