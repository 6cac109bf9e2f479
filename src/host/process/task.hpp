#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "base/error.hpp"

namespace gpuready {

/// Runs `work` on a thread of its own, or here if the system refuses another thread.
void run_detached(const std::function<void()>& work);

/// Returns the error for work that has missed its deadline.
Error task_timeout();

/// Work in the background that can be given up on, as when a read hangs on a dead network mount. The work must own
/// everything that it uses.
template <typename Result>
class Task {
 public:
  explicit Task(std::function<Result()> work) {
    run_detached([state = state_, work = std::move(work)] {
      try {
        state->result.emplace(work());
      } catch (...) {
        state->failure = std::current_exception();
      }
      const std::lock_guard lock(state->mutex);
      state->done = true;
      state->finished.notify_all();
    });
  }

  [[nodiscard]] bool done_within(std::chrono::steady_clock::duration wait) const {
    std::unique_lock lock(state_->mutex);
    return state_->finished.wait_for(lock, wait, [&] { return state_->done; });
  }

  /// For work that keeps a time limit of its own. Throws what the work threw.
  Result get() {
    std::unique_lock lock(state_->mutex);
    state_->finished.wait(lock, [&] { return state_->done; });
    if (state_->failure) std::rethrow_exception(state_->failure);
    return std::move(*state_->result);
  }

  /// Throws Error at the deadline.
  Result get(std::chrono::steady_clock::time_point deadline) {
    if (done_within(deadline - std::chrono::steady_clock::now())) return get();
    throw task_timeout();
  }

 private:
  /// The result and the failure are the worker's alone until `done` is set.
  struct State {
    std::mutex mutex;
    std::condition_variable finished;
    bool done = false;
    std::optional<Result> result;
    std::exception_ptr failure;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace gpuready
