#include "profile/record/record.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/files/file_system.hpp"
#include "host/process/process.hpp"
#include "msg/profile.hpp"
#include "profile/readers/database.hpp"
#include "profile/source.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Tool = Profiler::Tool;

/// A kernel is replayed for its counters, so only its first few launches are measured.
constexpr int launches_measured = 3;

/// Returns what the profiler prints for these arguments, or empty if it fails.
std::string ask(const Environment& environment, const Profiler& profiler, Strings arguments) {
  arguments.insert(arguments.begin(), profiler.path);
  const ProcessResult result = run_process(environment, arguments, {.time_limit = 20s});
  return result.succeeded() ? result.output : "";
}

/// Runs the user's command under the profiler. The file with the first of `endings` is the one to read.
RecordResult run(Environment environment, const Profiler& profiler, Strings arguments, const RecordRequest& request,
                 const Strings& endings) {
  arguments.insert(arguments.begin(), profiler.path);
  append(arguments, request.command);
  request.starting(arguments);
  if (on_windows && profiler.tool == Tool::nvprof) {
    // nvprof.exe ends without a word if it finds no CUPTI, and the installer leaves that off PATH.
    const std::string cupti = to_windows_path(parent_path(parent_path(profiler.path)) + "/extras/CUPTI");
    environment.set("PATH", strf(R"({0}\lib64;{0}\libx64;{1})", cupti, environment.get("PATH").value_or("")));
  }
  const ProcessResult process =
      run_process(environment, arguments, {.io = ChildIo::stream, .on_output = request.take_output});
  RecordResult result{process.shell_status(profiler.path).value_or(127)};
  for (const auto& ending : endings) {
    if (FileSystem().status(request.base + ending).size > 0) result.files.push_back(request.base + ending);
  }
  if (!has(result.files, request.base + endings.front())) std::swap(result.files, result.unread_files);
  return result;
}

/// Returns the options by which nvprof and Nsight Compute wait for cudaProfilerStart(), if that was asked for.
Strings start_options(const RecordRequest& request) {
  return request.from_profiler_start ? Strings{"--profile-from-start", "off"} : Strings();
}

Strings with_usual(Strings metrics) {
  for (const char* name : {"branch_efficiency", "achieved_occupancy"}) add_once(metrics, name);
  return metrics;
}

/// Nsight Systems stores the environment variables of the program, and of every process above it, in StringIds and in
/// these tables of names and values. They may hold tokens, and recordings are shared.
const Strings variable_tables{"META_DATA_CAPTURE", "TARGET_INFO_SYSTEM_ENV"};

/// Whether the SQLite export holds any variable of `environment`. False if it cannot be read.
bool holds_variables(const Environment& environment, const std::string& database) try {
  Strings own;
  for (const auto& entry : environment.entries()) {
    if (!after(entry, "=").empty()) append(own, {entry, strf("{}=\"{}\"", before(entry, "="), after(entry, "="))});
  }
  const Database file(database);
  bool found = false;
  file.each("StringIds", "value?", [&](Database::Values row) { found = found || has(own, row.text(0)); });
  for (const auto& table : variable_tables) {
    file.each(table, "name? value?", [&](Database::Values row) {
      found = found || (contains(lower(row.text(0)), "environment") &&
                        any_of(own, [&](const std::string& entry) { return contains(row.text(1), entry); }));
    });
  }
  return found;
} catch (const Error&) {
  return false;  // the report says what is wrong with it
}

/// Takes every stored variable out of the export, and out of its unused pages. Throws Error if it cannot.
void remove_variables(const std::string& database) {
  std::string script;
  {
    static const Pattern variable(R"(^=?[\w.%:-]+(?:\(x86\)|\(\))?=)");
    const Database file(database);
    for (const auto& table : variable_tables) {
      if (file.has(table, "name")) script += strf("DELETE FROM {} WHERE name LIKE '%environment%';", table);
    }
    Strings ids;
    file.each("StringIds", "id value", [&](Database::Values row) {
      if (variable.in(row.text(1))) ids.push_back(std::to_string(row[0]));
    });
    // A range may be called step=1.
    const std::string ranges = file.has("NVTX_EVENTS", "textId")
                                   ? " AND id NOT IN (SELECT textId FROM NVTX_EVENTS WHERE textId IS NOT NULL)"
                                   : "";
    if (!ids.empty()) script += strf("UPDATE StringIds SET value = '' WHERE id IN ({}){};", join(ids, ","), ranges);
  }
  change_database(database, script + "VACUUM;");
}

/// Under WSL, Nsight Systems drops the GPU's events unless it is told not to use raw timestamps.
Environment for_nsys(const Environment& environment, const Machine& machine) {
  const std::string given = environment.get("NSYS_CONFIG_DIRECTIVES").value_or("");
  if (!machine.wsl || contains(given, "CuptiUseRawGpuTimestamps")) return environment;
  return environment.with(
      {strf("NSYS_CONFIG_DIRECTIVES={}CuptiUseRawGpuTimestamps=false", given.empty() ? "" : given + ";")});
}

RecordResult counters_by_nvprof(const Environment& environment, const ProfilerTable& table, const Profiler& nvprof,
                                const RecordRequest& request) {
  Strings metrics;
  Strings events;
  for (const auto& name : with_usual(request.metrics)) {
    const auto* known = first_where(table.metrics, [&](const TextbookMetric& one) {
      return one.nvprof == name || (one.plus.empty() && has(one.names, name));
    });
    add_once(known != nullptr && known->event ? events : metrics, known != nullptr ? known->nvprof : name);
  }
  Strings arguments = start_options(request);
  append(arguments, {"--csv", "--log-file", request.base + ".counters.csv", "--metrics", join(metrics, ",")});
  if (!events.empty()) append(arguments, {"--events", join(events, ",")});
  return run(environment, nvprof, arguments, request, recording_endings(nvprof, Recorded::counters));
}

}  // namespace

