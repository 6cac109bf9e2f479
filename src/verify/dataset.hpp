#pragma once

#include "host/environment.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {

/// Grey images and their labels, a byte each. The training images are in a fixed random order.
struct Dataset {
  /// A training step takes this many images, or half as many in a framework.
  static constexpr int batch = 200;

  struct Part {
    std::string images;
    std::string labels;
    [[nodiscard]] int count() const { return static_cast<int>(labels.size()); }
  };

  int height = 0;
  int width = 0;
  int classes = 0;
  Part train;
  Part test;

  [[nodiscard]] int pixels() const { return height * width; }
};

/// Reads the four files of MNIST's format, gzipped or not. Throws an Error that names the file and its fault.
Dataset read_idx_directory(const Environment& environment, const std::string& typed);
/// Returns `count` training images of noisy, shifted strokes in ten classes.
Dataset generate_dataset(int count);

/// Writes the bare bytes for a child, and returns the arguments by which it finds them.
Strings store_dataset(const Dataset& data, const ScratchDirectory& directory);
Dataset load_dataset(const std::string& directory, int height, int width, int classes);

}  // namespace gpuready
