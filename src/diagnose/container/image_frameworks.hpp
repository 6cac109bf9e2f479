#pragma once

#include <vector>

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"
#include "machine/container/workload.hpp"

// The frameworks in an image, judged by doctor's rules as if they were installed on the host.
namespace gpuready {

struct ImageFrameworks {
  /// "PyTorch 2.6.0"
  Strings titles;
  /// The CUDA version of each GPU build that was judged.
  std::vector<Version> cudas;
  Findings findings;
  /// What could not be judged.
  std::vector<Unknown> unknowns;
};

ImageFrameworks judge_image_frameworks(const Situation& host, const Service& service, const ImageInfo& image);
/// An error if the build is sure to install from a file that could not be read.
Findings unread_requirements(const Service& service);

}  // namespace gpuready
