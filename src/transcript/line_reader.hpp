#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpuready {

/// Cuts a stream of bytes into lines. It holds one piece at a time, so a line may have any length.
///
/// wsl.exe and PowerShell's `>>` put UTF-16 lines among others, and no decoder reads such a mixture. So a line that
/// follows a byte order mark, or that ends in UTF-16LE's line end, is decoded by itself. Any other comes out as it is.
class LineReader {
 public:
  static constexpr std::size_t longest_piece = 8192;

  /// `take` gets each line without its end, in pieces if it is long. The flag is true for a line's last piece.
  explicit LineReader(std::function<void(std::string_view, bool)> take) : take_(std::move(take)) {}

  void feed(std::string_view bytes);
  void finish();

 private:
  /// Passes on one piece from the start of `rest`, and returns its length.
  std::size_t take_one(std::string_view rest);
  /// Returns the length of the UTF-16 piece that starts `rest`, or 0.
  [[nodiscard]] std::size_t utf16_length(std::string_view rest) const;
  void drain(std::size_t keep);

  std::function<void(std::string_view, bool)> take_;
  std::string pending_;
  bool marked_ = false;
  bool big_endian_ = false;
};

}  // namespace gpuready
