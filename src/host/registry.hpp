#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace gpuready {

/// A key of the Windows registry, for reading. On another system no key exists.
class RegistryKey {
 public:
  /// `path` starts with HKLM or HKCU, and has forward slashes.
  explicit RegistryKey(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] RegistryKey operator/(const std::string& child) const { return RegistryKey(path_ + "/" + child); }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool exists() const { return child_names().has_value(); }
  [[nodiscard]] std::vector<RegistryKey> children() const;

  /// Empty if there is no such value. The strings of a list are joined by line ends.
  [[nodiscard]] std::string text(const std::string& name) const;
  /// Also one that is stored as decimal text.
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> bytes(const std::string& name) const;

 private:
  struct Value {
    bool is_text = false;
    std::string bytes;
  };
  [[nodiscard]] std::optional<Value> value(const std::string& name) const;
  [[nodiscard]] std::optional<Strings> child_names() const;

  std::string path_;
};

}  // namespace gpuready
