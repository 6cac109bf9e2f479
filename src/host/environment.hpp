#pragma once

#include <map>

#include "base/text.hpp"

namespace gpuready {

/// The variables and the working directory of one call. It is a value that is passed along: nothing reads or changes
/// the process's own, so two calls in one process cannot affect each other. A default-constructed one is unknown, as
/// under --root, which is not the same as empty.
class Environment {
 public:
  using Variables = std::map<std::string, std::string>;

  Environment() = default;
  Environment(Variables variables, std::string directory);
  /// This process's own. Only an entry point calls it.
  static Environment of_process();

  [[nodiscard]] bool known() const { return variables_.has_value(); }
  [[nodiscard]] std::optional<std::string> get(const std::string& name) const;
  /// Like get(), but an empty value counts as unset.
  [[nodiscard]] std::optional<std::string> filled(const std::string& name) const;
  /// NAME=value
  [[nodiscard]] Strings entries() const;
  /// The directories on PATH, or the usual ones if the environment is unknown.
  [[nodiscard]] Strings program_directories() const;
  void set(const std::string& name, const std::string& value);
  void unset(const std::string& name);
  /// Returns a copy with these NAME=value entries set.
  [[nodiscard]] Environment with(const Strings& assignments) const;

  [[nodiscard]] const std::string& directory() const { return directory_; }
  /// Returns a copy whose working directory is `path`.
  [[nodiscard]] Environment in_directory(const std::string& path) const;
  /// Returns a path as the user typed it, made absolute. Every path that is given to `host` has been through here.
  [[nodiscard]] std::string absolute(std::string_view typed) const;

 private:
  std::optional<Variables> variables_;
  std::string directory_;
};

}  // namespace gpuready
