#include "profile/summary.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "base/list.hpp"
#include "base/pattern.hpp"
#include "msg/profile.hpp"
#include "table/table.hpp"

namespace gpuready {
namespace {

constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();
constexpr std::size_t most_gpus = 1024;

void add_to(Nanoseconds& sum, Nanoseconds more) {
  if (__builtin_add_overflow(sum, more, &sum)) throw Error(msg::impossible_times());
}

/// An exact median needs every duration. Those under four seconds, which is nearly all, take four bytes each.
class Durations {
 public:
  void add(Nanoseconds duration) {
    if (duration <= std::numeric_limits<std::uint32_t>::max()) {
      short_.push_back(static_cast<std::uint32_t>(duration));
    } else {
      long_.push_back(duration);
    }
  }

  void take_from(Durations& other) {
    append(short_, std::exchange(other.short_, {}));
    append(long_, std::exchange(other.long_, {}));
  }

  /// Fills in the median and the sample deviation of a group that has its total.
  void describe(Group& group) {
    const std::size_t count = short_.size() + long_.size();
    const double mean = static_cast<double>(group.total) / static_cast<double>(count);
    double squares = 0;
    for (const auto value : short_) squares += (value - mean) * (value - mean);
    for (const auto value : long_) squares += std::pow(static_cast<double>(value) - mean, 2);
    group.deviation = count > 1 ? std::sqrt(squares / static_cast<double>(count - 1)) : 0;
    const double upper = nth(count / 2);
    group.median = count % 2 == 1 ? upper : (nth(count / 2 - 1) + upper) / 2;
  }

 private:
  double nth(std::size_t rank) {
    const auto select = [](auto& values, std::size_t at) {
      std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(at), values.end());
      return static_cast<double>(values[at]);
    };
    return rank < short_.size() ? select(short_, rank) : select(long_, rank - short_.size());
  }

  std::vector<std::uint32_t> short_;
  std::vector<Nanoseconds> long_;
};

void merge(Group& sum, const Group& more) {
  sum.least = sum.calls == 0 ? more.least : std::min(sum.least, more.least);
  sum.most = std::max(sum.most, more.most);
  add_to(sum.calls, more.calls);
  add_to(sum.total, more.total);
  sum.bytes += more.bytes;
  add_to(sum.pageable, more.pageable);
}

/// Adds up the time in which one GPU worked. Kernels and copies overlap, and come in any order.
class BusyTime {
 public:
  void add(Nanoseconds start, Nanoseconds end) {
    if (start >= end) return;
    if (!spans_.empty() && start >= spans_.back().first && start <= spans_.back().second) {
      spans_.back().second = std::max(spans_.back().second, end);
    } else {
      spans_.emplace_back(start, end);
    }
  }

  Nanoseconds total() {
    std::sort(spans_.begin(), spans_.end());
    Nanoseconds sum = 0;
    Nanoseconds reached = -never;
    for (const auto& [start, end] : spans_) {
      if (end > reached) sum += end - std::max(start, reached);
      reached = std::max(reached, end);
    }
    spans_.clear();
    return sum;
  }

 private:
  std::deque<std::pair<Nanoseconds, Nanoseconds>> spans_;
};

class Summariser {
 public:
  Summariser(const Selection& selection, Wanted wanted, Nanoseconds zero)
      : selection_(selection),
        wanted_(wanted),
        zero_(zero),
        from_(selection.from ? zero + *selection.from : -never),
        to_(selection.to ? zero + *selection.to : never) {}

  void take(const Event& event) {
    if (std::max(event.start, event.end) > never / 2 || std::min(event.start, event.end) < -never / 2)
      throw Error(msg::impossible_times());
    ++summary_.counts.at(static_cast<std::size_t>(event.kind));
    earliest_ = std::min(earliest_, event.start);
    if (event.on_gpu() && !has(devices_, event.device)) devices_.push_back(event.device);
    if (devices_.size() > most_gpus) throw Error(msg::too_many_gpus(most_gpus));
    if (!selection_.holds(event, zero_)) return;
    const Nanoseconds duration = std::max<Nanoseconds>(event.end - event.start, 0);
    Sums& sums = sums_of(event);
    Group& group = sums.group;
    group.least = group.calls++ == 0 ? duration : std::min(group.least, duration);
    group.most = std::max(group.most, duration);
    add_to(group.total, duration);
    group.bytes += event.bytes;
    if (event.pageable) group.pageable += duration;
    if (event.kind == Event::Kind::kernel) group.time_by_device[event.device] += duration;
    sums.durations.add(duration);
    if (event.kind == Event::Kind::nvtx) return;
    const Nanoseconds start = std::max(event.start, from_);
    const Nanoseconds end = std::min(event.start + duration, to_);
    first_ = std::min(first_, start);
    last_ = std::max(last_, end);
    if (event.on_gpu()) busy_[event.device].add(start, wanted_.busy_time ? end : start);
  }

