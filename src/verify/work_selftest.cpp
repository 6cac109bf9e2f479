// The work that only `selftest` asks for.
#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "verify/programs/shapes.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

std::string from_hexadecimal(const std::string& text) {
  const std::string digits = join(words(after(text, "\n")), "");
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(parse_number(digits.substr(at, 2), 16).value_or(0));
  return bytes;
}

}  // namespace

void provoke_failure(int gpu, const std::string& failure) {
  tell("begin", failure);
  Device device = open_device(gpu);
  if (failure == "out-of-memory") {
    // No GPU has 8 TiB, so the request fails at once and takes nothing from anyone.
    static_cast<void>(device.allocate(std::size_t{1} << 43U));
  } else if (failure == "illegal-address") {
    device.launch("write_pattern", {}, shapes::threads, api::Address{0}, 1, 0U);
    device.synchronize();
  } else if (failure != "start") {
    device.load(from_hexadecimal(embedded_programs().at(failure + ".hex")));
  }
  tell("pass", "");
}

void tell_mapped_libraries(const Strings& names) {
  for (const auto& name : names) static_cast<void>(SharedLibrary(name));
  Strings files;
  for (const auto& line : lines(FileSystem().read_text("/proc/self/maps").value_or(""))) {
    if (contains(line, ".so")) add_once(files, "/" + std::string(after(line, " /")));
  }
  for (const auto& file : files) tell("mapped", file);
}

}  // namespace gpuready
