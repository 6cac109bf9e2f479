#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge/tables.hpp"

namespace gpuready {

/// A release for which NVIDIA keeps a package repository.
struct Distribution {
  std::string id;
  Version release;
  std::string directory;
  std::string toolkits;
  std::optional<int> own_driver;
  bool has_preferred_driver = true;
  bool driver_streams = true;
  std::string drivers;
  std::vector<int> gcc;
  std::optional<int> newest_driver;
  std::string kernel;
};

struct XidInfo {
  int number = 0;
  std::string meaning;
  bool fatal = false;
};

/// data/platforms.toml.
struct PlatformTable {
  explicit PlatformTable(const Row& table);

  [[nodiscard]] const Distribution* distribution(std::string_view id, const Version& release) const;
  /// Whether a package is the driver, or one of the parts that go with it.
  [[nodiscard]] bool belongs_to_driver(std::string_view package) const;
  /// Null for an Xid that a program causes.
  [[nodiscard]] const XidInfo* hardware_xid(int number) const;

  int preferred_driver;
  std::string repository;
  std::string keyring;
  Strings driver_packages;
  Strings driver_parts;
  Strings container_packages;
  Strings signed_flavours;
  std::string wsl_toolkits;
  std::vector<Distribution> distributions;
  std::vector<XidInfo> xids;
};

}  // namespace gpuready
