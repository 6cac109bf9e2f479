#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/device_code.hpp"
#include "knowledge/tables.hpp"

namespace gpuready {

struct CudnnSeries {
  std::string versions;
  ComputeCapability lowest;
  std::vector<int> cuda_majors;
  std::optional<Version> last;
};

struct CudnnPartInfo {
  std::string name;
  std::string versions;
  std::string constant;
};

/// data/cudnn.toml.
class CudnnTable {
 public:
  explicit CudnnTable(const Row& table);

  [[nodiscard]] const CudnnSeries* series_of(const Version& cudnn) const;
  /// The newest series for a CUDA version and a GPU, and for a cuDNN major version if one is given.
  [[nodiscard]] const CudnnSeries* newest_series(int cuda_major, std::optional<ComputeCapability> gpu,
                                                 std::optional<int> cudnn_major) const;
  [[nodiscard]] std::vector<CudnnPartInfo> parts_of(const Version& cudnn) const;
  [[nodiscard]] bool needs_zlibwapi(const Version& cudnn) const;

 private:
  std::string needs_zlibwapi_;
  std::vector<CudnnSeries> series_;
  std::vector<CudnnPartInfo> parts_;
};

}  // namespace gpuready
