#include "profile/timeline.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "msg/profile.hpp"
#include "profile/page.hpp"

namespace gpuready {
namespace {

/// Gives small numbers to pairs of a process and something in it.
using Numbering = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

constexpr std::size_t most_lanes = 256;
constexpr std::size_t most_bins = 250'000;
constexpr std::size_t most_label_bytes = 4U << 20U;

/// GPUs come first, and a thread's ranges stand above its calls.
struct LaneKey {
  /// For the tracks that have no lane of their own.
  static constexpr std::int64_t shared = std::numeric_limits<std::int64_t>::max();

  bool on_cpu = false;
  int device = 0;
  std::int64_t process = 0;
  std::int64_t track = 0;
  bool calls = false;

  auto operator<=>(const LaneKey&) const = default;
};

struct Bin {
  std::int64_t count = 0;
  Nanoseconds busy = 0;
  /// How many more events cover it whole than the bin before it.
  std::int64_t covers = 0;
  Nanoseconds longest = -1;
  std::uint32_t name = 0;
  Event::Kind kind = Event::Kind::kernel;
};

struct Lane {
  std::vector<Event> events;
  std::vector<Bin> bins;
};

/// An event or a bin as the page gets it, with a number for each of the keys below.
using Entry = std::array<std::int64_t, 6>;
constexpr std::array event_keys{"start", "duration", "name", "kind", "detail", "link"};
constexpr std::array bin_keys{"start", "duration", "name", "kind", "count", "busy"};

class Timeline {
 public:
  Timeline(const Summary& summary, const Selection& selection, std::int64_t events)
      : summary_(summary),
        events_(events),
        start_(selection.from ? std::max(summary.first, summary.zero + *selection.from) : summary.first) {}

  void take(const Event& event) {
    Lane& lane = lane_of(event);
    if (events_ <= most_events_in_detail) {
      lane.events.push_back(event);
    } else if (event.end >= start_ && event.start <= end_) {
      add_to_bins(lane.bins, event);
    }
  }

  Json json(const Names& names) {
    const bool aggregated = events_ > most_events_in_detail;
    const std::size_t joined = (lanes_.size() * bins + most_bins - 1) / most_bins;
    std::vector<Json> lanes;
    for (auto& [key, lane] : lanes_) {
      const std::vector<Entry> entries = aggregated ? of_bins(lane.bins, joined) : of_events(lane.events);
      Json& json = lanes.emplace_back(Json::object(
          {{"gpu", key.on_cpu ? Json() : Json(key.device)}, {"group", group_of(key)}, {"label", label_of(key)}}));
      for (std::size_t at = 0; at < event_keys.size(); ++at) {
        std::vector<std::int64_t> column;
        column.reserve(entries.size());
        for (const Entry& entry : entries) column.push_back(entry[at]);
        json.set((aggregated ? bin_keys : event_keys).at(at), Json::integers(column));
      }
    }
    Strings texts;
    for (const auto name : used_names_) texts.push_back(names[name]);
    return Json::object({{"start_ns", start_ - summary_.zero},
                         {"end_ns", end_ - summary_.zero},
                         {"events", events_},
                         {"aggregated", aggregated},
                         {"bin_ns", aggregated ? Json(bin_width_ * static_cast<Nanoseconds>(joined)) : Json()},
                         {"names", cut_to_fit(texts, most_label_bytes)},
                         {"details", details_},
                         {"lanes", Json::array(lanes)}});
  }

 private:
  static constexpr std::size_t bins = 4096;

  Lane& lane_of(const Event& event) {
    LaneKey key{!event.on_gpu(), event.on_gpu() ? event.device : 0, event.process, event.track,
                event.kind == Event::Kind::api};
    if (const auto found = lanes_.find(key); found != lanes_.end()) return found->second;
    if (lanes_.size() >= most_lanes) std::tie(key.process, key.track) = std::pair(LaneKey::shared, LaneKey::shared);
    return lanes_[key];
  }

  void add_to_bins(std::vector<Bin>& lane, const Event& event) const {
    lane.resize(bins);
    const Nanoseconds from = std::clamp(event.start, start_, end_) - start_;
    const Nanoseconds to = std::clamp(event.end - start_, from, end_ - start_);
    const std::size_t first = from / bin_width_;
    const std::size_t last = to / bin_width_;
    ++lane[first].count;
    lane[first].busy += std::min(to, (from / bin_width_ + 1) * bin_width_) - from;
    if (last > first) {
      lane[last].busy += to % bin_width_;
      ++lane[first + 1].covers;
      --lane[last].covers;
    }
    for (Bin* bin : {&lane[first], &lane[last]}) {
      if (to - from > bin->longest)
        std::tie(bin->longest, bin->name, bin->kind) = std::tuple(to - from, event.name, event.kind);
    }
  }

