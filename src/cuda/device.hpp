#pragma once

#include <cstring>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "cuda/api.hpp"

// Work on a GPU through the driver API. Only for a child process: a broken driver can hang or crash its caller.
namespace gpuready {

/// Returns the name of the driver's CUDA library. Never libcuda.so: that name is missing under WSL, and is often the
/// toolkit's stub.
const char* cuda_library_name();

class CudaError : public Error {
 public:
  CudaError(int status, Message text) : Error(std::move(text)), code(status) {}
  int code;
};

/// Memory on a GPU, which is freed with the last copy. A kernel that is given one gets its address.
struct DeviceBuffer {
  std::shared_ptr<const api::Address> held;
  [[nodiscard]] api::Address address() const { return *held; }
};

/// Each call makes this GPU the current one, and throws CudaError if the driver refuses.
class Device {
 public:
  struct Grid {
    unsigned x = 1;
    unsigned y = 1;
  };

  /// The context is the primary one, which cuBLAS and cuDNN use too.
  explicit Device(int ordinal);

  /// Takes a fatbin, or PTX, which the driver compiles for this GPU.
  void load(const std::string& code);
  [[nodiscard]] int multiprocessors() const;
  [[nodiscard]] std::size_t free_memory() const;

  [[nodiscard]] DeviceBuffer allocate(std::size_t bytes) const;
  /// Allocates host memory that the GPU can reach directly.
  [[nodiscard]] std::shared_ptr<void> allocate_pinned(std::size_t bytes) const;
  void upload(api::Address to, const void* from, std::size_t bytes) const;
  void download(void* to, api::Address from, std::size_t bytes) const;
  void copy(api::Address to, api::Address from, std::size_t bytes) const;

  template <typename T>
  [[nodiscard]] DeviceBuffer put(const std::vector<T>& values) const {
    DeviceBuffer buffer = allocate(values.size() * sizeof(T));
    upload(buffer.address(), values.data(), values.size() * sizeof(T));
    return buffer;
  }
  template <typename T>
  [[nodiscard]] std::vector<T> get(api::Address from, std::size_t count) const {
    std::vector<T> values(count);
    download(values.data(), from, count * sizeof(T));
    return values;
  }

  /// Starts a kernel. The arguments go as one block, whose size the driver checks against the kernel's parameters.
  template <typename... Args>
  void launch(const std::string& kernel, Grid grid, unsigned threads, const Args&... arguments) {
    std::string block;
    (pack(block, arguments), ...);
    launch_packed(kernel, grid, threads, block);
  }
  void synchronize() const;

  /// Marks a start in the GPU's own queue. seconds() waits for the work since, and gives its time.
  void start_clock() const;
  [[nodiscard]] double seconds() const;

 private:
  template <typename T>
  static void pack(std::string& block, const T& value) {
    static_assert(std::is_arithmetic_v<T>);
    const std::size_t at = (block.size() + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    block.resize(at + sizeof(T));
    std::memcpy(&block[at], &value, sizeof(T));
  }
  static void pack(std::string& block, const DeviceBuffer& buffer) { pack(block, buffer.address()); }
  void launch_packed(const std::string& kernel, Grid grid, unsigned threads, std::string& arguments);

  int device_ = 0;
  api::Handle context_ = nullptr;
  api::Handle module_ = nullptr;
  api::Handle start_ = nullptr;
  api::Handle stop_ = nullptr;
  std::map<std::string, api::Handle> kernels_;
};

}  // namespace gpuready
