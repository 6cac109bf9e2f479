// gpuready's own kernels. After a change, run scripts/kernels.
// They use nothing newer than Kepler, and no warp shuffle, whose old form later GPUs refuse.
#include "shapes.hpp"

// Room for two blocks is enough. Left to itself, ptxas 11.8 spills to fit four on Hopper.
#define KERNEL extern "C" __global__ __launch_bounds__(shapes::threads, 2) void

using shapes::Body;
using shapes::threads;
using shapes::tile;

namespace {

__device__ inline int thread_index() { return static_cast<int>(blockIdx.x * threads + threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(gridDim.x * threads); }

constexpr int depth = 16;
/// A thread computes `share` by `share` values, `side` apart, so that neighbours touch neighbouring words.
constexpr int side = 16;
constexpr int share = tile / side;
/// One spare column keeps the stores of a transposed strip out of each other's banks.
using Strip = float[depth][tile + 1];

/// Copies `tile` lines from `first` on, each at the steps from `start` on, with zeros past the edges. Neighbouring
/// threads read neighbouring words whichever way the matrix lies.
__device__ inline void load_strip(Strip& strip, const float* matrix, int first, int lines, int start, int steps,
                                  int line_stride, int step_stride) {
#pragma unroll
  for (int part = 0; part < depth * tile / threads; ++part) {
    const int index = part * threads + static_cast<int>(threadIdx.x);
    const int line = step_stride == 1 ? index / depth : index % tile;
    const int step = step_stride == 1 ? index % depth : index / tile;
    const bool inside = first + line < lines && start + step < steps;
    strip[step][line] = inside ? matrix[(first + line) * line_stride + (start + step) * step_stride] : 0.0F;
  }
}

}  // namespace

KERNEL write_pattern(unsigned* words, int count, unsigned seed) {
  for (int i = thread_index(); i < count; i += thread_count()) words[i] = shapes::pattern(i, seed);
}

/// Counts the words that are right, so that a kernel that never ran cannot pass.
KERNEL count_pattern(const unsigned* words, int* right, int count, unsigned seed) {
  __shared__ int sums[threads];
  int sum = 0;
  for (int i = thread_index(); i < count; i += thread_count()) sum += words[i] == shapes::pattern(i, seed) ? 1 : 0;
  sums[threadIdx.x] = sum;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(right, sums[0]);
}

/// c = a b, with c of `rows` by `columns` in row order. The strides let either factor be read transposed.
KERNEL multiply(const float* a, const float* b, float* c, int rows, int columns, int steps, int a_row, int a_step,
                int b_step, int b_column) {
  __shared__ Strip left;
  __shared__ Strip right;
  const int top = static_cast<int>(blockIdx.y) * tile;
  const int edge = static_cast<int>(blockIdx.x) * tile;
  const int x = static_cast<int>(threadIdx.x) % side;
  const int y = static_cast<int>(threadIdx.x) / side;
  float sums[share][share] = {};
  for (int start = 0; start < steps; start += depth) {
    load_strip(left, a, top, rows, start, steps, a_row, a_step);
    load_strip(right, b, edge, columns, start, steps, b_column, b_step);
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < depth; ++step) {
#pragma unroll
      for (int i = 0; i < share * share; ++i)
        sums[i / share][i % share] += left[step][y + i / share * side] * right[step][x + i % share * side];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < share * share; ++i) {
    const int row = top + y + i / share * side;
    const int column = edge + x + i % share * side;
    if (row < rows && column < columns) c[row * columns + column] = sums[i / share][i % share];
  }
}

/// One step of the `own` bodies from `first` on, under the pull of all `count`.
KERNEL attract(const Body* bodies, Body* moved, Body* velocities, Body* pulls, int count, int first, int own,
               float time) {
  __shared__ Body others[threads];
  const int index = thread_index();
  const Body self = bodies[first + (index < own ? index : 0)];
  Body pull{};
  for (int start = 0; start < count; start += threads) {
    const int next = start + static_cast<int>(threadIdx.x);
    others[threadIdx.x] = next < count ? bodies[next] : Body{};
    __syncthreads();
#pragma unroll 16
    for (int i = 0; i < threads; ++i) {
      const Body other = others[i];
      const float x = other.x - self.x;
      const float y = other.y - self.y;
      const float z = other.z - self.z;
      const float near = rsqrtf(shapes::softening + x * x + y * y + z * z);
      const float strength = other.mass * near * near * near;
      pull.x += x * strength;
      pull.y += y * strength;
      pull.z += z * strength;
    }
    __syncthreads();
  }
  if (index >= own) return;
  const Body old = velocities[index];
  const Body now{old.x + pull.x * time, old.y + pull.y * time, old.z + pull.z * time, 0};
  velocities[index] = now;
  pulls[index] = pull;
  moved[first + index] = {self.x + now.x * time, self.y + now.y * time, self.z + now.z * time, self.mass};
}

/// Each image becomes `pixels` values from 0 to 1, and then a 1 that carries the bias.
KERNEL widen(const unsigned char* images, float* inputs, int count, int pixels) {
  const int i = thread_index();
  if (i >= count * (pixels + 1)) return;
  const int image = i / (pixels + 1);
  const int pixel = i % (pixels + 1);
  inputs[i] = pixel == pixels ? 1.0F : images[image * pixels + pixel] / 255.0F;
}

/// With `gate` the same as `values` this is the rectifier, and with its output it is that one's gradient.
KERNEL rectify(float* values, const float* gate, int count) {
  const int i = thread_index();
  if (i < count && gate[i] <= 0) values[i] = 0;
}

/// Turns each row of scores into the gradient of the mean cross-entropy.
KERNEL score_errors(float* scores, const unsigned char* labels, int count, int classes) {
  const int index = thread_index();
  if (index >= count) return;
  float* row = scores + index * classes;
  float highest = row[0];
  for (int i = 1; i < classes; ++i) highest = row[i] > highest ? row[i] : highest;
  float sum = 0;
  for (int i = 0; i < classes; ++i) sum += __expf(row[i] - highest);
  for (int i = 0; i < classes; ++i)
    row[i] = (__expf(row[i] - highest) / sum - (i == labels[index] ? 1.0F : 0.0F)) / count;
}

KERNEL descend(float* weights, float* speeds, const float* gradients, int count, float rate, float momentum) {
  const int i = thread_index();
  if (i >= count) return;
  speeds[i] = momentum * speeds[i] + gradients[i];
  weights[i] -= rate * speeds[i];
}
