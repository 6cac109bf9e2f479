#include "cuda/query.hpp"

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "host/system.hpp"

namespace gpuready {

DriverAnswer DriverAnswer::parse(ProcessResult process) {
  DriverAnswer answer{std::move(process)};
  for (const auto& line : lines(answer.process.output)) {
    const auto fact = after(line, answer_mark);
    const std::string key(before(fact, " "));
    if (key.empty()) continue;
    if (key == "device") answer.devices.emplace_back();
    (answer.devices.empty() ? answer.facts : answer.devices.back())[key] = after(fact, " ");
  }
  return answer;
}

DriverAnswer query_driver(DriverApi api, std::chrono::milliseconds limit) {
  const Strings command{own_program(), std::string(driver_query_argument), api == DriverApi::cuda ? "cuda" : "nvml"};
  return DriverAnswer::parse(run_process(command, limit));
}

void tell(std::string_view key, std::string_view text) {
  write_to(Stream::output, strf("\n{}{} {}\n", answer_mark, key, printable(text)));
}

}  // namespace gpuready
