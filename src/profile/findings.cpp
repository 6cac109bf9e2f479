#include "profile/findings.hpp"

#include <cmath>

#include "base/format.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "profile/counters.hpp"
#include "profile/names.hpp"
#include "table/table.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

using remedy::Advice;

double part(std::int64_t some, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(some) / static_cast<double>(whole) : 0;
}
constexpr double share_that_matters = 0.03;

std::string time_of(Nanoseconds time) { return format_time(static_cast<double>(time)); }

std::string name_of(const Summary& summary, const Group& group) {
  const std::string base(before(short_name(group.name), "<"));
  Strings alike{group.name};
  for (const auto& other : summary.kernels) {
    if (contains(other.name, base)) alike.push_back(other.name);
  }
  const std::string name = distinct_names(alike).at(group.name);
  return name.size() > 40 && name.find('<') > 0 ? std::string(before(name, "<")) : name;
}

Finding note(const char* id, std::string summary, std::string evidence, const char* advice) {
  return {id, std::move(summary), {std::move(evidence)}, {Advice{advice}}, Severity::note, "profiler"};
}

/// A note on the kernel that takes the most time among those that `fault` describes. A kernel that takes little is
/// not worth the reader's attention.
template <typename Describe>
void note_worst(Findings& notes, const Summary& summary, const char* id, const char* advice, Describe fault) {
  const Nanoseconds whole = summary.sum(Event::Kind::kernel).total;
  std::optional<Finding> found;
  int more = 0;
  for (const auto& group : summary.launches) {
    if (whole > 0 && part(group.total, whole) < share_that_matters) break;
    const std::string text = fault(group);
    if (text.empty()) continue;
    if (found) {
      ++more;
      continue;
    }
    found = note(id, name_of(summary, group) + " " + text,
                 whole > 0 ? strf("it takes {}, {:.0f}% of the kernels' time", time_of(group.total),
                                  100 * part(group.total, whole))
                           : "its time was not recorded",
                 advice);
  }
  if (found && more > 0) found->summary += strf(" (and {} more like it)", more);
  if (found) notes.push_back(std::move(*found));
}

/// The largest GPU on which the kernel took a part of `whole`, the time of all kernels, that matters.
RecordedGpu largest_gpu_of(const Recording& recording, const Group& group, Nanoseconds whole) {
  const auto numbered = [&](int device) {
    return recording.gpus.contains(device) ? recording.gpus.at(device) : RecordedGpu();
  };
  std::optional<RecordedGpu> largest;
  for (const auto& [device, time] : group.time_by_device) {
    const RecordedGpu gpu = numbered(device);
    if (part(time, whole) * static_cast<double>(group.time_by_device.size()) < share_that_matters) continue;
    if (!largest || gpu.multiprocessors > largest->multiprocessors) largest = gpu;
  }
  return largest.value_or(numbered(group.device));
}

void note_kernels(Findings& notes, const ProfilerTable& table, const Summary& summary) {
  Strings divergence = table.divergent_branches;
  divergence.emplace_back("divergent_branch");
  const Nanoseconds whole = summary.sum(Event::Kind::kernel).total;
  const auto gpu_of = [&](const Group& group) { return largest_gpu_of(summary.recording, group, whole); };
  const CounterIndex index(summary.recording.counters, summary.launches);
  note_worst(
      notes, summary, "speed.divergent-branches",
      "Threads of one warp that take different paths run one after the other. Branch on a value that 32 neighbours "
      "share.",
      [&](const Group& group) {
        const Counters* counters = index.find(group);
        const Measure* efficiency = counters != nullptr ? measure_named(*counters, {"branch_efficiency"}) : nullptr;
        const bool low =
            efficiency != nullptr && efficiency->text.empty() && efficiency->mean > 0 && efficiency->mean < 90;
        const Measure* divergent = counters != nullptr ? measure_named(*counters, divergence) : nullptr;
        const bool all = efficiency != nullptr && efficiency->mean == 0 && divergent != nullptr && divergent->mean > 0;
        return low || all ? strf("has divergent branches: its branch efficiency is {:.1f}%", efficiency->mean) : "";
      });
  note_worst(notes, summary, "speed.small-grid",
             "A block runs on one multiprocessor, so the rest stand idle. Launch more blocks, or run kernels side by "
             "side in streams.",
             [&](const Group& group) {
               // NCCL leaves the rest free on purpose. A few blocks short of a full GPU is a tuned kernel's tiling.
               const int room = gpu_of(group).multiprocessors;
               const bool small =
                   group.grid.size() > 0 && group.grid.size() < 0.9 * room && !contains(group.name, "nccl");
               return small ? strf("has a grid too small for the GPU: {} block{} for {} multiprocessors",
                                   static_cast<int>(group.grid.size()), group.grid.size() == 1 ? "" : "s", room)
                            : "";
             });
  note_worst(notes, summary, "speed.partial-warp",
             "Threads run in whole warps, so a part of each block's last one is wasted. Try 128 or 256.",
             [&](const Group& group) {
               const int warp = gpu_of(group).warp;
               return std::fmod(group.block.size(), warp) != 0
                          ? strf("has a block of {:.0f} thread{}, which is no multiple of {}", group.block.size(),
                                 group.block.size() == 1 ? "" : "s", warp)
                          : "";
             });
}

