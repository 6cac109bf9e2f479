#pragma once

#include <array>

// Signals belong to the whole process, so each of these objects puts back what it found.
namespace gpuready {

/// While it lives, Ctrl-C and a request to terminate do not end this process. They end each run_process() that has a
/// time limit, as that limit would.
class CatchInterrupts {
 public:
  CatchInterrupts();
  CatchInterrupts(const CatchInterrupts&) = delete;
  CatchInterrupts& operator=(const CatchInterrupts&) = delete;
  ~CatchInterrupts();

  /// Whether one has come since the living object was made. False if none lives.
  [[nodiscard]] static bool caught();

 private:
  std::array<void (*)(int), 2> earlier_{};
};

/// While it lives, this process and its new children ignore Ctrl-C.
class IgnoreInterrupts {
 public:
  IgnoreInterrupts();
  IgnoreInterrupts(const IgnoreInterrupts&) = delete;
  IgnoreInterrupts& operator=(const IgnoreInterrupts&) = delete;
  ~IgnoreInterrupts();

 private:
  void (*earlier_)(int);
};

}  // namespace gpuready
