#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready {

/// Random access to a file or a part of one. Every read is checked, so a parser cannot be led outside it.
class ByteSource {
 public:
  /// No single read may be larger, whatever length a damaged header claims.
  static constexpr std::uint64_t largest_read = 64ULL << 20U;

  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Throws Error unless the range lies inside.
  void require(std::uint64_t offset, std::uint64_t count) const;
  /// Returns exactly `count` bytes, or throws Error.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Returns as many of `count` bytes as there are.
  [[nodiscard]] std::string read_some(std::uint64_t offset, std::uint64_t count) const;
  /// Returns the string that ends at the next NUL, or throws Error.
  [[nodiscard]] std::string read_string(std::uint64_t offset) const;
  /// Returns the offset of the first `needle` at or after `from`, in constant memory.
  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view needle, std::uint64_t from = 0) const;

 private:
  friend class BufferedSource;
  friend class Slice;
  /// Copies a range that has been checked already.
  virtual void fill(std::uint64_t offset, char* out, std::size_t count) const = 0;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }

 private:
  void fill(std::uint64_t offset, char* out, std::size_t count) const override { bytes_.copy(out, count, offset); }
  std::string bytes_;
};

/// Serves small reads from a few remembered blocks, since parsers make thousands and each would be a system call.
/// Not for sharing between threads.
class BufferedSource final : public ByteSource {
 public:
  explicit BufferedSource(std::unique_ptr<ByteSource> whole) : whole_(std::move(whole)) {}
  [[nodiscard]] std::uint64_t size() const override { return whole_->size(); }

 private:
  struct Block {
    std::uint64_t start = 0;
    std::string bytes;
  };
  void fill(std::uint64_t offset, char* out, std::size_t count) const override;

  std::unique_ptr<ByteSource> whole_;
  mutable std::array<Block, 8> blocks_;
  mutable std::size_t next_ = 0;
};

/// A window on another source, which must outlive it.
class Slice final : public ByteSource {
 public:
  Slice(const ByteSource& whole, std::uint64_t offset, std::uint64_t count);
  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  void fill(std::uint64_t offset, char* out, std::size_t count) const override {
    whole_.fill(start_ + offset, out, count);
  }
  const ByteSource& whole_;
  std::uint64_t start_;
  std::uint64_t size_;
};

/// Returns a little-endian number of `width` bytes, or throws Error if `bytes` is too short.
std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t width);
inline std::uint32_t u8(std::string_view bytes, std::size_t offset) { return little_endian(bytes, offset, 1); }
inline std::uint32_t u16(std::string_view bytes, std::size_t offset) { return little_endian(bytes, offset, 2); }
inline std::uint32_t u32(std::string_view bytes, std::size_t offset) { return little_endian(bytes, offset, 4); }
inline std::uint64_t u64(std::string_view bytes, std::size_t offset) { return little_endian(bytes, offset, 8); }

/// Returns the string that starts at `offset` of a string table, cut at 4,096 bytes.
std::string_view string_at(std::string_view table, std::uint64_t offset);

}  // namespace gpuready
