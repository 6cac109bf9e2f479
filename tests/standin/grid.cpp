// The jumps between stacks are what the fortified longjmp refuses.
#undef _FORTIFY_SOURCE
#include "grid.hpp"

#include <array>
#include <cmath>
#include <csetjmp>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#undef near
#else
#include <ucontext.h>
#endif

namespace {

struct Index {
  unsigned x = 0;
  unsigned y = 0;
};
Index threadIdx;
Index blockIdx;
Index gridDim;

void __syncthreads();
float rsqrtf_(float x) { return 1 / std::sqrt(x); }
int atomicAdd(int* sum, int more) { return (*sum += more) - more; }

}  // namespace

#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)
#define __shared__ static
#define __expf std::exp
#define rsqrtf rsqrtf_
#include "verify/programs/kernels.cu"

namespace {

const standin::Kernel* running = nullptr;
const char* running_arguments = nullptr;
unsigned ended = 0;

[[noreturn]] void thread_main() {
  for (;;) {
    running->call(running_arguments);
    ++ended;
    __syncthreads();
  }
}

#ifdef _WIN32
void* scheduler = nullptr;
void __syncthreads() { SwitchToFiber(scheduler); }

void resume() {
  static std::array<void*, threads> fibers{};
  if (scheduler == nullptr) scheduler = ConvertThreadToFiber(nullptr);
  void*& fiber = fibers[threadIdx.x];
  if (fiber == nullptr)
    fiber = CreateFiberEx(
        0, 65536, 0, [](void*) { thread_main(); }, nullptr);
  SwitchToFiber(fiber);
}
#else
// swapcontext() would make a system call at each switch.
std::jmp_buf scheduler;
std::array<std::jmp_buf, threads> paused;

void __syncthreads() {
  if (_setjmp(paused[threadIdx.x]) == 0) _longjmp(scheduler, 1);
}

void resume() {
  static std::array<std::vector<char>, threads> stacks;
  static ucontext_t context;
  if (_setjmp(scheduler) != 0) return;
  std::vector<char>& stack = stacks[threadIdx.x];
  if (!stack.empty()) _longjmp(paused[threadIdx.x], 1);
  stack.resize(65536);
  getcontext(&context);
  context.uc_stack = {stack.data(), 0, stack.size()};
  makecontext(&context, thread_main, 0);
  setcontext(&context);
}
#endif

template <typename T>
T take(const char* block, std::size_t& at) {
  constexpr std::size_t size = std::is_pointer_v<T> ? 8 : 4;
  T value{};
  at = (at + size - 1) / size * size + size;
  std::memcpy(&value, block + at - size, size);
  return value;
}

template <typename... Parameters>
standin::Kernel describe(void (*function)(Parameters...)) {
  return {{(std::is_pointer_v<Parameters>          ? 'p'
            : std::is_floating_point_v<Parameters> ? 'f'
                                                   : 'u')...},
          [function](const char* block) {
            std::size_t at = 0;
            std::apply(function, std::tuple<Parameters...>{take<Parameters>(block, at)...});
          }};
}

}  // namespace

const standin::Kernel* standin::find_kernel(const std::string& name) {
  static const std::map<std::string, Kernel> kernels{{"write_pattern", describe(write_pattern)},
                                                     {"count_pattern", describe(count_pattern)},
                                                     {"multiply", describe(multiply)},
                                                     {"attract", describe(attract)},
                                                     {"widen", describe(widen)},
                                                     {"rectify", describe(rectify)},
                                                     {"score_errors", describe(score_errors)},
                                                     {"descend", describe(descend)}};
  return kernels.contains(name) ? &kernels.at(name) : nullptr;
}

bool standin::run_grid(const Kernel& kernel, const char* arguments, unsigned columns, unsigned rows) {
  running = &kernel;
  running_arguments = arguments;
  gridDim = {columns, rows};
  for (unsigned block = 0; block < columns * rows; ++block) {
    blockIdx = {block % columns, block / columns};
    for (ended = 0; ended == 0;) {
      // Both ways round, so that a missing barrier shows whichever thread depends on which.
      for (unsigned i = 0; i < threads; ++i) {
        threadIdx.x = block % 2 == 0 ? i : threads - 1 - i;
        resume();
      }
    }
    if (ended != threads) return false;
  }
  return true;
}
