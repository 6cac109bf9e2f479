#include "base/error.hpp"
#include "host/windows/registry.hpp"

namespace gpuready {

std::optional<RegistryKey::Value> RegistryKey::value(const std::string& /*name*/) const { return std::nullopt; }

std::optional<Strings> RegistryKey::child_names() const { return std::nullopt; }

void RegistryKey::write(const std::string& /*name*/, const std::string& /*text*/, bool /*expanding*/) const {
  erase("");
}

void RegistryKey::erase(const std::string& /*name*/) const { throw Error(path_ + " is in Windows"); }

}  // namespace gpuready
