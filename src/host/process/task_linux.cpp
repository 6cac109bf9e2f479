

#include <system_error>
#include <thread>

#include "host/process/task.hpp"

namespace gpuready {

void run_detached(const std::function<void()>& work) {
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {
    work();
  }
}

}  // namespace gpuready