std::string recording_name(std::string typed) {
  for (const std::string_view ending : {".sqlite", ".nsys-rep", ".qdrep", ".nvvp", ".nvprof"}) {
    if (typed.ends_with(ending)) typed.resize(typed.size() - ending.size());
  }
  return typed;
}

Strings recording_endings(const Profiler& profiler, Recorded what) {
  const bool nvprof = profiler.tool == Tool::nvprof;
  if (what == Recorded::timeline) return nvprof ? Strings{".nvvp"} : Strings{".sqlite", ".nsys-rep", ".qdrep"};
  return nvprof ? Strings{".counters.csv"} : Strings{".counters.csv", ".ncu-rep"};
}

void check_metrics(const ProfilerTable& table, const Strings& metrics) {
  for (const auto& name : metrics) {
    if (table.metric(name) == nullptr && !contains(name, "__")) throw Error(msg::unknown_metric(name));
  }
}

void ask_profilers(const Environment& environment, std::vector<Profiler>& profilers) {
  static const Pattern release(R"((?i)version (\d+\.\d+(?:\.\d+)?))");
  for (auto& profiler : profilers) {
    if (profiler.tool == Tool::nvprof) continue;
    if (const auto found = profiler.version ? std::nullopt : release.first(ask(environment, profiler, {"--version"})))
      profiler.version = Version::parse(found->groups[0]);
    if (profiler.tool == Tool::ncu) profiler.chips = words(ask(environment, profiler, {"--list-chips"}), ", \r\n");
  }
}

RecordResult record_timeline(const Environment& environment, const Situation& situation, const Profiler& profiler,
                             const RecordRequest& request) {
  if (profiler.tool == Tool::nvprof) {
    Strings arguments = start_options(request);
    append(arguments, {"--force-overwrite", "--export-profile", request.base + ".nvvp"});
    return run(environment, profiler, arguments, request, recording_endings(profiler, Recorded::timeline));
  }
  const Environment nsys_environment = for_nsys(environment, situation.machine);
  // CPU sampling needs privileges of its own. Options come and go between releases, and one too many stops the run.
  Strings arguments{"profile",         "--trace=cuda,nvtx",      "--sample=none",
                    "--export=sqlite", "--force-overwrite=true", "--output=" + request.base};
  const std::string help = ask(environment, profiler, {"profile", "--help"});
  for (const char* option : {"--cpuctxsw=none", "--cuda-graph-trace=node", "--discard-environment=true"}) {
    if (contains(help, before(option, "=")) || (help.empty() && !contains(option, "discard")))
      arguments.emplace_back(option);
  }
  if (request.from_profiler_start) {
    const bool older = contains(help, "--stop-on-range-end") && !contains(help, "--capture-range-end");
    append(arguments,
           {"--capture-range=cudaProfilerApi", older ? "--stop-on-range-end=true" : "--capture-range-end=stop"});
  }
  RecordResult result =
      run(nsys_environment, profiler, arguments, request, recording_endings(profiler, Recorded::timeline));
  if (!has(arguments, "--discard-environment=true")) result.with_variables = result.unread_files;
  if (result.files.empty() || !holds_variables(nsys_environment, result.files.front())) return result;
  result.with_variables = result.files;
  try {
    remove_variables(result.files.front());
    result.with_variables.erase(result.with_variables.begin());
  } catch (const Error& error) {
    result.problem = msg::variables_not_removed(error.message());
  }
  return result;
}

RecordResult record_counters(const Environment& environment, const Situation& situation, const Profiler& profiler,
                             const RecordRequest& request) {
  const ProfilerTable& table = situation.knowledge.profilers();
  if (profiler.tool == Tool::nvprof) return counters_by_nvprof(environment, table, profiler, request);
  Strings metrics{table.duration.front(), table.registers.front(), table.divergent_branches.front()};
  for (const auto& name : with_usual(request.metrics)) {
    const TextbookMetric* known = table.metric(name);
    if (known == nullptr) {
      add_once(metrics, name);
      continue;
    }
    const bool renamed = !known->from_120.empty() && situation.oldest_gpu() >= ComputeCapability{120};
    add_once(metrics, renamed ? known->from_120 : known->names.front());
    for (const auto& term : known->plus) add_once(metrics, term);
  }
  const std::string report = request.base + ".ncu-rep";
  Strings arguments = start_options(request);
  append(arguments,
         {"--metrics", join(metrics, ","), "--target-processes", "all", "--force-overwrite", "--export", report});
  // This counts for each kernel. --launch-count would count kernels of one shape together, and miss the later ones.
  append(arguments, {"--kernel-id", strf(":::^[1-{}]$", launches_measured)});
  const std::string help = ask(environment, profiler, {"--help"});
  if (contains(help, "--kernel-name-base")) append(arguments, {"--kernel-name-base", "mangled"});
  // Locked clocks slow other programs on the GPU, and cannot be had under MIG. The times are the timeline's anyway.
  if (contains(help, "--clock-control")) append(arguments, {"--clock-control", "none"});
  if (contains(help, "per-launch-config")) append(arguments, {"--filter-mode", "per-launch-config"});
  RecordResult result = run(environment, profiler, arguments, request, {".ncu-rep"});
  if (result.files.empty()) return result;
  const std::string csv = request.base + ".counters.csv";
  if (const auto failure = import_counters(environment, profiler, report, csv))
    return {.status = result.status, .unread_files = {report}, .problem = *failure};
  return {result.status, {csv, report}};
}

}  // namespace gpuready
