#pragma once

#include "knowledge/tables.hpp"

namespace gpuready {

/// A tool on a range of GPUs.
struct ProfilerSupport {
  FIELDS;
  std::string FIELD(tool, Row::Required{});
  ComputeCapability FIELD(from, Row::Required{});
  ComputeCapability FIELD(to, Row::Required{});
  bool FIELD(timeline);
  bool FIELD(counters);
  std::string FIELD(chips);
  std::optional<Version> FIELD(first);
  std::optional<Version> FIELD(dropped_in);
};

/// One of nvprof's metrics or events, in Nsight Compute's terms.
struct TextbookMetric {
  FIELDS;
  std::string FIELD(nvprof, Row::Required{});
  std::string FIELD(ncu, Row::Required{});
  std::string FIELD(label);
  /// The one to record, and then its other spellings.
  Strings names;
  std::string FIELD(from_120);
  std::string FIELD(unit);
  int FIELD_OR(times, 1);
  int FIELD_OR(divided_by, 1);
  bool FIELD(event);
  /// Further metrics, which are added to it.
  Strings FIELD(plus);
};

/// data/profilers.toml.
struct ProfilerTable {
  FIELDS;
  explicit ProfilerTable(const Row& table) {
    table.fill(*this);
    for (auto& metric : metrics) {
      metric.divided_by = std::max(1, metric.divided_by);
      metric.names = {metric.ncu, metric.from_120, metric.label};
      std::erase(metric.names, "");
    }
  }

  [[nodiscard]] const ProfilerSupport* support(std::string_view tool, ComputeCapability capability) const {
    return first_where(supports, [&](const ProfilerSupport& row) {
      return row.tool == tool && row.from <= capability && capability <= row.to;
    });
  }
  [[nodiscard]] const TextbookMetric* metric(std::string_view nvprof) const {
    return first_where(metrics, [&](const TextbookMetric& row) { return row.nvprof == nvprof; });
  }

  std::vector<ProfilerSupport> FIELD(supports, Row::Required{}, Row::Key{"support"});
  Strings FIELD(duration, Row::Required{});
  Strings FIELD(registers, Row::Required{});
  Strings FIELD(multiprocessors, Row::Required{});
  Strings FIELD(divergent_branches, Row::Required{});
  std::vector<TextbookMetric> FIELD(metrics, Row::Required{}, Row::Key{"metric"});
};

/// data/cupti.toml. The first name is that of call 1.
struct CallNames {
  explicit CallNames(const Row& table) : runtime(words(table.text("runtime"))), driver(words(table.text("driver"))) {}
  Strings runtime;
  Strings driver;
};

}  // namespace gpuready