  Summary finish(Recording recording) && {
    for (const auto& group : recording.totals)
      add_to(summary_.counts.at(static_cast<std::size_t>(group.kind)), group.calls);
    for (const auto& counters : recording.counters) add_once(devices_, counters.device);
    check_device();
    for (auto& [device, time] : busy_) summary_.busy[device] = time.total();
    std::map<std::pair<Event::Kind, std::string>, Sums> by_name;
    const auto sums_by_name = [&](const Group& group) -> Sums& {
      return by_name
          .try_emplace(
              {group.kind, group.name},
              Sums{{.kind = group.kind, .name = group.name, .device = group.device, .registers = group.registers}})
          .first->second;
    };
    for (auto& [key, sums] : sums_) {
      sums.group.name = recording.names[key.name];
      if (key.kind == Event::Kind::kernel) {
        sums.durations.describe(sums.group);
        summary_.launches.push_back(sums.group);
      }
      merge(sums_by_name(sums.group).group, sums.group);
      sums_by_name(sums.group).durations.take_from(sums.durations);
    }
    for (const auto& group : recording.totals) {
      if (!selection_.device || group.device == *selection_.device) merge(sums_by_name(group).group, group);
    }
    for (auto& [key, sums] : by_name) {
      if (recording.totals.empty()) sums.durations.describe(sums.group);
      (key.first == Event::Kind::kernel ? summary_.kernels : summary_.others).push_back(std::move(sums.group));
    }
    if (!recording.totals.empty()) summary_.launches = summary_.kernels;
    for (auto* groups : {&summary_.kernels, &summary_.launches, &summary_.others}) {
      std::sort(groups->begin(), groups->end(), [](const Group& a, const Group& b) {
        return std::tie(b.total, b.calls, a.name, a.grid, a.block) <
               std::tie(a.total, a.calls, b.name, b.grid, b.block);
      });
    }
    std::erase_if(recording.counters,
                  [&](const Counters& counters) { return selection_.device && counters.device != *selection_.device; });
    summary_.zero = recording.starts_at_zero || earliest_ == never ? 0 : earliest_;
    if (first_ <= last_) std::tie(summary_.first, summary_.last) = std::pair(first_, last_);
    summary_.recording = std::move(recording);
    return std::move(summary_);
  }

 private:
  struct Key {
    Event::Kind kind;
    std::uint32_t name;
    Shape grid;
    Shape block;

    bool operator==(const Key&) const = default;
  };

  struct Hash {
    std::size_t operator()(const Key& key) const noexcept {
      std::size_t hash = key.name;
      for (const auto part : {key.grid.x, key.grid.y, key.grid.z, key.block.x, key.block.y})
        hash = hash * 1'000'003 + part;
      return hash;
    }
  };

  struct Sums {
    Group group;
    Durations durations;
  };

  Sums& sums_of(const Event& event) {
    const Key key{event.kind, event.name, event.grid, event.block};
    if (const auto found = sums_.find(key); found != sums_.end()) return found->second;
    return sums_[key] = {{.kind = event.kind,
                          .grid = event.grid,
                          .block = event.block,
                          .device = event.device,
                          .registers = event.registers}};
  }

  void check_device() {
    if (!selection_.device || has(devices_, *selection_.device)) return;
    if (devices_.empty()) throw Error(msg::no_gpu_numbers(*selection_.device));
    std::sort(devices_.begin(), devices_.end());
    Messages numbers;
    for (const int device : devices_) numbers.push_back(verbatim(std::to_string(device)));
    throw Error(msg::other_gpus_only({.device = *selection_.device, .numbers = list_and(numbers)}));
  }

  const Selection& selection_;
  Wanted wanted_;
  Nanoseconds zero_;
  Nanoseconds from_;
  Nanoseconds to_;
  Summary summary_;
  std::unordered_map<Key, Sums, Hash> sums_;
  std::map<int, BusyTime> busy_;
  std::vector<int> devices_;
  Nanoseconds earliest_ = never;
  Nanoseconds first_ = never;
  Nanoseconds last_ = -never;
};

/// Reads the whole file to find the start of the recording, which a range counts from.
Nanoseconds zero_of(const ProfileSource& source) {
  Nanoseconds earliest = never / 2;
  const Recording recording = source.read(
      {.take = [&](const Event& event) { earliest = std::min(earliest, event.start); }, .wants_nvtx = true});
  if (!recording.has_timeline) throw Error(msg::no_timeline(source.name()));
  return recording.starts_at_zero ? 0 : std::max(earliest, -never / 2);
}

}  // namespace

void Selection::set_range(const std::string& typed) {
  static const Pattern range(R"(^\s*(.*?)\s*(?::|\.\.|-)\s*(.*?)\s*$)");
  const Strings ends = range.first(typed).value_or(Match{.groups = {"", ""}}).groups;
  from = parse_time(ends[0], "s");
  to = parse_time(ends[1], "s");
  if (!has_range() || (!from && !ends[0].empty()) || (!to && !ends[1].empty()) || (to && from.value_or(0) >= *to))
    throw Error(msg::bad_range(typed));
}

Message Selection::describe() const {
  const auto time = [](Nanoseconds value) { return format_time(static_cast<double>(value)); };
  Message range;
  if (from) range = to ? msg::range_between({.end = time(*to), .start = time(*from)}) : msg::range_from(time(*from));
  if (!from && to) range = msg::range_up_to(time(*to));
  return list_of({device ? msg::gpu_number(*device) : Message(), range});
}

Group Summary::sum(Event::Kind kind) const {
  Group all{.kind = kind};
  for (const auto& group : kind == Event::Kind::kernel ? kernels : others) {
    if (group.kind == kind) merge(all, group);
  }
  return all;
}

Summary summarise(const ProfileSource& source, const Selection& selection, Wanted wanted) {
  Summariser summariser(selection, wanted, selection.has_range() ? zero_of(source) : 0);
  Recording recording = source.read({[&](const Event& event) { summariser.take(event); }, wanted.nvtx});
  return std::move(summariser).finish(std::move(recording));
}

}  // namespace gpuready
