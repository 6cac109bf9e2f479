#include "host/system.hpp"

#include <array>
#include <ctime>

namespace gpuready {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&now))};
}

}  // namespace gpuready
