#include "profile/nvprof_arguments.hpp"

#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/file_system.hpp"
#include "profile/record.hpp"

namespace gpuready {
namespace {

const std::map<std::string, Strings>& table_options() {
  static const std::map<std::string, Strings> options{{"--print-gpu-trace", {"launches", "copies"}},
                                                      {"--print-gpu-summary", {"kernels", "copies"}},
                                                      {"--print-api-trace", {"api"}},
                                                      {"--print-api-summary", {"api"}},
                                                      {"--print-summary", {"kernels", "copies", "api"}},
                                                      {"-s", {"kernels", "copies", "api"}},
                                                      {"--print-summary-per-gpu", {"kernels", "copies", "api"}}};
  return options;
}

/// These shaped nvprof's own work, and change nothing in what a report shows.
const Strings idle_flags{"-f", "--force-overwrite", "--profile-child-processes", "--quiet"};
const Strings idle_options{"-u",
                           "--normalized-time-unit",
                           "--unified-memory-profiling",
                           "--concurrent-kernels",
                           "--profile-api-trace",
                           "--demangling",
                           "--aggregate-mode",
                           "--replay-mode",
                           "--openacc-profiling",
                           "--cpu-profiling",
                           "--system-profiling",
                           "--trace",
                           "--event-collection-mode"};
const Strings options_with_value{
    "-m", "--metrics",        "-e",         "--events",  "-o",        "--export-profile",    "--output-profile",
    "-i", "--import-profile", "--log-file", "--kernels", "--devices", "--profile-from-start"};

struct Translation {
  Strings tables;
  Strings metrics;
  Strings shared;
  Strings recording;
  std::string input;
  bool keeps = false;

  void take_flag(const std::string& name) {
    if (table_options().contains(name)) {
      for (const auto& table : table_options().at(name)) add_once(tables, table);
    } else if (name == "--csv" || name == "--json") {
      shared.emplace_back(name == "--csv" ? "--format=csv" : "--json");
    } else if (name == "--analysis-metrics") {
      metrics.emplace_back("all");
    } else if (!has(idle_flags, name)) {
      throw Error(strf("nvprof's {} has no match here. See gpuready nvprof --help", name));
    }
  }

  void take(const std::string& name, const std::string& value) {
    const std::string file = replace_all(value, "%p", "");
    if (has(Strings{"-m", "--metrics", "-e", "--events"}, name)) append(metrics, words(value, ","));
    if (name == "-i" || name == "--import-profile") input = value;
    if (name == "--log-file") shared.push_back("--log-file=" + file);
    if (name == "--devices" && value != "all" && !contains(value, ",")) shared.push_back("--device=" + value);
    if (name == "--profile-from-start" && value == "off") recording.emplace_back("--from-profiler-start");
    // context:stream:kernel:invocation
    if (const Strings parts = split(value, ":"); name == "--kernels")
      shared.push_back("--filter=" + (parts.size() == 4 ? parts[2] : value));
    if (has(Strings{"-o", "--export-profile", "--output-profile"}, name)) {
      recording.push_back("--output=" + file);
      keeps = true;
    }
  }
};

/// What `-o NAME` has left, which on a newer GPU has other endings.
Strings files_named(const std::string& typed) {
  const FileSystem files;
  const auto is_there = [&](const std::string& name) { return files.exists(files.absolute(name)); };
  const std::string stem = recording_name(typed);
  Strings found{is_there(typed) || !is_there(stem + ".sqlite") ? typed : stem + ".sqlite"};
  if (is_there(stem + ".counters.csv")) found.push_back(stem + ".counters.csv");
  return found;
}

Strings command_line(Translation wanted, const Strings& program) {
  if (wanted.input.empty() == program.empty())
    throw Error("give a program to profile, or -i FILE, as in: gpuready nvprof --metrics branch_efficiency ./app");
  if (!wanted.metrics.empty()) wanted.shared.push_back("--metrics=" + join(wanted.metrics, ","));
  if (!wanted.metrics.empty()) wanted.tables.emplace_back("metrics");
  Strings line{wanted.input.empty() ? "profile" : "report",
               "--table=" + (wanted.tables.empty() ? "kernels,copies,api" : join(wanted.tables, ","))};
  append(line, wanted.shared);
  if (wanted.input.empty()) append(line, wanted.recording);
  if (wanted.input.empty() && !wanted.keeps) line.emplace_back("--no-keep");
  line.emplace_back("--");
  append(line, wanted.input.empty() ? program : files_named(wanted.input));
  return line;
}

}  // namespace

Strings from_nvprof_arguments(const Strings& arguments) {
  Translation wanted;
  auto at = arguments.begin();
  for (; at != arguments.end() && at->starts_with('-') && *at != "--"; ++at) {
    const std::string name(before(*at, "="));
    if (name == "--query-metrics" || name == "--query-events") return {"profile", "--list-metrics"};
    if (name == "--version" || name == "-V") return {"--version"};
    if (has(options_with_value, name) || has(idle_options, name)) {
      if (name == *at && at + 1 == arguments.end()) throw Error(strf("nvprof's {} needs a value", name));
      wanted.take(name, name == *at ? *++at : std::string(after(*at, "=")));
    } else {
      wanted.take_flag(name);
    }
  }
  if (at != arguments.end() && *at == "--") ++at;
  return command_line(std::move(wanted), {at, arguments.end()});
}

}  // namespace gpuready
