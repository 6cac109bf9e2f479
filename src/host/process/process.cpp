#include "host/process/process.hpp"

#include <csignal>

#include "host/system.hpp"

namespace gpuready {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) {
    // A signal that the caller has had ignored stays so.
    if (std::signal(number, [](int) { interrupt_seen = 1; }) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

bool interrupt_was_caught() { return interrupt_seen != 0; }

Strings environment_with(const Strings& variables) {
  const auto name = [](const std::string& entry) {
    return on_windows ? lower(before(entry, "=")) : std::string(before(entry, "="));
  };
  Strings entries = environment_entries();
  for (const auto& variable : variables) {
    std::erase_if(entries, [&](const std::string& entry) { return name(entry) == name(variable); });
    entries.push_back(variable);
  }
  return entries;
}

}  // namespace gpuready
