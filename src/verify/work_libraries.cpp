// cuBLAS and cuDNN. `name` is the path of the copy that the loader picks.
#include <array>

#include "base/format.hpp"
#include "host/system.hpp"
#include "msg/verify.hpp"
#include "verify/work.hpp"

// Calls a function of `library` by the name that api.hpp declares it under.
#define MUST(name, ...) must<api::name>(library, #name, __VA_ARGS__)

namespace gpuready {
namespace {

template <typename Signature, typename... Args>
void must(const SharedLibrary& library, const char* name, Args... arguments) {
  auto* function = library.function<Signature>(name);
  if (function == nullptr) throw Error(msg::no_such_function(name));
  const int status = function(arguments...);
  if (status == 0) return;
  const bool cudnn = std::string_view(name).starts_with("cudnn");
  auto* spell = library.function<api::cudnnGetErrorString>(cudnn ? "cudnnGetErrorString" : "cublasGetStatusName");
  const char* title = cudnn ? "cuDNN" : "cuBLAS";
  print_answer("code", strf("{} {}", status, title));
  const Message failure = msg::library_call_fails({.call = name, .library = title, .status = status});
  throw Error(spell == nullptr ? failure : msg::with_error_name({.failure = failure, .name = spell(status)}));
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): these libraries take a GPU's addresses as pointers
float* pointer(const DeviceBuffer& buffer) { return reinterpret_cast<float*>(buffer.address()); }

constexpr float one = 1;
constexpr float zero = 0;
constexpr int channels = 3;
constexpr int matrix_side = 16;
constexpr int filters = 8;
constexpr int window = 3;
constexpr int result_side = matrix_side - window + 1;

/// A convolution is the product of its filters with the image's patches.
std::vector<float> reference_convolution(const std::vector<float>& image, const std::vector<float>& weights) {
  constexpr int taps = channels * window * window;
  constexpr int places = result_side * result_side;
  std::vector<float> patches;
  for (int tap = 0; tap < taps; ++tap) {
    for (int place = 0; place < places; ++place)
      patches.push_back(
          image[(tap / (window * window) * matrix_side + place / result_side + tap / window % window) * matrix_side +
                place % result_side + tap % window]);
  }
  return reference_product(weights, patches, filters, places, taps);
}

}  // namespace

void check_cublas(int gpu, const std::string& name) {
  print_answer("begin", "cuBLAS product");
  constexpr int rows = 96;
  constexpr int columns = 80;
  constexpr int steps = 64;
  const SharedLibrary library(name);
  const Device device(gpu);
  const auto a = whole_numbers(rows * steps, 3);
  const auto b = whole_numbers(steps * columns, 4);
  const DeviceBuffer left = device.put(a);
  const DeviceBuffer right = device.put(b);
  const DeviceBuffer result = device.put(std::vector<float>(rows * columns));
  api::Handle handle = nullptr;
  int version = 0;
  MUST(cublasCreate_v2, &handle);
  MUST(cublasGetVersion_v2, handle, &version);
  // cuBLAS reads columns, so it is given the transposed product.
  MUST(cublasSgemm_v2, handle, api::cublas_as_is, api::cublas_as_is, columns, rows, steps, &one, pointer(right),
       columns, pointer(left), steps, &zero, pointer(result), columns);
  require_close(device.get<float>(result.address(), rows * columns), reference_product(a, b, rows, columns, steps));
  print_figure("version", version);
  measure_product(device, [&](const auto& first, const auto& second, const auto& into, int size) {
    MUST(cublasSgemm_v2, handle, api::cublas_as_is, api::cublas_as_is, size, size, size, &one, pointer(second), size,
         pointer(first), size, &zero, pointer(into), size);
  });
  print_pass(verbatim(name));
}

void check_cudnn(int gpu, const std::string& name) {
  print_answer("begin", "cuDNN convolution");
  const SharedLibrary library(name);
  const Device device(gpu);
  const auto image = whole_numbers(channels * matrix_side * matrix_side, 5);
  const auto weights = whole_numbers(filters * channels * window * window, 6);
  const auto expected = reference_convolution(image, weights);
  auto [handle, input, output, filter, convolution] = std::array<api::Handle, 5>();
  MUST(cudnnCreate, &handle);
  MUST(cudnnCreateTensorDescriptor, &input);
  MUST(cudnnCreateTensorDescriptor, &output);
  MUST(cudnnCreateFilterDescriptor, &filter);
  MUST(cudnnCreateConvolutionDescriptor, &convolution);
  MUST(cudnnSetTensor4dDescriptor, input, api::cudnn_nchw, api::cudnn_float, 1, channels, matrix_side, matrix_side);
  MUST(cudnnSetTensor4dDescriptor, output, api::cudnn_nchw, api::cudnn_float, 1, filters, result_side, result_side);
  MUST(cudnnSetFilter4dDescriptor, filter, api::cudnn_float, api::cudnn_nchw, filters, channels, window, window);
  MUST(cudnnSetConvolution2dDescriptor, convolution, 0, 0, 1, 1, 1, 1, api::cudnn_cross_correlation, api::cudnn_float);
  std::size_t room = 0;
  MUST(cudnnGetConvolutionForwardWorkspaceSize, handle, input, filter, convolution, output, api::cudnn_implicit_gemm,
       &room);
  const DeviceBuffer workspace = device.allocate(room + 1);
  const DeviceBuffer x = device.put(image);
  const DeviceBuffer w = device.put(weights);
  const DeviceBuffer y = device.put(std::vector<float>(expected.size()));
  MUST(cudnnConvolutionForward, handle, &one, input, pointer(x), filter, pointer(w), convolution,
       api::cudnn_implicit_gemm, pointer(workspace), room, &zero, output, pointer(y));
  require_close(device.get<float>(y.address(), expected.size()), expected);
  if (auto* version = library.function<api::cudnnGetVersion>("cudnnGetVersion"))
    print_figure("version", static_cast<double>(version()));
  print_pass(verbatim(name));
}

}  // namespace gpuready
