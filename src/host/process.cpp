#include "host/process.hpp"

#include "host/system.hpp"

namespace gpuready {

Strings environment_with(const Strings& variables) {
  const auto name = [](const std::string& entry) {
    return on_windows ? lower(before(entry, "=")) : std::string(before(entry, "="));
  };
  Strings entries = environment_entries();
  for (const auto& variable : variables) {
    std::erase_if(entries, [&](const std::string& entry) { return name(entry) == name(variable); });
    entries.push_back(variable);
  }
  return entries;
}

}  // namespace gpuready
