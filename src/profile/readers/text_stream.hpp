#pragma once

#include "base/encoding.hpp"
#include "binary/gzip.hpp"

namespace gpuready {

struct Line {
  /// Without the line end, colour codes, or what a carriage return has written over.
  std::string text;
  /// From 1.
  std::uint64_t number = 0;
  /// Whether the file ends inside this line, so that it may be cut short.
  bool unended = false;
};

/// A file's text as UTF-8, piece by piece. The file may be gzipped. The source must outlive the stream.
class TextStream {
 public:
  /// No line may be longer, nor a value in JSON.
  static constexpr std::size_t longest_line = 16U << 20U;

  explicit TextStream(const ByteSource& source) : bytes_(source) {}

  /// Returns some whole characters, or empty at the end.
  std::string next();
  /// Returns the next line, or nothing at the end. Throws Error past `longest_line`.
  std::optional<Line> line();

 private:
  Unpacker bytes_;
  TextDecoder decoder_;
  std::string text_;
  std::size_t at_ = 0;
  std::uint64_t number_ = 0;
  bool ends_with_return_ = false;
};

}  // namespace gpuready
