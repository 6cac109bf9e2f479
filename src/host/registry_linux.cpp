#include "host/registry.hpp"

namespace gpuready {

std::optional<RegistryKey::Value> RegistryKey::value(const std::string& /*name*/) const { return std::nullopt; }

std::optional<Strings> RegistryKey::child_names() const { return std::nullopt; }

}  // namespace gpuready
