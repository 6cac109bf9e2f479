#include "profile/record/nvprof_arguments.hpp"

#include "base/error.hpp"
#include "host/files/file_system.hpp"
#include "msg/profile.hpp"
#include "profile/record/record.hpp"

namespace gpuready {
namespace {

const std::map<std::string, Strings> table_options{{"--print-gpu-trace", {"launches", "copies"}},
                                                   {"--print-gpu-summary", {"kernels", "copies"}},
                                                   {"--print-api-trace", {"api"}},
                                                   {"--print-api-summary", {"api"}},
                                                   {"--print-summary", {"kernels", "copies", "api"}},
                                                   {"-s", {"kernels", "copies", "api"}},
                                                   {"--print-summary-per-gpu", {"kernels", "copies", "api"}}};

// These shaped nvprof's own work, and change nothing in what a report shows.
constexpr const char* ignored_flags = "-f --force-overwrite --profile-child-processes --quiet";
constexpr const char* ignored_options =
    "-u --normalized-time-unit --unified-memory-profiling --concurrent-kernels --profile-api-trace --demangling "
    "--aggregate-mode --replay-mode --openacc-profiling --cpu-profiling --system-profiling --trace "
    "--event-collection-mode";

struct Translation {
  Strings tables;
  Strings metrics;
  /// gpuready's options for both `profile` and `report`, and those for `profile` alone.
  Strings shared;
  Strings recording;
  std::string input;
  bool keeps = false;

  /// `value` takes the option's value from the command line.
  void take(const std::string& name, const std::function<std::string()>& value) {
    const auto is = [&](std::string_view spellings) { return has(words(spellings), name); };
    if (table_options.contains(name)) {
      for (const auto& table : table_options.at(name)) add_once(tables, table);
    } else if (is("--csv --json")) {
      shared.emplace_back(name == "--csv" ? "--format=csv" : "--json");
    } else if (is("-m --metrics -e --events --analysis-metrics")) {
      append(metrics, words(name == "--analysis-metrics" ? "all" : value(), ","));
    } else if (is("-i --import-profile")) {
      input = value();
    } else if (is("-o --export-profile --output-profile")) {
      recording.push_back("--output=" + replace_all(value(), "%p", ""));
      keeps = true;
    } else if (is("--log-file")) {
      shared.push_back("--log-file=" + replace_all(value(), "%p", ""));
    } else if (is("--devices")) {
      if (const std::string gpus = value(); gpus != "all" && !contains(gpus, ",")) shared.push_back("--device=" + gpus);
    } else if (is("--profile-from-start")) {
      if (value() == "off") recording.emplace_back("--from-profiler-start");
    } else if (is("--kernels")) {
      const Strings parts = split(value(), ":");  // context:stream:kernel:invocation
      shared.push_back("--filter=" + (parts.size() == 4 ? parts[2] : join(parts, ":")));
    } else if (is(ignored_options)) {
      value();
    } else if (!is(ignored_flags)) {
      throw Error(msg::nvprof_option_unknown(name));
    }
  }
};

/// Returns the files that `-o NAME` has left, which on a newer GPU have other extensions.
Strings files_named(const Environment& environment, const std::string& typed) {
  const auto is_there = [&](const std::string& name) { return FileSystem().exists(environment.absolute(name)); };
  const std::string stem = recording_name(typed);
  Strings found{is_there(typed) || !is_there(stem + ".sqlite") ? typed : stem + ".sqlite"};
  if (is_there(stem + ".counters.csv")) found.push_back(stem + ".counters.csv");
  return found;
}

Strings command_line(const Environment& environment, Translation wanted, const Strings& program) {
  if (wanted.input.empty() == program.empty()) throw Error(msg::nvprof_needs_program());
  if (!wanted.metrics.empty()) wanted.shared.push_back("--metrics=" + join(wanted.metrics, ","));
  if (!wanted.metrics.empty()) wanted.tables.emplace_back("metrics");
  Strings line{wanted.input.empty() ? "profile" : "report",
               "--table=" + (wanted.tables.empty() ? "kernels,copies,api" : join(wanted.tables, ","))};
  append(line, wanted.shared);
  if (wanted.input.empty()) append(line, wanted.recording);
  if (wanted.input.empty() && !wanted.keeps) line.emplace_back("--no-keep");
  line.emplace_back("--");
  append(line, wanted.input.empty() ? program : files_named(environment, wanted.input));
  return line;
}

}  // namespace

Strings from_nvprof_arguments(const Environment& environment, const Strings& arguments) {
  Translation wanted;
  auto at = arguments.begin();
  for (; at != arguments.end() && at->starts_with('-') && *at != "--"; ++at) {
    const std::string name(before(*at, "="));
    if (name == "--query-metrics" || name == "--query-events") return {"profile", "--list-metrics"};
    if (name == "--version" || name == "-V") return {"--version"};
    wanted.take(name, [&] {
      if (name == *at && at + 1 == arguments.end()) throw Error(msg::nvprof_option_needs_value(name));
      return name == *at ? *++at : std::string(after(*at, "="));
    });
  }
  if (at != arguments.end() && *at == "--") ++at;
  return command_line(environment, std::move(wanted), {at, arguments.end()});
}

}  // namespace gpuready
