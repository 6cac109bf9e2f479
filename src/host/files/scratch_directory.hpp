#pragma once

#include "host/environment.hpp"

namespace gpuready {

/// A new private directory, removed with all that it holds. In Windows its path is ASCII, which nvcc needs.
class ScratchDirectory {
 public:
  /// Throws Error with the reason.
  explicit ScratchDirectory(const Environment& environment);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Writes a file in the directory, and returns its path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace gpuready
