#pragma once

#include "commands/build.hpp"
#include "commands/report.hpp"

namespace gpuready {

struct ProfileArgs {
  FIELDS;
  Strings FIELD(sources, sources_to_run_option());
  std::string FIELD(output, Option{"-o,--output NAME", msg::option_profile_output()});
  bool FIELD(no_keep, Option{"--no-keep", msg::option_no_keep()}, tag::Excludes{"--output"});
  bool FIELD(counters, Option{"--counters", msg::option_counters()});
  bool FIELD(no_counters, Option{"--no-counters", msg::option_no_counters()}, tag::Excludes{"--counters --metrics"});
  Strings FIELD(metrics, Option{"-m,--metrics NAMES", msg::option_profile_metrics()});
  std::string FIELD(profiler, Option{"--profiler FILE", msg::option_profiler()});
  bool FIELD(list_metrics, Option{"--list-metrics", msg::option_list_metrics()});
  bool FIELD(from_profiler_start, Option{"--from-profiler-start", msg::option_from_profiler_start()});
  ReadingArgs FIELD(reading);
  CompileArgs FIELD(compile);
  Strings FIELD(command, Option{after_dashes});
  ViewArgs FIELD(view);
};

struct MetricNames {
  Table table;
};

/// The build stands in place of the report if it failed.
using ProfileResult = std::variant<MetricNames, BuildResult, ReportResult>;

ProfileResult run_profile(const Call& call, const ProfileArgs& args);

}  // namespace gpuready
