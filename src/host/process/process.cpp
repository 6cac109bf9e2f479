#include "host/process/process.hpp"

#include <csignal>

#include "base/error.hpp"
#include "host/process/interrupts.hpp"
#include "host/process/task.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

constexpr std::array interrupt_signals{SIGINT, SIGTERM};
volatile std::sig_atomic_t interrupt_seen = 0;

}  // namespace

CatchInterrupts::CatchInterrupts() {
  for (std::size_t i = 0; i < earlier_.size(); ++i) {
    earlier_.at(i) = std::signal(interrupt_signals.at(i), [](int) { interrupt_seen = 1; });
    // A signal that the caller has had ignored stays so.
    if (earlier_.at(i) == SIG_IGN) std::signal(interrupt_signals.at(i), SIG_IGN);
  }
}

CatchInterrupts::~CatchInterrupts() {
  for (std::size_t i = 0; i < earlier_.size(); ++i) std::signal(interrupt_signals.at(i), earlier_.at(i));
  interrupt_seen = 0;
}

bool CatchInterrupts::caught() { return interrupt_seen != 0; }

std::optional<int> ProcessResult::shell_status(const std::string& program) const {
  if (not_found) return std::nullopt;
  if (end == End::not_started) throw Error(msg::cannot_run({.program = program, .reason = reason}));
  return signal != 0 ? 128 + signal : status;
}

ProcessResult run_process(const Environment& environment, const Strings& command, const ProcessOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto out_of_time = [&] {
    return options.time_limit &&
           (std::chrono::steady_clock::now() - start >= *options.time_limit || CatchInterrupts::caught());
  };
  if (options.io == ChildIo::stream) {
    // Python holds back what it prints to a pipe.
    const std::string unbuffered = "PYTHONUNBUFFERED=" + environment.get("PYTHONUNBUFFERED").value_or("1");
    return native::launch(environment.with({unbuffered}), command, options, out_of_time);
  }
  std::string output;
  std::string errors;
  ProcessOptions collecting = options;
  collecting.on_output = [&](Stream stream, std::string_view bytes) {
    std::string& kept = stream == Stream::output ? output : errors;
    if (kept.size() < ProcessResult::output_limit) kept += bytes;
    if (options.on_output) options.on_output(stream, bytes);
  };
  ProcessResult result = native::launch(environment, command, collecting, out_of_time);
  result.output = std::move(output);
  result.errors = std::move(errors);
  return result;
}

Error task_timeout() { return Error(msg::task_timeout()); }

}  // namespace gpuready
