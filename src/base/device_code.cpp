#include "base/device_code.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpuready {

std::optional<ComputeCapability> ComputeCapability::parse(std::string_view text) {
  if (text.starts_with("sm_")) text.remove_prefix(3);
  const auto version = Version::parse(text);
  if (!version || version->size() > 2 || version->major_part() > 999 || version->minor_part() > 9) return std::nullopt;
  const int value = version->size() == 1 ? version->major_part() : version->major_part() * 10 + version->minor_part();
  if (value < 10 || value > 999) return std::nullopt;
  return ComputeCapability{value};
}

std::string ComputeCapability::str() const { return strf("{}.{}", number / 10, number % 10); }

std::string ComputeCapability::sm() const { return strf("sm_{}", number); }

std::optional<Target> Target::parse(std::string_view text) {
  if (!text.starts_with("sm_") && !text.starts_with("compute_")) return std::nullopt;
  const Kind its_kind = text.starts_with("sm_") ? Kind::cubin : Kind::ptx;
  Scope its_scope = text.ends_with('a') ? Scope::exact : Scope::portable;
  if (text.ends_with('f')) its_scope = Scope::family;
  if (its_scope != Scope::portable) text.remove_suffix(1);
  const auto its_capability = ComputeCapability::parse(after(text, "_"));
  if (!its_capability) return std::nullopt;
  return Target{its_kind, *its_capability, its_scope};
}

std::string Target::str() const {
  const char* suffix = std::array{"", "a", "f"}.at(static_cast<std::size_t>(scope));
  return strf("{}_{}{}", kind == Kind::cubin ? "sm" : "compute", capability.number, suffix);
}

void DeviceCode::add(const Entry& entry) {
  const auto at = std::lower_bound(entries.begin(), entries.end(), entry.target,
                                   [](const Entry& held, const Target& target) { return held.target < target; });
  if (at == entries.end() || at->target != entry.target) {
    entries.insert(at, entry);
    return;
  }
  at->count += entry.count;
  if (entry.ptx_version && (!at->ptx_version || *entry.ptx_version < *at->ptx_version)) {
    at->ptx_version = entry.ptx_version;
  }
}

void DeviceCode::add_toolkit(const Version& version) {
  if (!toolkit || version > *toolkit) toolkit = version;
}

void DeviceCode::add_format_8(ComputeCapability capability) {
  lowest_in_format_8 = std::min(capability, lowest_in_format_8.value_or(capability));
}

void DeviceCode::merge(const DeviceCode& other) {
  debug = debug || other.debug;
  for (const auto& entry : other.entries) add(entry);
  if (other.toolkit) add_toolkit(*other.toolkit);
  if (other.lowest_in_format_8) add_format_8(*other.lowest_in_format_8);
  link_time_ir = link_time_ir || other.link_time_ir;
}

Strings DeviceCode::names(Target::Kind kind) const {
  Strings result;
  for (const auto& entry : entries) {
    if (entry.target.kind == kind) result.push_back(entry.target.str());
  }
  return result;
}

std::string DeviceCode::str() const {
  Strings all;
  for (const auto& entry : entries) all.push_back(entry.target.str());
  return join(all, " ");
}

}  // namespace gpuready
