#include <cstdlib>

#include "cli/dispatch.hpp"
#include "host/system.hpp"

int main(int count, char** values) {
  const int status =
      gpuready::run_command_line(gpuready::Environment::of_process(), gpuready::program_arguments(count, values));
  // No destructors: a probe that overran may still be running, and a driver's exit handlers can hang.
  std::_Exit(status);
}
