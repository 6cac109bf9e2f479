// launcher NAME=value... -- COMMAND runs a command with those variables, as env does. Wine has no env, and overrides
// PATH, TEMP and USERPROFILE with its own.
#include <algorithm>

#include "host/process/process.hpp"
#include "host/system.hpp"

int main(int count, char** values) {
  using namespace gpuready;
  const Strings arguments = program_arguments(count, values);
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const Environment environment = Environment::of_process().with({arguments.begin(), dashes});
  const ProcessResult result =
      run_process(environment, {dashes + 1, arguments.end()}, {.time_limit = std::chrono::minutes(2)});
  pass_through(Stream::output, result.output);
  pass_through(Stream::error, result.errors + result.reason.english());
  return result.end == ProcessResult::End::exited ? result.status : 99;
}
