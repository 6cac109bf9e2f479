#pragma once

#include <functional>

#include "diagnose/profiler/profilers.hpp"
#include "diagnose/situation.hpp"
#include "host/system.hpp"

namespace gpuready {

/// One run of the user's command under a profiler.
struct Take {
  /// The profiler's own, which is the command's if that ran.
  int status = 0;
  /// What it has left, of which the first is the one to read. Empty if that is not there.
  Strings files;
  /// What it has left if that one is missing, which NVIDIA's own tools may still read.
  Strings unread_files;
  /// Those of all these that hold the user's environment variables.
  Strings with_variables;
};

struct RecordRequest {
  Strings command;
  /// The path of the files to be written, without an ending.
  std::string base;
  /// Only from cudaProfilerStart() on.
  bool from_profiler_start = false;
  /// By nvprof's names or Nsight Compute's.
  Strings metrics;
  std::function<void(const Strings& command)> starting;
  std::function<void(Stream, std::string_view)> take_output;
};

/// What `-o` names, without the ending of a timeline.
std::string recording_name(std::string typed);

/// What the names of the files that this profiler may leave end in, the one to read first.
Strings recording_endings(const Profiler& profiler, Recorded what);

/// Throws Error for a name that is neither.
void check_metrics(const ProfilerTable& table, const Strings& metrics);

/// Asks each tool what its path does not tell: its version, and the chips that it knows.
void ask_profilers(std::vector<Profiler>& profilers);

Take record_timeline(const Situation& situation, const Profiler& profiler, const RecordRequest& request);
/// Branch efficiency and occupancy are always among them.
Take record_counters(const Situation& situation, const Profiler& profiler, const RecordRequest& request);

}  // namespace gpuready
