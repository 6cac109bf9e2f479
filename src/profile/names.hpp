// The names of kernels and copies.
#pragma once

#include <map>
#include <unordered_map>

#include "base/text.hpp"

namespace gpuready {

/// Stores each text once, under a number.
class Names {
 public:
  std::uint32_t add(std::string_view text);
  [[nodiscard]] const std::string& operator[](std::uint32_t number) const { return texts_[number]; }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  Strings texts_;
};

/// Returns Nsight Systems' name for CUPTI's kind of copy, such as "[CUDA memcpy Host-to-Device]".
std::string copy_name(std::int64_t kind);
inline constexpr const char* memset_name = "[CUDA memset]";
/// Returns that name for nvprof's "[CUDA memcpy HtoD]" or PyTorch's "Memcpy HtoD (Pageable -> Device)".
std::string copy_name_in(std::string_view text);

/// Returns a C++ name in its readable form. A name that is not mangled stays as it is.
std::string demangled(const std::string& name);
/// Returns a kernel's name without its return type, namespaces and parameters. Template arguments stay.
std::string short_name(std::string_view name);
/// Like short_name(), but keeps the namespaces.
std::string qualified_name(std::string_view name);
/// Maps each name to the first of its short, qualified and whole forms that tells it from the others.
std::map<std::string, std::string> distinct_names(const Strings& names);
/// Returns at most `limit` bytes of `name`, ending in dots if it was longer.
std::string shortened(const std::string& name, std::size_t limit);

}  // namespace gpuready
