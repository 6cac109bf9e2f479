#include "host/windows/hardware.hpp"

namespace gpuready {

std::optional<std::vector<PciDevice>> pci_devices() { return std::nullopt; }

Computer this_computer() { return {}; }

}  // namespace gpuready
