#pragma once

#include <string>

namespace gpuready {

/// A line of a file that the user wrote.
struct Place {
  std::string file;
  /// From 1, or 0 for the whole file.
  int line = 0;

  /// "compose.yaml, line 7"
  [[nodiscard]] std::string str() const { return line == 0 ? file : file + ", line " + std::to_string(line); }
};

struct ConfigFault {
  Place place;
  std::string message;

  [[nodiscard]] std::string str() const { return place.str() + ": " + message; }
};

}  // namespace gpuready
