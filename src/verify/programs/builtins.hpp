#pragma once

// The few words of CUDA that kernels.cu uses, for a clang that has no CUDA headers.
#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads, blocks) __attribute__((launch_bounds(threads, blocks)))

__device__ inline float rsqrtf(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }
__device__ inline float __expf(float x) { return __nvvm_ex2_approx_f(x * 1.442695041F); }
__device__ inline int atomicAdd(int* sum, int more) { return __nvvm_atom_add_gen_i(sum, more); }
