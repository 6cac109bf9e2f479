#include "base/bytes.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/list.hpp"
#include "msg/base.hpp"

namespace gpuready {

void ByteSource::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset <= size() && count <= size() - offset) return;
  throw Error(msg::read_past_end({.end = size(), .offset = offset, .size = count}));
}

std::string ByteSource::read(std::uint64_t offset, std::uint64_t count) const {
  require(offset, count);
  if (count > largest_read) throw Error(msg::table_too_large(count));
  std::string bytes(count, '\0');
  fill(offset, bytes.data(), bytes.size());
  return bytes;
}

std::string ByteSource::read_some(std::uint64_t offset, std::uint64_t count) const {
  return offset >= size() ? "" : read(offset, std::min(count, size() - offset));
}

std::string ByteSource::read_string(std::uint64_t offset) const {
  constexpr std::uint64_t longest = 1U << 20U;
  for (std::uint64_t count = 256; count <= longest; count *= 16) {
    std::string bytes = read_some(offset, count);
    if (const auto end = bytes.find('\0'); end != std::string::npos) return bytes.erase(end);
    if (bytes.size() < count) break;
  }
  throw Error(msg::name_without_end(offset));
}

std::optional<std::uint64_t> ByteSource::find(std::string_view needle, std::uint64_t from) const {
  constexpr std::uint64_t largest_step = 128U << 10U;
  if (read_some(from, needle.size()) == needle) return from;
  const std::boyer_moore_horspool_searcher searcher(needle.begin(), needle.end());
  // Small steps first: a caller that finds many matches close together must not pay a large read for each.
  for (std::uint64_t step = 256; from < size(); from += step, step = std::min(step * 8, largest_step)) {
    const std::string block = read_some(from, step + needle.size());
    const auto found = std::search(block.begin(), block.end(), searcher);
    if (found != block.end()) return from + (found - block.begin());
  }
  return std::nullopt;
}

void BufferedSource::fill(std::uint64_t offset, char* out, std::size_t count) const {
  constexpr std::uint64_t block_size = 512;
  if (count > block_size) return whole_->fill(offset, out, count);
  const auto holds = [&](const Block& block) {
    return offset >= block.start && offset + count <= block.start + block.bytes.size();
  };
  const Block* found = first_where(blocks_, holds);
  if (found == nullptr) {
    Block& block = blocks_.at(next_++ % blocks_.size());
    block = {offset, whole_->read_some(offset, block_size)};
    found = &block;
  }
  found->bytes.copy(out, count, offset - found->start);
}

Slice::Slice(const ByteSource& whole, std::uint64_t offset, std::uint64_t count)
    : whole_(whole), start_(offset), size_(count) {
  whole.require(offset, count);
}

std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t width) {
  if (offset > bytes.size() || width > bytes.size() - offset) throw Error(msg::header_cut_short());
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;) value = value << 8U | static_cast<unsigned char>(bytes[offset + i]);
  return value;
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  if (offset >= table.size()) throw Error(msg::name_outside_table());
  table = table.substr(offset, 4096);
  return table.substr(0, table.find('\0'));
}

}  // namespace gpuready
