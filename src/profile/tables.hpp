#pragma once

#include "profile/summary.hpp"
#include "table/table.hpp"

namespace gpuready {

inline const Strings table_ids{"kernels", "launches", "api", "copies", "nvtx", "metrics"};

/// One of `table_ids`. With `for_people`, a metric is in the multiple of its unit in which it reads best.
Table table_of(const Summary& summary, const std::string& id, bool for_people);
/// The same table of two profiles, side by side.
Table comparison(const Summary& before, const Summary& after, const std::string& id);
/// Whether its names are kernels'.
bool lists_kernels(const Table& table);
/// With names that fit a line of a terminal.
Table with_short_names(Table table);

/// A line of where the time went.
struct Share {
  std::string id;
  std::string label;
  Nanoseconds time = 0;
  std::optional<std::int64_t> calls;
  /// Of the recording's length, on each GPU that worked. Work that overlaps can take it above 1.
  std::optional<double> part;
};

std::vector<Share> overview(const Summary& summary);

}  // namespace gpuready
