#include "profile/record.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/process/process.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "profile/source.hpp"
#include "profile/stored_variables.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

/// A kernel is replayed for its counters, so only its first few launches are measured.
constexpr int launches_measured = 3;

std::string ask(const Profiler& profiler, Strings arguments) {
  arguments.insert(arguments.begin(), profiler.path);
  const ProcessResult result = run_process(arguments, 20s);
  return result.succeeded() ? result.output : "";
}

/// nvprof.exe ends without a word if it finds no CUPTI, and the installer leaves that off PATH.
void put_cupti_on_path(const Profiler& nvprof) {
  const std::string cupti = to_windows_path(parent_path(parent_path(nvprof.path)) + "/extras/CUPTI");
  set_variable("PATH", strf(R"({0}\lib64;{0}\libx64;{1})", cupti, Environment::current().get("PATH").value_or("")));
}

Take run(const Profiler& profiler, Strings arguments, const RecordRequest& request, const Strings& endings) {
  arguments.insert(arguments.begin(), profiler.path);
  append(arguments, request.command);
  request.starting(arguments);
  if (on_windows && profiler.name == "nvprof") put_cupti_on_path(profiler);
  Take take{run_watched(arguments, request.take_output).value_or(127)};
  const FileSystem files;
  for (const auto& ending : endings) {
    if (files.status(request.base + ending).size > 0) take.files.push_back(request.base + ending);
  }
  if (!has(take.files, request.base + endings.front())) std::swap(take.files, take.unread_files);
  return take;
}

/// Of nvprof and Nsight Compute.
Strings start_options(const RecordRequest& request) {
  return request.from_profiler_start ? Strings{"--profile-from-start", "off"} : Strings();
}

Strings with_usual(Strings metrics) {
  for (const char* name : {"branch_efficiency", "achieved_occupancy"}) add_once(metrics, name);
  return metrics;
}

Take counters_by_nvprof(const ProfilerTable& table, const Profiler& nvprof, const RecordRequest& request) {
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
  return run(nvprof, arguments, request, recording_endings(nvprof, Recorded::counters));
}

}  // namespace

std::string recording_name(std::string typed) {
  for (const std::string_view ending : {".sqlite", ".nsys-rep", ".qdrep", ".nvvp", ".nvprof"}) {
    if (typed.ends_with(ending)) typed.resize(typed.size() - ending.size());
  }
  return typed;
}

Strings recording_endings(const Profiler& profiler, Recorded what) {
  const bool nvprof = profiler.name == "nvprof";
  if (what == Recorded::timeline) return nvprof ? Strings{".nvvp"} : Strings{".sqlite", ".nsys-rep", ".qdrep"};
  return nvprof ? Strings{".counters.csv"} : Strings{".counters.csv", ".ncu-rep"};
}

void check_metrics(const ProfilerTable& table, const Strings& metrics) {
  for (const auto& name : metrics) {
    if (table.metric(name) != nullptr || contains(name, "__")) continue;
    throw Error(
        strf("Nsight Compute has no match for the metric \"{}\". Give one of its own names, which ncu --query-metrics "
             "lists, or one of nvprof's, such as branch_efficiency, which gpuready profile --list-metrics lists",
             name));
  }
}

void ask_profilers(std::vector<Profiler>& profilers) {
  static const Pattern release(R"((?i)version (\d+\.\d+(?:\.\d+)?))");
  for (auto& profiler : profilers) {
    if (profiler.name == "nvprof") continue;
    if (const auto found = profiler.version ? std::nullopt : release.first(ask(profiler, {"--version"})))
      profiler.version = Version::parse(found->groups[0]);
    if (profiler.name == "ncu") profiler.chips = words(ask(profiler, {"--list-chips"}), ", \r\n");
  }
}

