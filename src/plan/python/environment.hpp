#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/list.hpp"
#include "diagnose/situation.hpp"
#include "plan/step.hpp"

// Which Python environment to use, and how to make one.
namespace gpuready {

struct PythonChoice {
  Version version;
  /// Where a new environment goes; empty for the present one.
  std::string directory;
  /// What it is made from. Empty if such a Python has to be obtained first.
  std::optional<Interpreter> base;
  /// The present one may be used as it is, and not be installed into.
  bool read_only = false;
};

/// The present environment, new ones from the installed Pythons, and new ones from Pythons to be obtained. A new one is
/// named after `framework` if the usual directory is taken.
std::vector<PythonChoice> offered_pythons(const Situation& situation, bool present_is_named,
                                          const std::string& framework);

/// Collects the steps for one environment, beginning with those that make it or give it pip.
class Installer {
 public:
  /// For the present environment, or for a new one if that is the system's.
  explicit Installer(const Situation& situation);
  Installer(const Situation& situation, const PythonChoice& choice);

  /// Null in an environment that is only now being made.
  [[nodiscard]] const Python* present() const { return present_; }
  [[nodiscard]] const Package* installed(const std::string& name) const {
    return present_ == nullptr ? nullptr : present_->package(name);
  }
  template <typename Test>
  [[nodiscard]] Strings installed_where(Test test) const {
    Strings names;
    for (const auto& package : present_ == nullptr ? std::vector<Package>() : present_->packages) {
      if (test(package)) add_once(names, package.name);
    }
    return names;
  }
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] std::string site_packages() const;

  void remove(const std::string& summary, Strings names);
  /// With `Verb::pip_add`, the GPU packages that are there stay as they are.
  void install(const std::string& summary, Strings arguments, Verb verb = Verb::pip_install, std::uint64_t size = 0);
  void add(Steps steps) { append(steps_, std::move(steps)); }
  /// Nothing if nothing is to be installed or removed.
  Steps steps() &&;

 private:
  const Python* present_;
  bool windows_;
  Version version_;
  std::string prefix_;
  std::string interpreter_;
  bool uv_ = false;
  Steps preparation_;
  Steps steps_;
};

Step conda_install(const Situation& situation, const std::string& summary, const std::string& prefix,
                   const Strings& specs);

}  // namespace gpuready
