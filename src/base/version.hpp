#pragma once

#include <array>
#include <compare>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready {

/// Dotted numbers. Missing parts compare as zero, and the spelling is kept: driver 535.54.03 is not shown as 535.54.3.
class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> parts);

  /// Parses the whole of `text`.
  static std::optional<Version> parse(std::string_view text);
  /// Parses the version that starts `text`, as in "2.6.0+cu124".
  static std::optional<Version> parse_prefix(std::string_view text);

  [[nodiscard]] int part(std::size_t index) const { return index < size_ ? parts_[index] : 0; }
  // Old C libraries define major() and minor() as macros.
  [[nodiscard]] int major_part() const { return part(0); }
  [[nodiscard]] int minor_part() const { return part(1); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::string& str() const { return text_; }

  /// Returns at most the first `count` parts.
  [[nodiscard]] Version first(std::size_t count) const;
  /// Compares only the parts that this version spells out, so "525" reaches "525.60.13".
  [[nodiscard]] bool reaches(const Version& floor) const { return std::is_gteq(compare(floor, size_)); }
  /// Compares only the first `count` parts.
  [[nodiscard]] std::strong_ordering compare(const Version& other, std::size_t count) const;

  std::strong_ordering operator<=>(const Version& other) const { return compare(other, parts_.size()); }
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  /// The parts past `size_` are zero.
  std::array<int, 8> parts_{};
  std::size_t size_ = 0;
  std::string text_;
};

}  // namespace gpuready
