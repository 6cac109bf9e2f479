#pragma once

#include "base/requirement.hpp"
#include "knowledge/tables.hpp"

namespace gpuready {

struct CudnnSeries {
  FIELDS;
  std::string FIELD(versions, Row::Required{});
  ComputeCapability FIELD(lowest, Row::Required{});
  std::vector<int> FIELD(cuda_majors, Row::Key{"cuda"});
  std::optional<Version> FIELD(last);
};

struct CudnnPartInfo {
  FIELDS;
  std::string FIELD(name, Row::Required{});
  std::string FIELD(versions, Row::Required{});
  std::string FIELD(constant);
};

/// data/cudnn.toml.
struct CudnnTable {
  FIELDS;
  [[nodiscard]] const CudnnSeries* series_of(const Version& cudnn) const {
    return first_where(series, [&](const CudnnSeries& one) { return satisfies(cudnn, one.versions); });
  }
  /// Returns the newest series for a CUDA version and a GPU, and for a cuDNN major version if one is given.
  [[nodiscard]] const CudnnSeries* newest_series(int cuda_major, std::optional<ComputeCapability> gpu,
                                                 std::optional<int> cudnn_major) const {
    const CudnnSeries* newest = nullptr;
    for (const auto& one : series) {
      const auto start = Requirement{.specifiers = one.versions}.lowest();
      if (cudnn_major && (!start || start->major_part() != *cudnn_major)) continue;
      if (has(one.cuda_majors, cuda_major) && (!gpu || *gpu >= one.lowest)) newest = &one;
    }
    return newest;
  }
  [[nodiscard]] std::vector<CudnnPartInfo> parts_of(const Version& cudnn) const {
    auto own = parts;
    std::erase_if(own, [&](const CudnnPartInfo& part) { return !satisfies(cudnn, part.versions); });
    return own;
  }

  std::string FIELD(needs_zlibwapi, Row::Required{});
  std::vector<CudnnSeries> FIELD(series, Row::Required{});
  std::vector<CudnnPartInfo> FIELD(parts, Row::Required{}, Row::Key{"part"});
};

}  // namespace gpuready
