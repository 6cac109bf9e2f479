// What the toolkit's rung compiles and runs on the GPU that its argument names. It keeps to what CUDA 7.5 can build.
#include <stdio.h>
#include <stdlib.h>

const int count = 1000;

__global__ void square(int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = i * i;
}

static void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", cudaGetErrorName(status), cudaGetErrorString(status));
  exit(1);
}

int main(int, char** arguments) {
  printf("@gpuready begin run\n");
  fflush(stdout);
  static int values[count];
  int* on_gpu = 0;
  require(cudaSetDevice(atoi(arguments[1])));
  require(cudaMalloc(&on_gpu, sizeof values));
  square<<<(count + 127) / 128, 128>>>(on_gpu);
  require(cudaGetLastError());
  require(cudaMemcpy(values, on_gpu, sizeof values, cudaMemcpyDeviceToHost));
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += values[i] != i * i;
  printf("@gpuready %s %d of %d values are right\n", wrong == 0 ? "pass" : "wrong", count - wrong, count);
  return 0;
}
