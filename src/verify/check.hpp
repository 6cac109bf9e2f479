#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cuda/query.hpp"

// A piece of work runs in a child, which tells of it in lines that start with "@gpuready ":
//   begin NAME            a check starts
//   gpu N                 what follows is asked of this GPU, so that a hang or a crash has a culprit
//   figure NAME NUMBER    a measurement
//   pass, skip, wrong or error, and then a text, ends the check. `code N` before it gives CUDA's status.
namespace gpuready {

struct Check {
  enum class Status { passed, failed, skipped };
  enum class Fault { none, wrong_value, error, hang, crash, not_started };

  /// "driver", "toolkit", "libraries", a framework's id, "nbody" or "train"
  std::string rung;
  std::string name;
  /// CUDA's number for it. Empty for the CPU, and for a check of no one GPU.
  std::optional<int> gpu;
  bool on_cpu = false;
  Status status = Status::skipped;
  /// What was measured, or why it failed or was skipped.
  std::string detail;
  std::map<std::string, double> figures;
  /// Set where it ran inside this image.
  std::string image;

  Fault fault = Fault::none;
  int cuda_error = 0;
  /// All that a failed child printed.
  std::string output;

  [[nodiscard]] bool failed() const { return status == Status::failed; }
};

using Checks = std::vector<Check>;

/// What a child has told, each check a copy of `model`. A check that it did not end has failed, and so has a child
/// that told nothing.
Checks read_checks(const ProcessResult& child, const Check& model);

/// In the child.
void tell_figure(std::string_view name, double value);

}  // namespace gpuready
