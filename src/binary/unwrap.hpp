#pragma once

#include <functional>

#include "host/files/disk.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {

enum class Packing { none, gzip, xz, zip, tar, bzip2, zstd, lz4, lzma, compress, seven_zip, rar };

/// Returns how a file is compressed or archived, going by its first 512 bytes.
Packing packing_of(std::string_view start);

/// Takes a file piece by piece, and passes on its content: unpacked if it is gzip, xz, or a zip or tar archive of one
/// file, and otherwise as it is. Packed data passes through a temporary file.
class Unwrapper {
 public:
  /// Returns false if it wants no more.
  using Take = std::function<bool(std::string_view)>;

  Unwrapper(Environment environment, Take take, int depth = 0)
      : environment_(std::move(environment)), take_(std::move(take)), depth_(depth) {}

  /// Returns false if the rest of the file is not needed.
  bool feed(std::string_view bytes);
  /// Throws Error, without the file's name, if it is damaged or is packed in a way that cannot be read.
  void finish();

 private:
  bool begin();
  bool pass_on(std::string_view bytes);

  Environment environment_;
  Take take_;
  int depth_;
  std::string start_;
  std::optional<Packing> packing_;
  std::optional<ScratchDirectory> scratch_;
  std::optional<disk::Output> packed_;
  std::uint64_t packed_size_ = 0;
};

}  // namespace gpuready
