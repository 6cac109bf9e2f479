#include <process.h>

#include "host/process/task.hpp"
#include "host/windows/api_windows.hpp"

namespace gpuready {
namespace {

using Work = std::function<void()>;

unsigned WINAPI run_owned(void* work) {
  (*std::unique_ptr<Work>(static_cast<Work*>(work)))();
  return 0;
}

}  // namespace

// Not std::thread: once one has been detached, MinGW's library can start a later thread on work already done and freed.
void run_detached(const Work& work) {
  auto* owned = new Work(work);
  const auto thread = _beginthreadex(nullptr, 0, run_owned, owned, 0, nullptr);
  if (thread == 0) return static_cast<void>(run_owned(owned));
  CloseHandle(reinterpret_cast<HANDLE>(thread));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace gpuready
