// A child for the tests of run_process(): it hangs, crashes, floods its output, shows its environment, or prints its
// arguments. In Windows it also stands in for a double click.
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "host/system.hpp"

#ifdef _WIN32
#include <windows.h>

namespace {

/// Starts a command line in a console of its own, as Explorer does.
bool stays_open(std::string command) {
  STARTUPINFOA startup{.cb = sizeof startup};
  PROCESS_INFORMATION child{};
  if (CreateProcessA(nullptr, command.data(), nullptr, nullptr, FALSE, CREATE_NO_WINDOW, nullptr, nullptr, &startup,
                     &child) == 0)
    std::abort();
  const bool waits = WaitForSingleObject(child.hProcess, 15000) == WAIT_TIMEOUT;
  TerminateProcess(child.hProcess, 0);
  return waits;
}

}  // namespace
#endif

int main(int count, char** values) {
  using namespace gpuready;
  const Strings arguments = program_arguments(count, values);
  write_to(Stream::output, join(arguments, "|"));
  if (arguments.at(0) == "hang") std::this_thread::sleep_for(std::chrono::minutes(10));
  while (arguments.at(0) == "flood") write_to(Stream::output, std::string(4096, 'x'));
  if (arguments.at(0) == "show") {
    const Environment own = Environment::of_process();
    write_to(Stream::error, own.get(arguments.at(1)).value_or("unset") + " in " + own.directory());
  }
#ifdef _WIN32
  if (arguments.at(0) == "double-click") return stays_open(arguments.at(1)) ? 0 : 1;
#endif
  if (arguments.at(0) != "crash") return 7;
#ifdef _WIN32
  TerminateProcess(GetCurrentProcess(), STATUS_ACCESS_VIOLATION);
#else
  std::raise(SIGKILL);
#endif
}
