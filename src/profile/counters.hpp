#pragma once

#include <tuple>

#include "knowledge/profilers.hpp"
#include "profile/recording.hpp"

namespace gpuready {

/// Gathers launches' counters by kernel, shape and GPU.
class CounterSums {
 public:
  void add(const Counters& launch);
  /// Returns the sums, in the order of their first launch.
  [[nodiscard]] std::vector<Counters> take() { return std::move(sums_); }

 private:
  std::map<std::tuple<std::string, Shape, Shape, int>, std::size_t> kernels_;
  std::map<std::tuple<std::size_t, std::string, std::string>, std::size_t> measures_;
  std::vector<Counters> sums_;
};

/// Puts in front of one launch's Nsight Compute metrics those that nvprof has, by its names and on its scales.
void add_nvprof_names(const ProfilerTable& table, Counters& launch);

/// Returns the measure with the first of these names that is there, or null.
const Measure* measure_named(const Counters& counters, const Strings& names);

/// Returns the counters of those `launches` that have some. They may come from another tool, which spells a kernel's
/// name differently. A launch gets none if they could belong to either of two kernels.
std::map<const Group*, const Counters*> match_counters(const std::vector<Counters>& all,
                                                       const std::vector<Group>& launches);

}  // namespace gpuready
