#pragma once

#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

inline const Knowledge& tables() {
  static const Knowledge knowledge;
  return knowledge;
}

inline Version version(std::string_view text) { return Version::parse(text).value(); }

/// A healthy Ubuntu machine with an empty virtual environment.
inline Machine machine_with(const std::vector<int>& capabilities, std::string_view driver) {
  Machine machine{.system = {.family = "ubuntu", .release = Version{24, 4}, .kernel = "6.8.0", .glibc = Version{2, 39}},
                  .gpus = std::vector<Gpu>()};
  machine.system.variables.emplace();
  for (const int number : capabilities) {
    machine.gpus->push_back(
        {.name = "GPU", .capability = ComputeCapability{number}, .address = std::to_string(machine.gpus->size())});
  }
  machine.driver.kernel = Kernel{.module = KernelModule{version(driver)},
                                 .nodes = {"/dev/nvidia-uvm", "/dev/nvidia0", "/dev/nvidia1", "/dev/nvidiactl"}};
  machine.driver.cuda = DriverLibrary{.path = "/usr/lib/libcuda.so", .version = version(driver)};
  machine.python =
      Python{.prefix = "/env", .interpreter = "/env/bin/python", .kind = Python::Kind::uv, .version = Version{3, 12}};
  machine.python_known = true;
  return machine;
}

}  // namespace gpuready
