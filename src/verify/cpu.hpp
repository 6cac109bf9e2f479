#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "verify/programs/shapes.hpp"
#include "verify/work.hpp"

namespace gpuready {

/// The CPU's side of each comparison, on all its cores and with AVX2 where it has that, so that a speed-up is honest.
class Cpu {
 public:
  Cpu();
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu();

  [[nodiscard]] int threads() const { return threads_; }
  /// Computes c = a b, with c in row order.
  void multiply(const float* a, const float* b, float* c, const ProductShape& shape);
  /// Returns the pull of all bodies on each.
  std::vector<shapes::Body> attract(const std::vector<shapes::Body>& bodies);
  /// Shares the range from 0 to `count` out among the threads, and waits for them.
  void share(int count, const std::function<void(int, int)>& work);

 private:
  void do_part(int index) const;
  /// Waits for all the threads. GCC 12's std::barrier can miss a wake-up.
  void meet();

  int threads_;
  std::mutex mutex_;
  std::condition_variable opened_;
  int waiting_ = 0;
  unsigned meetings_ = 0;
  /// Null tells the workers to end.
  const std::function<void(int, int)>* work_ = nullptr;
  int count_ = 0;
  std::vector<float> packed_;
  std::vector<std::jthread> workers_;
};

}  // namespace gpuready
