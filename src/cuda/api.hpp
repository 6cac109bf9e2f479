#pragma once

#include <array>
#include <cstddef>

// The calls that gpuready makes into libcuda and NVML, declared here so that it builds without CUDA.
// tests/full/test_toolkits.py holds them to the real headers.
namespace gpuready::api {

using Handle = void*;

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

struct NvmlMemory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct NvmlPciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_and_vendor;
  unsigned subsystem;
  std::array<char, 32> bus_id;
};

inline constexpr int attribute_capability_major = 75;
inline constexpr int attribute_capability_minor = 76;
inline constexpr int nvml_insufficient_size = 7;
inline constexpr int nvml_gpu_is_lost = 15;
inline constexpr int nvml_model_wddm = 0;
inline constexpr int nvml_mode_prohibited = 2;
inline constexpr int nvml_mode_exclusive_process = 3;

// Each is named after its function.
using cuInit = int(unsigned);
using cuGetErrorName = int(int, const char**);
using cuDriverGetVersion = int(int*);
using cuDeviceGetCount = int(int*);
using cuDeviceGet = int(int*, int);
using cuDeviceGetName = int(char*, int, int);
using cuDeviceGetAttribute = int(int*, int, int);
using cuDeviceGetPCIBusId = int(char*, int, int);
using cuDeviceGetUuid = int(Uuid*, int);
using cuDeviceTotalMem_v2 = int(std::size_t*, int);

using nvmlInit_v2 = int();
using nvmlErrorString = const char*(int);
using nvmlSystemGetDriverVersion = int(char*, unsigned);
using nvmlDeviceGetCount_v2 = int(unsigned*);
using nvmlDeviceGetHandleByIndex_v2 = int(unsigned, Handle*);
using nvmlDeviceGetName = int(Handle, char*, unsigned);
using nvmlDeviceGetUUID = int(Handle, char*, unsigned);
using nvmlDeviceGetPciInfo_v3 = int(Handle, NvmlPciInfo*);
using nvmlDeviceGetCudaComputeCapability = int(Handle, int*, int*);
using nvmlDeviceGetMemoryInfo = int(Handle, NvmlMemory*);
using nvmlDeviceGetComputeMode = int(Handle, int*);
using nvmlDeviceGetComputeRunningProcesses = int(Handle, unsigned*, void*);
using nvmlDeviceGetDriverModel = int(Handle, int*, int*);
using nvmlDeviceGetMigMode = int(Handle, unsigned*, unsigned*);
using nvmlDeviceGetMaxMigDeviceCount = int(Handle, unsigned*);
using nvmlDeviceGetMigDeviceHandleByIndex = int(Handle, unsigned, Handle*);

}  // namespace gpuready::api
