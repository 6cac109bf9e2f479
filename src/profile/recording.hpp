// What every profiler's file is read into. Events are handed on one at a time and never kept, so a file of any size
// streams.
#pragma once

#include <functional>
#include <map>

#include "profile/names.hpp"
#include "profile/numbers.hpp"

namespace gpuready {

struct Event {
  /// The page knows these by their numbers. A memset counts as a copy.
  enum class Kind : std::uint8_t { kernel, copy, graph, api, nvtx };

  Kind kind = Kind::kernel;
  std::uint32_t name = 0;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  int device = 0;
  /// Its stream, or its thread.
  std::int64_t track = 0;
  /// A call and the work that it launched have these two in common. No correlation is 0.
  std::int64_t process = 0;
  std::int64_t correlation = 0;
  Shape grid;
  Shape block;
  int registers = 0;
  std::uint64_t bytes = 0;
  /// A copy from or to host memory that is not pinned.
  bool pageable = false;

  [[nodiscard]] bool on_gpu() const { return kind <= Kind::graph; }
};

/// Events of one kind, name and shape.
struct Group {
  Event::Kind kind = Event::Kind::kernel;
  std::string name;
  Shape grid;
  Shape block;
  std::int64_t calls = 0;
  Nanoseconds total = 0;
  Nanoseconds least = 0;
  Nanoseconds most = 0;
  /// Empty if the file has totals only.
  std::optional<double> median;
  std::optional<double> deviation;
  /// These two are those of the first event.
  int device = 0;
  int registers = 0;
  std::uint64_t bytes = 0;
  Nanoseconds pageable = 0;
  /// For kernels of one shape: how much of `total` each GPU took.
  std::map<int, Nanoseconds> time_by_device;
};

/// Stands for a branch efficiency that has no value, since no branch of the kernel could diverge. Like the next two,
/// it is a value in CSV and JSON. People get a message in its place.
inline constexpr const char* no_divergence = "no divergence";
/// Stands for a text that differs between a kernel's launches.
inline constexpr const char* varies = "varies";
/// The unit of nvprof's utilisation levels.
inline constexpr const char* of_ten = "of 10";

/// One counter of a kernel, over `calls` launches.
struct Measure {
  std::string metric;
  std::string unit;
  std::int64_t calls = 1;
  double mean = 0;
  double least = 0;
  double most = 0;
  /// A value that is no number: the tool's text, `no_divergence` or `varies`.
  std::string text;
};

/// The counters of the launches that have one name, shape and GPU.
struct Counters {
  std::string kernel;
  Shape grid;
  Shape block;
  int device = 0;
  std::vector<Measure> measures;
};

struct RecordedGpu {
  std::string name;
  int multiprocessors = 0;
  int warp = 32;
};

/// What a file holds besides its events.
struct Recording {
  /// The name of the tool that wrote it, such as "Nsight Systems".
  std::string tool;
  /// Whether events have a place in time, and a length.
  bool has_timeline = true;
  bool has_durations = true;
  /// Whether its clock starts with the recording. Otherwise time counts from the first event.
  bool starts_at_zero = false;
  /// Whether the tool was asked to print its API calls alone.
  bool only_calls = false;
  Names names;
  std::map<int, RecordedGpu> gpus;
  /// The groups of a file that holds totals in place of events.
  std::vector<Group> totals;
  std::vector<Counters> counters;
  /// The tool's own warnings and errors.
  Strings warnings;
};

/// Receives a file's events. Events and members that are not wanted may still come.
struct Listener {
  std::function<void(const Event&)> take;
  bool wants_nvtx = false;
  /// Whether `track`, `process` and `correlation` are needed.
  bool wants_tracks = false;
};

}  // namespace gpuready
