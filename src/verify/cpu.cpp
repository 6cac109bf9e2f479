#include "verify/cpu.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace gpuready {
namespace {

using shapes::Body;

constexpr int lanes = 8;
using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));
/// A block of this many rows and columns of a product stays in registers.
constexpr int block_rows = 6;
constexpr int block_columns = 2 * lanes;

/// `panel` holds `block_columns` columns of b, step after step.
[[gnu::always_inline]] inline void multiply_block(const float* a, const float* panel, float* c,
                                                  const ProductShape& shape, int rows, int columns) {
  std::array<std::array<Lanes, 2>, block_rows> sums{};
  std::array<const float*, block_rows> lines{};
  for (int i = 0; i < block_rows; ++i) lines[i] = a + std::min(i, rows - 1) * shape.a.row;
  for (int step = 0; step < shape.steps; ++step) {
    Lanes low;
    Lanes high;
    std::memcpy(&low, panel + step * block_columns, sizeof low);
    std::memcpy(&high, panel + step * block_columns + lanes, sizeof high);
#pragma GCC unroll 6
    for (int i = 0; i < block_rows; ++i) {
      const float factor = lines[i][step * shape.a.column];
      sums[i][0] += low * factor;
      sums[i][1] += high * factor;
    }
  }
  const auto result = sums;  // so that the sums themselves never need an address
  for (int i = 0; i < rows; ++i) std::memcpy(c + i * shape.columns, &result[i], columns * sizeof(float));
}

struct MultiplyRows {
  const float* a;
  const float* panels;
  float* c;
  const ProductShape& shape;

  [[gnu::always_inline]] void operator()(int begin, int end) const {
    for (int row = begin * block_rows; row < std::min(end * block_rows, shape.rows); row += block_rows) {
      for (int column = 0; column < shape.columns; column += block_columns) {
        multiply_block(a + row * shape.a.row, panels + column * shape.steps, c + row * shape.columns + column, shape,
                       std::min(block_rows, shape.rows - row), std::min(block_columns, shape.columns - column));
      }
    }
  }
};

/// Each lane follows one body, so that no sum has to be reordered.
struct AttractGroups {
  static constexpr int group = 32;
  const std::vector<Body>& bodies;
  std::vector<Body>& pulls;

  [[gnu::always_inline]] void operator()(int begin, int end) const {
    const int count = static_cast<int>(bodies.size());
    for (int first = begin * group; first < end * group; first += group) {
      std::array<std::array<float, group>, 3> self{};
      std::array<std::array<float, group>, 3> pull{};
      for (int i = 0; i < group && first + i < count; ++i) {
        self[0][i] = bodies[first + i].x;
        self[1][i] = bodies[first + i].y;
        self[2][i] = bodies[first + i].z;
      }
      for (const Body other : bodies) {
        for (int i = 0; i < group; ++i) {
          const float x = other.x - self[0][i];
          const float y = other.y - self[1][i];
          const float z = other.z - self[2][i];
          const float square = shapes::softening + x * x + y * y + z * z;
          const float strength = other.mass / (square * std::sqrt(square));
          pull[0][i] += x * strength;
          pull[1][i] += y * strength;
          pull[2][i] += z * strength;
        }
      }
      for (int i = 0; i < group && first + i < count; ++i) pulls[first + i] = {pull[0][i], pull[1][i], pull[2][i], 0};
    }
  }
};

/// The work is compiled twice, and the processor chooses.
template <typename Work>
std::function<void(int, int)> vectorised(const Work& work) {
#ifdef __x86_64__
  struct Wide {
    __attribute__((target("avx2,fma"))) static void run(const Work& job, int begin, int end) { job(begin, end); }
  };
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return [work](int begin, int end) { Wide::run(work, begin, end); };
#endif
  return [work](int begin, int end) { work(begin, end); };
}

}  // namespace

// Past this many, a step of so small a network gets no faster.
Cpu::Cpu() : threads_(std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 32)) {
  for (int index = 1; index < threads_; ++index) {
    workers_.emplace_back([this, index] {
      for (meet(); work_ != nullptr; meet()) {
        do_part(index);
        meet();
      }
    });
  }
}

Cpu::~Cpu() {
  work_ = nullptr;
  meet();
}

void Cpu::meet() {
  std::unique_lock lock(mutex_);
  const unsigned meeting = meetings_;
  if (++waiting_ < threads_) return opened_.wait(lock, [&] { return meetings_ != meeting; });
  waiting_ = 0;
  ++meetings_;
  opened_.notify_all();
}

void Cpu::do_part(int index) const { (*work_)(count_ * index / threads_, count_ * (index + 1) / threads_); }

void Cpu::share(int count, const std::function<void(int, int)>& work) {
  work_ = &work;
  count_ = count;
  meet();
  do_part(0);
  meet();
}

void Cpu::multiply(const float* a, const float* b, float* c, const ProductShape& shape) {
  const int panels = (shape.columns + block_columns - 1) / block_columns;
  packed_.resize(static_cast<std::size_t>(panels) * block_columns * shape.steps);
  share(panels, [&](int begin, int end) {
    for (int first = begin * block_columns; first < end * block_columns; first += block_columns) {
      const int columns = std::min(block_columns, shape.columns - first);
      for (int step = 0; step < shape.steps; ++step) {
        for (int i = 0; i < columns; ++i)
          packed_[first * shape.steps + step * block_columns + i] =
              b[step * shape.b.row + (first + i) * shape.b.column];
      }
    }
  });
  share((shape.rows + block_rows - 1) / block_rows, vectorised(MultiplyRows{a, packed_.data(), c, shape}));
}

std::vector<Body> Cpu::attract(const std::vector<Body>& bodies) {
  std::vector<Body> pulls(bodies.size());
  share(static_cast<int>((bodies.size() + AttractGroups::group - 1) / AttractGroups::group),
        vectorised(AttractGroups{bodies, pulls}));
  return pulls;
}

}  // namespace gpuready
