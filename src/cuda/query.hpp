#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/process/process.hpp"

// A broken driver can hang or crash its caller, so gpuready asks it from a second copy of itself.
namespace gpuready {

enum class DriverApi { cuda, nvml };

/// The first argument of that second copy.
inline constexpr std::string_view driver_query_argument = "--internal-driver-query";
/// Starts each line of an answer. The stub NVML prints text of its own.
inline constexpr std::string_view answer_mark = "@gpuready ";

/// What the child said before it ended, however it ended.
struct DriverAnswer {
  using Facts = std::map<std::string, std::string>;

  ProcessResult process;
  Facts facts;
  std::vector<Facts> devices;

  static DriverAnswer parse(ProcessResult process);
};

/// In the parent.
DriverAnswer query_driver(DriverApi api, std::chrono::milliseconds limit);

/// In a child: prints one line of an answer, at once.
void tell(std::string_view key, std::string_view text);

/// In the child: loads the library named by `api`, "cuda" or "nvml", and prints its answers.
void answer_driver_query(std::string_view api);

}  // namespace gpuready
