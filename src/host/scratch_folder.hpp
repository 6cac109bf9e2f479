#pragma once

#include <string>
#include <string_view>

namespace gpuready {

/// A new private folder, removed with all that it holds. In Windows its path is ASCII, which nvcc needs.
class ScratchFolder {
 public:
  /// Throws Error with the reason.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace gpuready
