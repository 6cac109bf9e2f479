#include "verify/work.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "msg/verify.hpp"
#include "verify/dataset.hpp"
#include "verify/programs/shapes.hpp"

namespace gpuready {
namespace {

std::string from_hexadecimal(const std::string& text) {
  const std::string digits = join(words(after(text, "\n")), "");
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(parse_number(digits.substr(at, 2), 16).value_or(0));
  return bytes;
}

/// For `selftest`. Makes the driver fail in the way that `failure` names: "start" only opens the GPU, and the others
/// are "out-of-memory", "illegal-address" and the name of embedded code for another GPU.
void provoke_failure(int gpu, const std::string& failure) {
  print_answer("begin", failure);
  Device device = open_device(gpu);
  if (failure == "out-of-memory") {
    // No GPU has 8 TiB, so the request fails at once and takes nothing from anyone.
    static_cast<void>(device.allocate(std::size_t{1} << 43U));
  } else if (failure == "illegal-address") {
    device.launch("write_pattern", {}, shapes::threads, api::Address{0}, 1, 0U);
    device.synchronize();
  } else if (failure != "start") {
    device.load(from_hexadecimal(embedded_programs().at(failure + ".hex")));
  }
  print_pass({});
}

/// For `selftest`. Loads these libraries by name, and prints which files the process has mapped.
void print_mapped_libraries(const Strings& names) {
  for (const auto& name : names) static_cast<void>(SharedLibrary(name));
  Strings files;
  for (const auto& line : lines(FileSystem().read_text("/proc/self/maps").value_or(""))) {
    if (contains(line, ".so")) add_once(files, "/" + std::string(after(line, " /")));
  }
  for (const auto& file : files) print_answer("mapped", file);
}

}  // namespace

void do_work(const Strings& arguments) try {
  const auto number = [&](std::size_t index) { return leading_number(arguments.at(index)).value_or(-1); };
  const std::string& work = arguments.at(0);
  if (work == "driver") check_driver(number(1));
  if (work == "cublas") check_cublas(number(1), arguments.at(2));
  if (work == "cudnn") check_cudnn(number(1), arguments.at(2));
  if (work == "fail") provoke_failure(number(1), arguments.at(2));
  if (work == "mapped") print_mapped_libraries({arguments.begin() + 1, arguments.end()});
  if (work == "train")
    run_training(number(1), load_dataset(arguments.at(2), number(3), number(4), number(5)), number(6));
  if (work != "nbody") return;
  std::vector<int> gpus;
  for (std::size_t i = 3; i < arguments.size(); ++i) gpus.push_back(number(i));
  run_nbody(gpus, number(1), number(2));
} catch (const WrongValue& error) {
  print_answer_message("wrong", error.message());
} catch (const CudaError& error) {
  print_answer("code", std::to_string(error.code));
  print_answer_message("error", message_of(error));
} catch (const std::exception& error) {
  print_answer_message("error", message_of(error));
}

void print_figure(std::string_view name, double value) { print_answer("figure", strf("{} {}", name, value)); }

void print_pass(const Message& detail) { print_answer_message("pass", detail); }

Device open_device(int gpu) {
  print_answer("gpu", std::to_string(gpu));
  Device device(gpu);
  device.load(embedded_programs().at("kernels.ptx"));
  return device;
}

Device::Grid blocks_for(std::size_t count) {
  return {static_cast<unsigned>((count + shapes::threads - 1) / shapes::threads)};
}

void multiply_on(Device& device, api::Address a, api::Address b, api::Address c, const ProductShape& shape) {
  const auto tiles = [](int count) { return static_cast<unsigned>((count + shapes::tile - 1) / shapes::tile); };
  device.launch("multiply", {tiles(shape.columns), tiles(shape.rows)}, shapes::threads, a, b, c, shape.rows,
                shape.columns, shape.steps, shape.a.row, shape.a.column, shape.b.row, shape.b.column);
}

double measure_product(const Device& device, const SquareProduct& multiply) {
  const auto root = [](double value) { return static_cast<int>(std::sqrt(value)); };
  // Nine tiles for each multiprocessor, in at most a quarter of the free memory.
  const int filling = 3 * (root(device.multiprocessors() - 1) + 1);
  const int fitting = root(static_cast<double>(device.free_memory()) / 4 / 3 / sizeof(float)) / shapes::tile;
  const int rows = shapes::tile * std::clamp(fitting, 1, filling);
  const auto values = whole_numbers(static_cast<std::size_t>(rows) * rows, 7);
  const DeviceBuffer a = device.put(values);
  const DeviceBuffer b = device.put(values);
  const DeviceBuffer c = device.put(values);
  const double gflops = 2e-9 * rows * rows * rows / seconds_for_each(device, [&] { multiply(a, b, c, rows); });
  print_figure("gflops", gflops);
  return gflops;
}

double seconds_for_each(const Device& device, const std::function<void()>& work) {
  constexpr double long_enough = 0.05;
  constexpr int most_repeats = 1024;
  work();  // a warm-up
  for (int repeats = 1;; repeats *= 4) {
    device.start_clock();
    for (int i = 0; i < repeats; ++i) work();
    const double seconds = device.seconds();
    if (seconds >= long_enough || repeats >= most_repeats) return std::max(seconds, 1e-9) / repeats;
  }
}

std::vector<float> whole_numbers(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (auto& value : values) value = static_cast<float>(random() % 9) - 4;
  return values;
}

std::vector<float> reference_product(const std::vector<float>& a, const std::vector<float>& b, int rows, int columns,
                                     int steps) {
  std::vector<float> c(static_cast<std::size_t>(rows) * columns);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      double sum = 0;
      for (int step = 0; step < steps; ++step)
        sum += static_cast<double>(a[row * steps + step]) * b[step * columns + column];
      c[row * columns + column] = static_cast<float>(sum);
    }
  }
  return c;
}

void require_close(const std::vector<float>& values, const std::vector<float>& expected, float slack) {
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(values.at(i) - expected[i]) <= slack) && wrong++ == 0) first = i;
  }
  if (wrong > 0)
    throw WrongValue(msg::values_differ({.count = expected.size(),
                                         .expected = strf("{}", expected[first]),
                                         .found = strf("{}", values[first]),
                                         .wrong = wrong}));
}

}  // namespace gpuready
