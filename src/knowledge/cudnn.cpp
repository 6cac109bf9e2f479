#include "knowledge/cudnn.hpp"

#include "base/list.hpp"
#include "base/requirement.hpp"

namespace gpuready {

CudnnTable::CudnnTable(const Row& table) : needs_zlibwapi_(table.text("needs_zlibwapi")) {
  for (const auto& row : table.rows("series")) {
    series_.push_back(
        {row.text("versions"), {row.number("lowest")}, row.numbers("cuda"), row.optional_version("last")});
  }
  for (const auto& row : table.rows("part")) {
    parts_.push_back({row.text("name"), row.text("versions"), row.text_or("constant")});
  }
}

const CudnnSeries* CudnnTable::series_of(const Version& cudnn) const {
  return first_where(series_, [&](const CudnnSeries& series) { return satisfies(cudnn, series.versions); });
}

const CudnnSeries* CudnnTable::newest_series(int cuda_major, std::optional<ComputeCapability> gpu,
                                             std::optional<int> cudnn_major) const {
  const CudnnSeries* newest = nullptr;
  for (const auto& series : series_) {
    const auto start = Requirement{.specifiers = series.versions}.lowest();
    if (cudnn_major && (!start || start->major_part() != *cudnn_major)) continue;
    if (has(series.cuda_majors, cuda_major) && (!gpu || *gpu >= series.lowest)) newest = &series;
  }
  return newest;
}

std::vector<CudnnPartInfo> CudnnTable::parts_of(const Version& cudnn) const {
  auto parts = parts_;
  std::erase_if(parts, [&](const CudnnPartInfo& part) { return !satisfies(cudnn, part.versions); });
  return parts;
}

bool CudnnTable::needs_zlibwapi(const Version& cudnn) const { return satisfies(cudnn, needs_zlibwapi_); }

}  // namespace gpuready
