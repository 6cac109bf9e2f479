#pragma once

#include "profile/summary.hpp"
#include "table/table.hpp"

namespace gpuready {

inline const Strings table_ids{"kernels", "launches", "api", "copies", "nvtx", "metrics"};

/// Whether a metric is in its base unit (ns, byte), or in the multiple of that in which it reads best.
enum class MetricUnits { base, readable };

/// Returns the table with one of `table_ids`.
Table make_table(const Summary& summary, const std::string& id, MetricUnits units);
/// Returns the same table of two profiles, side by side.
Table compare_tables(const Summary& before, const Summary& after, const std::string& id);
/// Whether the table's names are those of kernels.
bool lists_kernels(const Table& table);
/// Returns the table with names that fit a line of a terminal.
Table with_short_names(Table table);
/// Returns the change in percent, or the label "new" or "gone" if only one side has a value.
Cell change_between(const Cell& before, const Cell& after);

/// A line of the overview of where the time went.
struct TimeShare {
  std::string id;
  Message label;
  Nanoseconds time = 0;
  std::optional<std::int64_t> calls;
  /// The fraction of the recording's length, on each GPU that worked. Work that overlaps can take it above 1.
  std::optional<double> part;
};

std::vector<TimeShare> overview(const Summary& summary);

}  // namespace gpuready
