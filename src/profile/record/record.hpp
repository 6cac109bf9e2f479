#pragma once

#include <functional>

#include "diagnose/profiler/profilers.hpp"
#include "diagnose/situation.hpp"
#include "host/environment.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {

struct RecordRequest {
  Strings command;
  /// The absolute path of the files to be written, without an extension.
  std::string base;
  /// Record only from cudaProfilerStart() on.
  bool from_profiler_start = false;
  /// By nvprof's names or Nsight Compute's.
  Strings metrics;
  /// Receives the profiler's command line just before it runs.
  std::function<void(const Strings& command)> starting;
  /// Receives what the profiler and the program print.
  std::function<void(Stream, std::string_view)> take_output;
};

/// What one run of the user's command under a profiler has left.
struct RecordResult {
  /// The profiler's exit status, which is the command's if that ran.
  int status = 0;
  /// The files written, of which the first is the one to read. Empty if that one is missing.
  Strings files;
  /// The files written if that one is missing. NVIDIA's own tools may still read them.
  Strings unread_files;
  /// Those of all the files that hold the user's environment variables.
  Strings with_variables;
  /// Why the files could not be converted or cleaned afterwards; otherwise empty.
  Message problem;
};

/// Returns the value of `-o` without the extension of a timeline.
std::string recording_name(std::string typed);

/// Returns the extensions of the files that this profiler may write, the one to read first.
Strings recording_endings(const Profiler& profiler, Recorded what);

/// Throws Error for a metric that has neither one of nvprof's names nor one of Nsight Compute's.
void check_metrics(const ProfilerTable& table, const Strings& metrics);

/// Asks each tool what its path does not tell: its version, and the chips that it knows.
void ask_profilers(const Environment& environment, std::vector<Profiler>& profilers);

RecordResult record_timeline(const Environment& environment, const Situation& situation, const Profiler& profiler,
                             const RecordRequest& request);
/// Branch efficiency and occupancy are always among the counters.
RecordResult record_counters(const Environment& environment, const Situation& situation, const Profiler& profiler,
                             const RecordRequest& request);

}  // namespace gpuready