void note_copies(Findings& notes, const Summary& summary) {
  const Nanoseconds work = summary.sum(Event::Kind::kernel).total + summary.sum(Event::Kind::graph).total;
  Nanoseconds copies = 0;
  for (const auto& group : summary.others)
    copies += group.kind == Event::Kind::copy && contains(group.name, "Host") ? group.total : 0;
  constexpr Nanoseconds worth_telling = 20'000;
  if (work == 0 || copies <= std::max(work, worth_telling)) return;
  const bool pageable = summary.sum(Event::Kind::copy).pageable > copies / 2;
  notes.push_back(
      note("speed.copies-dominate",
           strf("Copies dominate: {} between host and GPU, against {} of kernels", time_of(copies), time_of(work)),
           strf("they take {:.1f} times as long", part(copies, work)),
           pageable ? "Keep data on the GPU between kernels. Most of these use pageable memory, and pinned memory "
                      "(cudaMallocHost, pin_memory) is faster."
                    : "Keep data on the GPU between kernels, or overlap copies with kernels in streams."));
}

void note_tiny_kernels(Findings& notes, const Summary& summary) {
  constexpr double tiny = 10'000;
  std::int64_t count = 0;
  for (const auto& group : summary.launches)
    count += group.median.value_or(part(group.total, group.calls)) < tiny ? group.calls : 0;
  const Group all = summary.sum(Event::Kind::kernel);
  // They matter only where launching them, at some microseconds each, is much of the whole.
  if (!summary.recording.has_durations || count < 100 || part(count, all.calls) < 0.5 ||
      part(count * 5000, all.total) < 0.1)
    return;
  notes.push_back(
      note("speed.tiny-kernels", strf("Tiny kernels: {} of {} launches typically take under 10 us", count, all.calls),
           strf("all kernels together take {}", time_of(all.total)),
           "A launch costs some microseconds itself. Give each more work, fuse them, or replay them as a CUDA graph."));
}

}  // namespace

std::optional<Finding> empty_trace(const Knowledge& knowledge, const Summary& summary) {
  if (summary.in_file(Event::Kind::kernel) + summary.in_file(Event::Kind::graph) > 0) return std::nullopt;
  std::int64_t launches = 0;
  for (const auto& group : summary.others)
    launches += group.kind == Event::Kind::api && contains(group.name, "Launch") && !contains(group.name, "Host")
                    ? group.calls
                    : 0;
  if (launches == 0 && summary.in_file(Event::Kind::copy) > 0) return std::nullopt;
  if (summary.recording.only_calls && summary.in_file(Event::Kind::api) > 0) return std::nullopt;
  Scanner scanner(knowledge);
  scanner.feed(join(summary.recording.messages, "\n"));
  if (auto fault = profiler_complaint(knowledge, scanner.finish().symptoms)) return fault;
  return no_gpu_data(summary.in_file(Event::Kind::api), launches);
}

Findings speed_notes(const Knowledge& knowledge, const Summary& summary) {
  Findings notes;
  note_kernels(notes, knowledge.profilers, summary);
  note_copies(notes, summary);
  note_tiny_kernels(notes, summary);
  if (const Group graphs = summary.sum(Event::Kind::graph); graphs.calls > 0) {
    notes.push_back(
        note("speed.whole-graphs",
             strf("The kernels inside CUDA graphs are not listed, and the graphs take {}", time_of(graphs.total)),
             strf("{} launches were traced as whole graphs", graphs.calls),
             "Record with gpuready profile, or give nsys --cuda-graph-trace=node."));
  }
  return notes;
}

}  // namespace gpuready
