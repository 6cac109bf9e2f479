#include "verify/work.hpp"

#include <cmath>
#include <random>

#include "base/format.hpp"
#include "verify/dataset.hpp"
#include "verify/programs/shapes.hpp"

namespace gpuready {
namespace {

void dispatch(const Strings& arguments) {
  const auto number = [&](std::size_t index) { return leading_number(arguments.at(index)).value_or(-1); };
  const std::string& work = arguments.at(0);
  if (work == "driver") check_driver(number(1));
  if (work == "cublas") check_cublas(number(1), arguments.at(2));
  if (work == "cudnn") check_cudnn(number(1), arguments.at(2));
  if (work == "train")
    run_training(number(1), load_dataset(arguments.at(2), number(3), number(4), number(5)), number(6));
  if (work != "nbody") return;
  std::vector<int> gpus;
  for (std::size_t i = 3; i < arguments.size(); ++i) gpus.push_back(number(i));
  run_nbody(gpus, number(1), number(2));
}

}  // namespace

void do_work(const Strings& arguments) try { dispatch(arguments); } catch (const WrongValue& error) {
  tell("wrong", error.what());
} catch (const CudaError& error) {
  tell("code", std::to_string(error.code));
  tell("error", error.what());
} catch (const std::exception& error) {
  tell("error", error.what());
}

Device open_device(int gpu) {
  tell("gpu", std::to_string(gpu));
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
    throw WrongValue(strf("{} of {} values are wrong; the first is {} instead of {}", wrong, expected.size(),
                          values[first], expected[first]));
}

}  // namespace gpuready