Take record_timeline(const Situation& situation, const Profiler& profiler, const RecordRequest& request) {
  if (profiler.name == "nvprof") {
    Strings arguments = start_options(request);
    append(arguments, {"--force-overwrite", "--export-profile", request.base + ".nvvp"});
    return run(profiler, arguments, request, recording_endings(profiler, Recorded::timeline));
  }
  if (situation.machine.wsl) {
    const std::string given = Environment::current().get("NSYS_CONFIG_DIRECTIVES").value_or("");
    if (!contains(given, "CuptiUseRawGpuTimestamps"))
      set_variable("NSYS_CONFIG_DIRECTIVES", (given.empty() ? "" : given + ";") + "CuptiUseRawGpuTimestamps=false");
  }
  // CPU sampling needs privileges of its own. Options come and go between releases, and one too many stops the run.
  Strings arguments{"profile",         "--trace=cuda,nvtx",      "--sample=none",
                    "--export=sqlite", "--force-overwrite=true", "--output=" + request.base};
  const std::string help = ask(profiler, {"profile", "--help"});
  for (const char* option : {"--cpuctxsw=none", "--cuda-graph-trace=node", "--discard-environment=true"}) {
    if (contains(help, before(option, "=")) || (help.empty() && !contains(option, "discard")))
      arguments.emplace_back(option);
  }
  if (request.from_profiler_start) {
    const bool older = contains(help, "--stop-on-range-end") && !contains(help, "--capture-range-end");
    append(arguments,
           {"--capture-range=cudaProfilerApi", older ? "--stop-on-range-end=true" : "--capture-range-end=stop"});
  }
  Take take = run(profiler, arguments, request, recording_endings(profiler, Recorded::timeline));
  if (!has(arguments, "--discard-environment=true")) take.with_variables = take.unread_files;
  if (take.files.empty() || !holds_own_variables(take.files.front())) return take;
  take.with_variables = take.files;
  try {
    remove_variables(take.files.front());
    take.with_variables.erase(take.with_variables.begin());
  } catch (const Error& error) {
    request.take_output(Stream::error, strf("gpuready: cannot remove the stored variables: {}\n", error.what()));
  }
  return take;
}

Take record_counters(const Situation& situation, const Profiler& profiler, const RecordRequest& request) {
  const ProfilerTable& table = situation.knowledge.profilers;
  if (profiler.name == "nvprof") return counters_by_nvprof(table, profiler, request);
  Strings metrics{table.duration.front(), table.registers.front(), table.divergent_branches.front()};
  for (const auto& name : with_usual(request.metrics)) {
    const TextbookMetric* known = table.metric(name);
    const bool renamed =
        known != nullptr && !known->from_120.empty() && situation.oldest_gpu() >= ComputeCapability{120};
    add_once(metrics, known == nullptr ? name : renamed ? known->from_120 : known->names.front());
    for (const auto& term : known != nullptr ? known->plus : Strings()) add_once(metrics, term);
  }
  const std::string report = request.base + ".ncu-rep";
  Strings arguments = start_options(request);
  append(arguments,
         {"--metrics", join(metrics, ","), "--target-processes", "all", "--force-overwrite", "--export", report});
  // This counts for each kernel. --launch-count would count kernels of one shape together, and miss the later ones.
  append(arguments, {"--kernel-id", strf(":::^[1-{}]$", launches_measured)});
  const std::string help = ask(profiler, {"--help"});
  if (contains(help, "--kernel-name-base")) append(arguments, {"--kernel-name-base", "mangled"});
  // Locked clocks slow other programs on the GPU, and cannot be had under MIG. The times are the timeline's anyway.
  if (contains(help, "--clock-control")) append(arguments, {"--clock-control", "none"});
  if (contains(help, "per-launch-config")) append(arguments, {"--filter-mode", "per-launch-config"});
  Take take = run(profiler, arguments, request, {".ncu-rep"});
  if (take.files.empty()) return take;
  const std::string csv = request.base + ".counters.csv";
  if (const auto complaint = import_counters(profiler, report, csv)) {
    request.take_output(Stream::error, *complaint + "\n");
    return {.status = take.status, .unread_files = {report}};
  }
  return {take.status, {csv, report}};
}

}  // namespace gpuready
