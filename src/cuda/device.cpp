#include "cuda/device.hpp"

#include <array>

#include "host/system.hpp"
#include "msg/cuda.hpp"

// Calls the driver by the name that api.hpp declares. The function is looked up once.
#define CHECKED(name, ...)                                \
  do {                                                    \
    static auto* const function = find<api::name>(#name); \
    require(function(__VA_ARGS__), #name);                \
  } while (false)
// The same in a method of Device, after making its GPU the current one.
#define ON_THIS_GPU(...)                \
  do {                                  \
    CHECKED(cuCtxSetCurrent, context_); \
    CHECKED(__VA_ARGS__);               \
  } while (false)

namespace gpuready {
namespace {

const SharedLibrary& driver() {
  static const SharedLibrary library(cuda_library_name());
  return library;
}

template <typename Signature>
Signature* find(const char* name) {
  auto* function = driver().function<Signature>(name);
  if (function == nullptr) throw Error(msg::no_function(name));
  return function;
}

void require(int status, const char* call) {
  if (status == 0) return;
  const char* name = nullptr;
  if (auto* spell = driver().function<api::cuGetErrorName>("cuGetErrorName")) spell(status, &name);
  if (name == nullptr) throw CudaError(status, msg::call_fails({.code = status, .function = call}));
  throw CudaError(status, msg::call_fails_named({.code = status, .function = call, .name = name}));
}

/// Frees a resource. A failure here would only hide the one that is being reported.
template <typename Signature, typename Value>
void release(const char* name, Value value) {
  if (auto* function = driver().function<Signature>(name)) function(value);
}

}  // namespace

const char* cuda_library_name() { return on_windows ? "nvcuda.dll" : "libcuda.so.1"; }

Device::Device(int ordinal) {
  CHECKED(cuInit, 0);
  CHECKED(cuDeviceGet, &device_, ordinal);
  CHECKED(cuDevicePrimaryCtxRetain, &context_, device_);
  ON_THIS_GPU(cuEventCreate, &start_, 0);
  CHECKED(cuEventCreate, &stop_, 0);
}

void Device::load(const std::string& code) { ON_THIS_GPU(cuModuleLoadData, &module_, code.c_str()); }

int Device::multiprocessors() const {
  int count = 0;
  CHECKED(cuDeviceGetAttribute, &count, api::attribute_multiprocessors, device_);
  return count;
}

std::size_t Device::free_memory() const {
  std::size_t free = 0;
  std::size_t total = 0;
  ON_THIS_GPU(cuMemGetInfo_v2, &free, &total);
  return free;
}

DeviceBuffer Device::allocate(std::size_t bytes) const {
  api::Address address = 0;
  ON_THIS_GPU(cuMemAlloc_v2, &address, bytes);
  return {{new api::Address(address), [](const api::Address* held) {
             release<api::cuMemFree_v2>("cuMemFree_v2", *std::unique_ptr<const api::Address>(held));
           }}};
}

std::shared_ptr<void> Device::allocate_pinned(std::size_t bytes) const {
  void* memory = nullptr;
  ON_THIS_GPU(cuMemAllocHost_v2, &memory, bytes);
  return {memory, [](void* held) { release<api::cuMemFreeHost>("cuMemFreeHost", held); }};
}

void Device::upload(api::Address to, const void* from, std::size_t bytes) const {
  ON_THIS_GPU(cuMemcpyHtoD_v2, to, from, bytes);
}

void Device::download(void* to, api::Address from, std::size_t bytes) const {
  ON_THIS_GPU(cuMemcpyDtoH_v2, to, from, bytes);
}

void Device::copy(api::Address to, api::Address from, std::size_t bytes) const {
  ON_THIS_GPU(cuMemcpyDtoD_v2, to, from, bytes);
}

void Device::launch_packed(const std::string& kernel, Grid grid, unsigned threads, std::string& arguments) {
  api::Handle& entry = kernels_[kernel];
  if (entry == nullptr) ON_THIS_GPU(cuModuleGetFunction, &entry, module_, kernel.c_str());
  std::size_t size = arguments.size();
  // NOLINTBEGIN(performance-no-int-to-ptr): the driver's own way to mark the entries
  std::array<void*, 5> extra{reinterpret_cast<void*>(api::launch_buffer_pointer), arguments.data(),
                             reinterpret_cast<void*>(api::launch_buffer_size), &size, nullptr};
  // NOLINTEND(performance-no-int-to-ptr)
  ON_THIS_GPU(cuLaunchKernel, entry, grid.x, grid.y, 1, threads, 1, 1, 0, nullptr, nullptr, extra.data());
}

void Device::synchronize() const { ON_THIS_GPU(cuCtxSynchronize); }

void Device::start_clock() const { ON_THIS_GPU(cuEventRecord, start_, nullptr); }

double Device::seconds() const {
  float milliseconds = 0;
  ON_THIS_GPU(cuEventRecord, stop_, nullptr);
  CHECKED(cuEventSynchronize, stop_);
  CHECKED(cuEventElapsedTime, &milliseconds, start_, stop_);
  return milliseconds / 1000.0;
}

}  // namespace gpuready
