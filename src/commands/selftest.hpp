#pragma once

#include "commands/machine_choice.hpp"
#include "selftest/selftest.hpp"

namespace gpuready {

inline constexpr int selftest_archive_version = 1;
inline constexpr const char* selftest_results_file = "results.json";

struct SelftestArgs {
  FIELDS;
  std::string FIELD(from, Option{"--from FILE", msg::option_selftest_from()},
                    tag::Excludes{"--output --force --timeout --python"});
  std::string FIELD(output, Option{"-o,--output FILE", msg::option_selftest_output()});
  bool FIELD(force, Option{"--force", msg::option_selftest_force()});
  std::optional<double> FIELD(timeout, Option{"--timeout SECONDS", msg::option_selftest_timeout()});
  std::string FIELD(python, python_option(), tag::MayBeEmpty{});
  ViewArgs FIELD(view);
};

struct SelftestResult {
  SharedSituation situation;
  SelftestReport report;
  /// The archive that was written; empty for a replay.
  std::string archive;

  [[nodiscard]] int status() const { return report.passed() ? fine : problem_found; }
};

SelftestResult run_selftest(const Call& call, const SelftestArgs& args);

}  // namespace gpuready
