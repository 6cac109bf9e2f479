#pragma once

#include <array>

#include "profile/source.hpp"

namespace gpuready {

/// Which events count. Times are from the start of the recording.
struct Selection {
  /// API calls and NVTX ranges belong to no GPU, and stay.
  std::optional<int> device;
  std::optional<Nanoseconds> from;
  std::optional<Nanoseconds> to;

  /// Takes "1.5s:2s", "200ms:" or ":3". Throws Error for anything else.
  void set_range(const std::string& typed);
  [[nodiscard]] bool has_range() const { return from || to; }
  /// An event that reaches into the range counts whole. `zero` is the recording's start on the events' clock.
  [[nodiscard]] bool holds(const Event& event, Nanoseconds zero) const {
    return (!device || !event.on_gpu() || event.device == *device) && (!from || event.end - zero >= *from) &&
           (!to || event.start - zero <= *to);
  }
  /// Returns "GPU 0, from 1.50 s to 2.00 s"; empty if everything is selected.
  [[nodiscard]] Message describe() const;
};

/// The sums of a profile, from which every table and finding is made.
struct Summary {
  Recording recording;
  /// Each list has the longest total first.
  std::vector<Group> kernels;
  std::vector<Group> launches;
  /// Copies, graphs, API calls and NVTX ranges.
  std::vector<Group> others;
  /// The start of the recording on the events' clock.
  Nanoseconds zero = 0;
  /// From the first selected call or GPU event to the last, on that clock.
  Nanoseconds first = 0;
  Nanoseconds last = 0;
  /// For each GPU that worked, how long it did. Zero where that was not asked for.
  std::map<int, Nanoseconds> busy;
  /// How many of each kind the whole file has, selected or not.
  std::array<std::int64_t, 5> counts{};

  [[nodiscard]] std::int64_t in_file(Event::Kind kind) const { return counts.at(static_cast<std::size_t>(kind)); }
  /// Returns the calls and the time of all selected events of one kind.
  [[nodiscard]] Group sum(Event::Kind kind) const;
};

/// The parts of a summary that cost time or memory, and are not always needed.
struct Wanted {
  bool nvtx = false;
  bool busy_time = false;
};

/// Reads the profile. Throws Error if it is damaged, or if it lacks the selected GPU or a timeline for the range.
Summary summarise(const ProfileSource& source, const Selection& selection, Wanted wanted);

}  // namespace gpuready
