#include "profile/findings.hpp"

#include <cmath>

#include "base/format.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "msg/profile.hpp"
#include "profile/counters.hpp"
#include "table/table.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

double part(std::int64_t some, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(some) / static_cast<double>(whole) : 0;
}
constexpr double share_that_matters = 0.03;

std::string distinct_name(const Summary& summary, const Group& group) {
  const std::string base(before(short_name(group.name), "<"));
  Strings alike{group.name};
  for (const auto& other : summary.kernels) {
    if (contains(other.name, base)) alike.push_back(other.name);
  }
  const std::string name = distinct_names(alike).at(group.name);
  return name.size() > 40 && name.find('<') > 0 ? std::string(before(name, "<")) : name;
}

Finding note(const char* id, const Message& summary, const Message& evidence, const Message& advice) {
  return {id, summary, {evidence}, {remedy::Advice{advice}}, Severity::note, Layer::profiler};
}

/// Adds a note on the kernel that takes the most time among those with a fault. A kernel that takes little is not
/// worth the reader's attention. `describe` takes a kernel and its name, and returns an empty message if it is sound.
void note_worst(Findings& notes, const Summary& summary, const char* id, const Message& advice,
                const std::function<Message(const Group&, const std::string&)>& describe) {
  const Nanoseconds whole = summary.sum(Event::Kind::kernel).total;
  std::vector<const Group*> faulty;
  for (const auto& group : summary.launches) {
    if (whole > 0 && part(group.total, whole) < share_that_matters) break;
    if (!describe(group, "").empty()) faulty.push_back(&group);
  }
  if (faulty.empty()) return;
  const Group& worst = *faulty.front();
  Message text = describe(worst, distinct_name(summary, worst));
  if (faulty.size() > 1) text = msg::more_kernels({.count = faulty.size() - 1, .note = text});
  const std::string percent = strf("{:.0f}", 100 * part(worst.total, whole));
  const Message evidence =
      whole > 0 ? msg::kernel_time({.percent = percent, .time = format_time(worst.total)}) : msg::kernel_not_timed();
  notes.push_back(note(id, text, evidence, advice));
}

/// Returns the largest GPU on which the kernel took a part of `whole`, the time of all kernels, that matters.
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
  auto matched = match_counters(summary.recording.counters, summary.launches);
  const auto diverges = [&](const Group& group, const std::string& name) {
    const Counters* counters = matched[&group];
    const Measure* efficiency = counters != nullptr ? measure_named(*counters, {"branch_efficiency"}) : nullptr;
    if (efficiency == nullptr) return Message();
    const bool low = efficiency->text.empty() && efficiency->mean > 0 && efficiency->mean < 90;
    const Measure* divergent = measure_named(*counters, divergence);
    const bool all = efficiency->mean == 0 && divergent != nullptr && divergent->mean > 0;
    if (!low && !all) return Message();
    return msg::divergent_branches({.kernel = name, .percent = strf("{:.1f}", efficiency->mean)});
  };
  const auto has_small_grid = [&](const Group& group, const std::string& name) {
    // NCCL leaves the rest free on purpose. A few blocks short of a full GPU is a tuned kernel's tiling.
    const int room = gpu_of(group).multiprocessors;
    if (group.grid.size() == 0 || group.grid.size() >= 0.9 * room || contains(group.name, "nccl")) return Message();
    return msg::small_grid({.count = static_cast<int>(group.grid.size()), .kernel = name, .room = room});
  };
  const auto has_partial_warp = [&](const Group& group, const std::string& name) {
    const int warp = gpu_of(group).warp;
    if (std::fmod(group.block.size(), warp) == 0) return Message();
    return msg::partial_warp({.count = strf("{:.0f}", group.block.size()), .kernel = name, .warp = warp});
  };
  note_worst(notes, summary, "speed.divergent-branches", msg::divergent_branches_advice(), diverges);
  note_worst(notes, summary, "speed.small-grid", msg::small_grid_advice(), has_small_grid);
  note_worst(notes, summary, "speed.partial-warp", msg::partial_warp_advice(), has_partial_warp);
}

void note_copies(Findings& notes, const Summary& summary) {
  const Nanoseconds work = summary.sum(Event::Kind::kernel).total + summary.sum(Event::Kind::graph).total;
  Nanoseconds copies = 0;
  for (const auto& group : summary.others)
    copies += group.kind == Event::Kind::copy && contains(group.name, "Host") ? group.total : 0;
  constexpr Nanoseconds worth_a_note = 20'000;
  if (work == 0 || copies <= std::max(work, worth_a_note)) return;
  const bool pageable = summary.sum(Event::Kind::copy).pageable > copies / 2;
  notes.push_back(note("speed.copies-dominate",
                       msg::copies_dominate({.copies = format_time(copies), .kernels = format_time(work)}),
                       msg::copies_ratio(strf("{:.1f}", part(copies, work))),
                       pageable ? msg::pageable_copies_advice() : msg::copies_advice()));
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
  notes.push_back(note("speed.tiny-kernels", msg::tiny_kernels({.all = all.calls, .count = count}),
                       msg::all_kernels_time(format_time(all.total)), msg::tiny_kernels_advice()));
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
  scanner.feed(join(summary.recording.warnings, "\n"));
  if (auto fault = profiler_complaint(knowledge, scanner.finish().symptoms)) return fault;
  return no_gpu_data(summary.in_file(Event::Kind::api), launches);
}

Findings speed_notes(const Knowledge& knowledge, const Summary& summary) {
  Findings notes;
  note_kernels(notes, knowledge.profilers(), summary);
  note_copies(notes, summary);
  note_tiny_kernels(notes, summary);
  if (const Group graphs = summary.sum(Event::Kind::graph); graphs.calls > 0)
    notes.push_back(note("speed.whole-graphs", msg::whole_graphs(format_time(graphs.total)),
                         msg::graph_launches(graphs.calls), msg::whole_graphs_advice()));
  return notes;
}

}  // namespace gpuready