  /// Returns the entries of an aggregated lane, in which each `joined` bins make one.
  std::vector<Entry> of_bins(const std::vector<Bin>& lane, std::size_t joined) {
    std::vector<Entry> entries;
    std::int64_t covers = 0;
    Bin longest;
    for (std::size_t from = 0; from < lane.size(); from += joined) {
      std::int64_t count = 0;
      Nanoseconds busy = 0;
      // An event that covers a bin has begun in an earlier one.
      if (covers + lane[from].covers == 0) longest = {};
      for (std::size_t at = from; at < std::min(from + joined, lane.size()); ++at) {
        covers += lane[at].covers;
        count += lane[at].count;
        busy += covers > 0 ? bin_width_ : std::min(lane[at].busy, bin_width_);
        if (lane[at].longest > longest.longest) longest = lane[at];
      }
      if (count == 0 && busy == 0) continue;
      const Nanoseconds length = bin_width_ * static_cast<Nanoseconds>(joined);
      const auto percent = static_cast<std::int64_t>(100.0 * static_cast<double>(busy) / static_cast<double>(length));
      entries.push_back({start_ - summary_.zero + static_cast<Nanoseconds>(from) * bin_width_, length,
                         name_of(longest.name), static_cast<std::int64_t>(longest.kind), count,
                         std::max<std::int64_t>(percent, 1)});
    }
    return entries;
  }

  std::vector<Entry> of_events(std::vector<Event>& events) {
    std::sort(events.begin(), events.end(),
              [](const Event& a, const Event& b) { return std::pair(a.start, b.end) < std::pair(b.start, a.end); });
    std::vector<Entry> entries;
    for (const auto& event : events) {
      const std::pair link(event.process, event.correlation);
      // The GPU's lanes come first, so a call that launched nothing finds no link.
      if (event.on_gpu() && event.correlation != 0) links_.try_emplace(link, std::ssize(links_) + 1);
      entries.push_back({event.start - summary_.zero, std::max<Nanoseconds>(event.end - event.start, 0),
                         name_of(event.name), static_cast<std::int64_t>(event.kind), detail_of(event),
                         links_.contains(link) ? links_.at(link) : 0});
    }
    return entries;
  }

  /// Returns the index of a name in `used_names_`.
  std::int64_t name_of(std::uint32_t name) {
    const auto [entry, is_new] = name_indexes_.try_emplace(name, std::ssize(used_names_));
    if (is_new) used_names_.push_back(name);
    return entry->second;
  }

  /// Returns the index of an event's description in `details_`, or -1 if there is nothing to say.
  std::int64_t detail_of(const Event& event) {
    const bool shaped = event.grid.size() > 0;
    if (!shaped && event.registers <= 0 && event.bytes == 0 && !event.pageable) return -1;
    const std::string size = event.bytes > 0 ? format_size(event.bytes) : "";
    const auto [entry, is_new] = detail_indexes_.try_emplace(
        {event.grid, event.block, event.registers, size, event.pageable}, std::ssize(details_));
    if (is_new)
      details_.push_back(list_of({shaped ? msg::grid_and_block({.block = event.block, .grid = event.grid}) : Message(),
                                  event.registers > 0 ? msg::registers(event.registers) : Message(), verbatim(size),
                                  event.pageable ? msg::pageable_memory() : Message()}));
    return entry->second;
  }

  [[nodiscard]] Message group_of(const LaneKey& key) const {
    if (key.on_cpu) return msg::cpu();
    const auto& gpus = summary_.recording.gpus;
    const std::string name = gpus.contains(key.device) ? gpus.at(key.device).name : "";
    return name.empty() ? msg::gpu_number(key.device) : msg::gpu_named({.name = name, .number = key.device});
  }

  /// Threads and processes are counted, since their own numbers belong to the recorder's machine.
  Message label_of(const LaneKey& key) {
    const char* holds = key.calls ? "API" : "NVTX";
    if (key.track == LaneKey::shared) return key.on_cpu ? msg::other_threads(holds) : msg::other_streams();
    auto& numbers = key.on_cpu ? threads_ : processes_[key.device];
    const auto number =
        numbers.try_emplace({key.process, key.on_cpu ? key.track : 0}, numbers.size() + 1).first->second;
    if (key.on_cpu) return msg::thread_lane({.holds = holds, .number = number});
    return number > 1 ? msg::stream_of_process({.process = number, .stream = key.track}) : msg::stream_lane(key.track);
  }

  const Summary& summary_;
  std::int64_t events_;
  Nanoseconds start_;
  Nanoseconds end_ = std::max(summary_.last, start_ + 1);
  Nanoseconds bin_width_ = (end_ - start_) / static_cast<Nanoseconds>(bins) + 1;
  std::map<LaneKey, Lane> lanes_;
  std::vector<std::uint32_t> used_names_;
  std::unordered_map<std::uint32_t, std::int64_t> name_indexes_;
  Messages details_;
  std::map<std::tuple<Shape, Shape, int, std::string, bool>, std::int64_t> detail_indexes_;
  Numbering links_;
  Numbering threads_;
  std::map<int, Numbering> processes_;
};

}  // namespace

Json timeline_json(const ProfileSource& source, const Selection& selection, const Summary& summary) {
  std::int64_t events = summary.sum(Event::Kind::kernel).calls;
  for (const auto& group : summary.others) events += group.calls;
  if (!summary.recording.has_timeline || events == 0) return {};
  Timeline timeline(summary, selection, events);
  const auto take = [&](const Event& event) {
    if (selection.holds(event, summary.zero)) timeline.take(event);
  };
  return timeline.json(source.read({.take = take, .wants_nvtx = true, .wants_tracks = true}).names);
}

}  // namespace gpuready
