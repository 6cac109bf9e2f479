#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace gpuready {

/// Environment variables. A default-constructed one is unknown, which is not the same as empty.
class Environment {
 public:
  using Variables = std::map<std::string, std::string>;

  Environment() = default;
  explicit Environment(Variables variables) : variables_(std::move(variables)) {}
  static Environment current();

  [[nodiscard]] bool known() const { return variables_.has_value(); }
  [[nodiscard]] std::optional<std::string> get(const std::string& name) const;
  /// Like get(), but an empty value counts as unset.
  [[nodiscard]] std::optional<std::string> filled(const std::string& name) const;
  /// The directories on PATH, or the usual ones if the environment is unknown.
  [[nodiscard]] Strings program_directories() const;

 private:
  std::optional<Variables> variables_;
};

}  // namespace gpuready
