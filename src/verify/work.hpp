#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "cuda/device.hpp"
#include "cuda/query.hpp"

// The child's side: the work itself. It reports as check.hpp describes.
namespace gpuready {

/// The files of programs/, compiled in.
std::map<std::string, std::string> embedded_programs();

/// The first argument of such a child. Then come the name of the work and its arguments.
inline constexpr std::string_view work_argument = "--internal-work";
void do_work(const Strings& arguments);

/// A result that differs from the CPU's.
struct WrongValue : Error {
  using Error::Error;
};

void print_figure(std::string_view name, double value);
/// Ends the open check as passed.
void print_pass(const Message& detail);

/// `gpu` is CUDA's number for it, or negative for the CPU.
void check_driver(int gpu);
void check_cublas(int gpu, const std::string& name);
void check_cudnn(int gpu, const std::string& name);
/// With no GPUs, on the CPU. With 0 bodies, as many as fill the GPUs.
void run_nbody(const std::vector<int>& gpus, int bodies, int iterations);
struct Dataset;
void run_training(int gpu, const Dataset& data, int epochs);

/// Opens a GPU, and loads gpuready's kernels.
Device open_device(int gpu);
/// Returns how many blocks give each of `count` values a thread.
Device::Grid blocks_for(std::size_t count);

/// Where a matrix's values lie: so far apart from row to row, and from column to column.
struct Strides {
  int row = 0;
  int column = 1;
};
struct ProductShape {
  int rows = 0;
  int columns = 0;
  int steps = 0;
  Strides a;
  Strides b;
};
void multiply_on(Device& device, api::Address a, api::Address b, api::Address c, const ProductShape& shape);

/// Repeats `work` until the GPU's own clock can time it well, and returns the time of one repeat.
double seconds_for_each(const Device& device, const std::function<void()>& work);
/// Computes c = a b for square matrices with that many rows.
using SquareProduct =
    std::function<void(const DeviceBuffer& a, const DeviceBuffer& b, const DeviceBuffer& c, int rows)>;
/// Times a product that is large enough to fill the GPU, prints the figure `gflops`, and returns it.
double measure_product(const Device& device, const SquareProduct& multiply);

/// Returns small whole numbers, which stay exact in every precision that a GPU may choose.
std::vector<float> whole_numbers(std::size_t count, unsigned seed);
/// Multiplies matrices in row order, in the plainest way.
std::vector<float> reference_product(const std::vector<float>& a, const std::vector<float>& b, int rows, int columns,
                                     int steps);
/// Throws WrongValue unless each value is within `slack` of its counterpart.
void require_close(const std::vector<float>& values, const std::vector<float>& expected, float slack = 0);

}  // namespace gpuready
