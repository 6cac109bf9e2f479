// What the questions about Windows answer in Linux.
#include "base/error.hpp"
#include "host/windows/hardware.hpp"
#include "host/windows/registry.hpp"
#include "msg/host.hpp"

namespace gpuready {

std::optional<std::vector<PciDevice>> pci_devices() { return std::nullopt; }

Computer this_computer() { return {}; }

std::optional<RegistryKey::Value> RegistryKey::value(const std::string& /*name*/) const { return std::nullopt; }

std::optional<Strings> RegistryKey::child_names() const { return std::nullopt; }

void RegistryKey::write(const std::string& name, const std::string& /*text*/, bool /*expanding*/) const { erase(name); }

void RegistryKey::erase(const std::string& /*name*/) const { throw Error(msg::registry_absent(path_)); }

}  // namespace gpuready
