#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge/compatibility.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"

namespace gpuready {

/// Why the driver cannot drive one GPU.
enum class Obstacle { none, device_problem, passed_to_vm, nouveau, driver_too_old, dropped, wrong_flavour };

/// A machine's facts, with what several rules derive from them. Both must outlive it.
struct Situation {
  Situation(const Knowledge& tables, const Machine& facts);

  [[nodiscard]] Obstacle obstacle(const Gpu& gpu) const;
  [[nodiscard]] bool is_visible(const Gpu& gpu) const;
  /// Whether there is known to be an NVIDIA GPU.
  [[nodiscard]] bool has_gpu() const;
  /// The oldest architecture among `gpus`.
  [[nodiscard]] std::optional<ComputeCapability> oldest_gpu() const;
  /// The variable that leads the loader to a directory of libraries.
  [[nodiscard]] const char* library_path() const {
    return machine.python_is_for_windows() ? "PATH" : "LD_LIBRARY_PATH";
  }
  /// "GeForce RTX 4090 (Ada, sm_89)"
  [[nodiscard]] std::string describe(const Gpu& gpu) const;
  /// "driver 535.183.01 (up to CUDA 12.2)"
  [[nodiscard]] std::string describe_driver() const;

  const Knowledge& knowledge;
  const Machine& machine;
  DriverLevel driver;
  /// CUDA_VISIBLE_DEVICES leaves no GPU.
  bool all_hidden = false;
  /// The GPUs that a program gets. If it gets none, those that it would get once that is mended.
  std::vector<Gpu> gpus;
};

/// The GPUs that a value of CUDA_VISIBLE_DEVICES selects from `gpus`, which are in CUDA's order. Nothing if it names
/// devices that the facts cannot identify.
std::optional<std::vector<Gpu>> select_devices(const std::string& value, const std::vector<Gpu>& gpus);

}  // namespace gpuready
