#pragma once

#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// The facts given by --gpu and --driver, which replace those that were found.
class Assumptions {
 public:
  /// Throws Error for a value that makes no sense.
  Assumptions(const Knowledge& knowledge, const Strings& gpus, const std::optional<std::string>& driver);

  void apply(Machine& machine) const;

 private:
  std::vector<Gpu> gpus_;
  std::optional<Driver> driver_;
};

}  // namespace gpuready
