// GGUF, versions 2 and 3: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
#include <array>
#include <bit>

#include "base/error.hpp"
#include "model/header.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

/// Reads forward in large blocks, since a vocabulary is half a million short strings.
class GgufCursor {
 public:
  static constexpr std::uint64_t largest_header = 256U << 20U;
  static constexpr std::uint64_t longest_text = 1024;

  explicit GgufCursor(const ByteSource& file) : file_(file) {}

  [[nodiscard]] std::uint64_t position() const { return position_; }

  void skip(std::uint64_t count) {
    if (count > file_.size() - position_) throw Error(msg::header_past_end());
    if (count > largest_header - position_) throw Error(msg::header_too_large(format_size(largest_header)));
    position_ += count;
  }

  std::uint64_t number(std::size_t width) { return little_endian(take(width), 0, width); }

  /// Returns nothing for a long text, such as a chat template.
  std::string text() {
    const std::uint64_t length = number(8);
    if (length <= longest_text) return std::string(take(length));
    skip(length);
    return "";
  }

  /// Reads how many things follow.
  std::uint64_t count(std::size_t width, std::uint64_t most) {
    const std::uint64_t found = number(width);
    if (found > most) throw Error(msg::absurd_count({.count = found, .offset = position_ - width}));
    return found;
  }

 private:
  std::string_view take(std::uint64_t count) {
    const std::uint64_t start = position_;
    skip(count);
    if (position_ > block_start_ + block_.size()) {
      block_start_ = start;
      block_ = file_.read_some(start, 32U << 10U);
    }
    return std::string_view(block_).substr(start - block_start_, count);
  }

  const ByteSource& file_;
  std::uint64_t position_ = 0;
  std::uint64_t block_start_ = 0;
  std::string block_;
};

enum class GgufType { u8, i8, u16, i16, u32, i32, f32, boolean, text, list, u64, i64, f64 };

GgufType read_gguf_type(GgufCursor& cursor) {
  const std::uint64_t type = cursor.number(4);
  if (type > static_cast<int>(GgufType::f64))
    throw Error(msg::unknown_value_type({.offset = cursor.position() - 4, .type = type}));
  return static_cast<GgufType>(type);
}

std::size_t gguf_width(GgufType type) {
  constexpr std::array<std::size_t, 13> widths{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  return widths.at(static_cast<std::size_t>(type));
}

/// A negative number becomes a huge one, which no setting accepts either.
Json read_gguf_scalar(GgufCursor& cursor, GgufType type) {
  if (type == GgufType::text) return cursor.text();
  const std::uint64_t bits = cursor.number(gguf_width(type));
  if (type == GgufType::f32) return static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return type == GgufType::f64 ? Json(std::bit_cast<double>(bits)) : Json(bits);
}

/// `room` is how many more items of lists may be kept.
Json read_gguf_list(GgufCursor& cursor, std::uint64_t& room) {
  const GgufType type = read_gguf_type(cursor);
  if (type == GgufType::list) throw Error(msg::unknown_value_type({.offset = cursor.position() - 4, .type = 9}));
  const std::uint64_t count = cursor.count(8, GgufCursor::largest_header);
  if (type == GgufType::text) {
    for (std::uint64_t i = 0; i < count; ++i) cursor.skip(cursor.number(8));
    return count;
  }
  if (count > std::min<std::uint64_t>(room, 4096)) {
    cursor.skip(count * gguf_width(type));
    return count;
  }
  room -= count;
  std::vector<Json> items;
  for (std::uint64_t i = 0; i < count; ++i) items.push_back(read_gguf_scalar(cursor, type));
  return Json::array(std::move(items));
}

Tensor read_gguf_tensor(const ModelTable& table, GgufCursor& cursor) {
  std::string name = cursor.text();
  std::vector<std::uint64_t> shape(cursor.count(4, 8));
  for (std::uint64_t& length : shape) length = cursor.number(8);
  const auto id = static_cast<std::int64_t>(cursor.number(4));
  const auto* type = first_where(table.tensor_types, [&](const TensorType& one) { return one.ggml == id; });
  if (type == nullptr) throw Error(msg::unknown_tensor_type({.tensor = name, .type = id}));
  return {std::move(name), *type, reversed(shape)};
}

}  // namespace

WeightsHeader read_gguf(const ModelTable& table, const ByteSource& file) {
  GgufCursor cursor(file);
  cursor.skip(4);
  if (const std::uint64_t version = cursor.number(4); version != 2 && version != 3)
    throw Error(version == 3U << 24U ? msg::gguf_big_endian() : msg::gguf_version(version));
  const std::uint64_t tensors = cursor.count(8, 200'000);
  Json::Fields fields(cursor.count(8, 65'536));
  std::uint64_t room = 200'000;
  for (auto& field : fields) {
    field.first = cursor.text();
    const GgufType type = read_gguf_type(cursor);
    field.second = type == GgufType::list ? read_gguf_list(cursor, room) : read_gguf_scalar(cursor, type);
  }
  WeightsHeader header{WeightsFormat::gguf, Json::keyed(std::move(fields))};
  std::vector<std::uint64_t> offsets;
  for (std::uint64_t i = 0; i < tensors; ++i) {
    header.tensors.push_back(read_gguf_tensor(table, cursor));
    offsets.push_back(cursor.number(8));
  }
  const std::uint64_t alignment = header.metadata["general.alignment"].unsigned_integer().value_or(32);
  if (!std::has_single_bit(alignment) || alignment > GgufCursor::largest_header)
    throw Error(msg::bad_setting("general.alignment"));
  const std::uint64_t start = (cursor.position() + alignment - 1) / alignment * alignment;
  std::uint64_t total = 0;
  for (std::size_t i = offsets.size(); i-- > 0;) {
    require_weights(file, start, offsets[i], header.tensors[i].bytes);
    total += header.tensors[i].bytes;
    if (total > file.size()) throw Error(msg::tensors_overlap());
  }
  return header;
}

}  // namespace gpuready
