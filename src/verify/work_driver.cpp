// The first checks: a GPU's memory, its copies and its arithmetic, with nothing but the driver.
#include <algorithm>

#include "base/format.hpp"
#include "msg/verify.hpp"
#include "verify/cpu.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

constexpr std::size_t mebibyte = 1U << 20U;
/// No side is a multiple of a tile, so that the edges are tested too.
constexpr ProductShape product{300, 260, 200, {200}, {260}};

/// Returns a share of what is free, so that a small or a busy GPU passes and its other users are left room.
std::size_t portion(const Device& device, std::size_t share, std::size_t most) {
  return std::clamp(device.free_memory() / share / mebibyte * mebibyte, mebibyte, most);
}

void check_memory(Device& device) {
  const std::size_t bytes = portion(device, 4, 1024 * mebibyte);
  const int count = static_cast<int>(bytes / sizeof(unsigned));
  const DeviceBuffer words = device.allocate(bytes);
  const Device::Grid grid{8U * device.multiprocessors()};
  for (const unsigned seed : {0U, 1U}) {
    const DeviceBuffer right = device.put(std::vector{0});
    device.launch("write_pattern", grid, shapes::threads, words, count, seed);
    device.launch("count_pattern", grid, shapes::threads, words, right, count, seed);
    const int found = device.get<int>(right.address(), 1)[0];
    if (found != count) throw WrongValue(msg::pattern_lost({.count = count, .wrong = count - found}));
  }
  print_figure("bytes", static_cast<double>(bytes));
  print_pass(msg::patterns_kept(format_size(bytes)));
}

void check_copies(const Device& device) {
  const std::size_t bytes = portion(device, 8, 32 * mebibyte);
  const unsigned count = bytes / sizeof(unsigned);
  // A smaller copy would stay in the cache of a large GPU, and show that one's speed.
  const std::size_t large = std::max(bytes, portion(device, 8, 512 * mebibyte));
  const DeviceBuffer first = device.allocate(large);
  const DeviceBuffer second = device.allocate(large);
  const auto pinned = device.allocate_pinned(bytes);
  auto* words = static_cast<unsigned*>(pinned.get());
  const auto speed = [&](const char* name, std::size_t size, const std::function<void()>& copy) {
    const double rate = static_cast<double>(size) / seconds_for_each(device, copy);
    print_figure(name, rate);
    return strf("{:.1f}", rate / 1e9);
  };
  for (unsigned i = 0; i < count; ++i) words[i] = shapes::pattern(i, 2);
  const auto up = speed("to_gpu_bytes_per_second", bytes, [&] { device.upload(first.address(), words, bytes); });
  const auto within =
      speed("within_gpu_bytes_per_second", large, [&] { device.copy(second.address(), first.address(), large); });
  std::fill_n(words, count, 0U);
  const auto down = speed("from_gpu_bytes_per_second", bytes, [&] { device.download(words, second.address(), bytes); });
  for (unsigned i = 0; i < count; ++i) {
    if (words[i] != shapes::pattern(i, 2)) throw WrongValue(msg::word_changed({.count = count, .index = i}));
  }
  print_pass(msg::copy_speeds({.down = down, .up = up, .within = within}));
}

/// Returns the detail of the passed check, or throws WrongValue.
template <typename Multiply>
Message check_product(Multiply multiply) {
  print_answer("begin", "product");
  const auto a = whole_numbers(product.rows * product.steps, 1);
  const auto b = whole_numbers(product.steps * product.columns, 2);
  std::vector<float> c(product.rows * product.columns);
  multiply(a, b, c);
  require_close(c, reference_product(a, b, product.rows, product.columns, product.steps));
  return msg::product_agrees({.columns = product.columns, .rows = product.rows});
}

}  // namespace

void check_driver(int gpu) {
  if (gpu < 0)
    return print_pass(check_product(
        [](const auto& a, const auto& b, auto& c) { Cpu().multiply(a.data(), b.data(), c.data(), product); }));
  print_answer("begin", "memory");
  Device device = open_device(gpu);
  check_memory(device);
  print_answer("begin", "copies");
  check_copies(device);
  const Message found = check_product([&](const auto& a, const auto& b, auto& c) {
    const DeviceBuffer left = device.put(a);
    const DeviceBuffer right = device.put(b);
    const DeviceBuffer result = device.put(c);
    multiply_on(device, left.address(), right.address(), result.address(), product);
    c = device.get<float>(result.address(), c.size());
  });
  const double gflops = measure_product(device, [&](const auto& a, const auto& b, const auto& c, int rows) {
    multiply_on(device, a.address(), b.address(), c.address(), {rows, rows, rows, {rows}, {rows}});
  });
  print_pass(msg::with_gflops({.gflops = strf("{:.1f}", gflops), .result = found}));
}

}  // namespace gpuready
