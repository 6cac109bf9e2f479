#include "machine/system/packages.hpp"

#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {

const PackageSource* usable_source(const PackageSources& sources, const std::string& repository) {
  return first_where(sources, [&](const PackageSource& one) { return one.repository == repository && one.usable(); });
}

bool clashes(const PackageSources& sources, const PackageSource& source) {
  if (!source.enabled || source.mirror) return false;
  const auto* kept = first_where(sources, [&](const PackageSource& one) {
    return one.repository == source.repository && one.usable() && !one.mirror;
  });
  if (kept == nullptr) return usable_source(sources, source.repository) == nullptr;
  return kept->signed_by != source.signed_by || kept->trusted != source.trusted;
}

std::optional<int> PackageState::nvidia_priority(const std::string& package) const {
  // A pin that names packages outranks one for all of them, wherever it stands.
  std::optional<int> general;
  for (const auto& pin : pins) {
    if (pin.packages == Strings{"*"}) {
      general = general.value_or(pin.priority);
    } else if (matches_any(pin.packages, package)) {
      return pin.priority;
    }
  }
  return general;
}

std::string ubuntu_kernel_flavour(const std::string& release) {
  static const Pattern own(R"(^\d+\.\d+\.0-\d{1,4}-([a-z][a-z0-9-]*)$)");
  const auto match = own.first(release);
  return match ? match->groups[0] : "";
}

}  // namespace gpuready
