#pragma once

#include <functional>
#include <map>
#include <string>

#include "apply/ledger.hpp"
#include "host/process/attached.hpp"

namespace gpuready {

/// Each package's version, by its name in normal form.
using PackageVersions = std::map<std::string, std::string>;
PackageVersions parse_versions(std::string_view text);

/// The environment's own pip, or uv where it has none.
class Pip {
 public:
  /// `variables` are given to each of its commands.
  explicit Pip(std::string interpreter, Strings variables = {});

  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] bool is_uv() const { return uv_; }
  /// A line NAME==VERSION for each package.
  [[nodiscard]] std::string list() const;
  [[nodiscard]] ProcessResult run(const std::string& verb, const Strings& arguments) const;
  /// Those packages, and all that they need.
  [[nodiscard]] Strings with_requirements(Strings names) const;

 private:
  [[nodiscard]] Strings command(const std::string& verb, const Strings& arguments) const;

  std::string interpreter_;
  std::string prefix_;
  Strings variables_;
  bool uv_ = false;
};

/// Runs pip straight in an environment that the run has just made, and records the packages before and after.
ProcessResult run_pip_in_place(const std::string& interpreter, const Strings& arguments, Ledger& ledger,
                               const std::function<ProcessResult(const Pip&)>& run);
/// If such a run of pip was killed in this environment, removes the metadata of its half-written packages.
void drop_half_installed(const Pip& pip);
/// Completes the record of such a killed run, in this ledger. Returns whether there was one.
bool adopt_killed_run(const std::string& interpreter, Ledger& ledger);

}  // namespace gpuready
