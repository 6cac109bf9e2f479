#pragma once

#include <chrono>
#include <map>

#include "host/process/process.hpp"

// A broken driver can hang or crash its caller, so gpuready asks it from a second copy of itself.
namespace gpuready {

enum class DriverApi { cuda, nvml };

/// The first argument of the child that asks the driver.
inline constexpr std::string_view driver_query_argument = "--internal-driver-query";
/// Starts each line of an answer. The stub NVML prints text of its own.
inline constexpr std::string_view answer_mark = "@gpuready ";

/// What the child printed before it ended, however it ended.
struct DriverAnswer {
  using Facts = std::map<std::string, std::string>;

  ProcessResult process;
  Facts facts;
  std::vector<Facts> devices;

  static DriverAnswer parse(ProcessResult process);
};

/// Starts the child that asks the driver, and returns its answers. The driver sees the variables of `environment`.
DriverAnswer query_driver(const Environment& environment, DriverApi api, std::chrono::milliseconds limit);

/// In a child: prints one line of an answer, at once.
void print_answer(std::string_view key, std::string_view text);
/// Like print_answer(), for a message. The parent reads the value with parse_answer_message().
void print_answer_message(std::string_view key, const Message& message);
/// Returns the message in a value of an answer. Any other value is returned as verbatim text.
Message parse_answer_message(const std::string& value);

/// In the child: loads the library named by `api`, "cuda" or "nvml", and prints its answers. "not_loaded" is a message.
void answer_driver_query(const Environment& environment, std::string_view api);

}  // namespace gpuready
