#pragma once

#include "knowledge/tables.hpp"

namespace gpuready {

/// A release for which NVIDIA keeps a package repository.
struct Distribution {
  FIELDS;
  std::string FIELD(id, Row::Required{});
  Version FIELD(release, Row::Required{});
  std::string FIELD(directory, Row::Required{}, Row::Key{"folder"});
  std::string FIELD(toolkits, Row::Required{});
  std::optional<int> FIELD(own_driver);
  bool FIELD_OR(has_preferred_driver, true);
  bool FIELD_OR(driver_streams, true);
  std::string FIELD(drivers);
  std::vector<int> FIELD(gcc);
  std::optional<int> FIELD(newest_driver);
  std::string FIELD(kernel);
};

struct XidInfo {
  FIELDS;
  int FIELD(number, Row::Required{});
  Message FIELD(meaning, Row::Required{});
  bool FIELD(fatal);
};

/// data/platforms.toml.
struct PlatformTable {
  FIELDS;
  [[nodiscard]] const Distribution* distribution(std::string_view id, const Version& release) const {
    return first_where(distributions, [&](const Distribution& entry) {
      return entry.id == id && entry.release == release.first(entry.release.size());
    });
  }
  /// Whether a package is the driver, or one of the parts that go with it.
  [[nodiscard]] bool belongs_to_driver(std::string_view package) const {
    const auto name = before(package, ":");
    return (matches_any(driver_packages, name) || matches_any(driver_parts, name)) &&
           !matches_any(container_packages, name);
  }
  /// Returns null for an Xid that a program causes.
  [[nodiscard]] const XidInfo* hardware_xid(int number) const {
    return first_where(xids, [&](const XidInfo& xid) { return xid.number == number; });
  }

  int FIELD(preferred_driver, Row::Required{});
  std::string FIELD(repository, Row::Required{});
  std::string FIELD(keyring, Row::Required{});
  Strings FIELD(driver_packages);
  Strings FIELD(driver_parts);
  Strings FIELD(container_packages);
  Strings FIELD(signed_flavours);
  std::string FIELD(wsl_toolkits, Row::Required{});
  std::vector<Distribution> FIELD(distributions, Row::Required{}, Row::Key{"distribution"});
  std::vector<XidInfo> FIELD(xids, Row::Required{}, Row::Key{"xid"});
};

}  // namespace gpuready
