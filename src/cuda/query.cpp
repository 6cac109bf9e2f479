#include "cuda/query.hpp"

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "json/stored.hpp"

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

DriverAnswer query_driver(const Environment& environment, DriverApi api, std::chrono::milliseconds limit) {
  const Strings command{own_program(), std::string(driver_query_argument), api == DriverApi::cuda ? "cuda" : "nvml"};
  return DriverAnswer::parse(run_process(environment, command, {.time_limit = limit}));
}

void print_answer(std::string_view key, std::string_view text) {
  write_to(Stream::output, strf("\n{}{} {}\n", answer_mark, key, printable(text)));
}

void print_answer_message(std::string_view key, const Message& message) {
  // Not through printable(), whose escapes are not JSON's.
  write_to(Stream::output, strf("\n{}{} {}", answer_mark, key, to_json(message).line()));
}

Message parse_answer_message(const std::string& value) try {
  return from_json<Message>(Json::parse(value), "answer");
} catch (const Error&) {
  return verbatim(value);
}

}  // namespace gpuready
