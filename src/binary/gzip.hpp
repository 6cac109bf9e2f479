#pragma once

#include <memory>
#include <string>

#include "base/bytes.hpp"

struct z_stream_s;

namespace gpuready {

/// A file's bytes piece by piece, unpacked if it is gzipped. The source must outlive it.
class Unpacker {
 public:
  explicit Unpacker(const ByteSource& source);

  [[nodiscard]] bool is_packed() const { return stream_ != nullptr; }
  /// Returns the next piece; empty at the end. Throws Error if the file is damaged.
  std::string next();

 private:
  const ByteSource& source_;
  std::uint64_t at_ = 0;
  std::string packed_;
  std::shared_ptr<z_stream_s> stream_;
  bool ended_ = false;
};

}  // namespace gpuready
