#include "model/header.hpp"

#include "base/error.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t largest_weights = 1ULL << 48U;

}  // namespace

Tensor::Tensor(std::string its_name, const TensorType& its_type, const std::vector<std::uint64_t>& shape)
    : name(std::move(its_name)), type(&its_type), dimensions(shape.size()), row(shape.empty() ? 1 : shape.back()) {
  for (const std::uint64_t length : shape) {
    if (length > 0 && elements > largest_weights / length) throw Error(msg::bad_tensor(name));
    elements *= length;
  }
  const auto block = static_cast<std::uint64_t>(std::max(type->block, 1));
  if (elements % block != 0) throw Error(msg::bad_tensor(name));
  bytes = elements / block * static_cast<std::uint64_t>(type->bytes);
}

void require_weights(const ByteSource& file, std::uint64_t start, std::uint64_t offset, std::uint64_t bytes) {
  const std::uint64_t end = start + std::min(offset, largest_weights) + bytes;
  if (end > file.size()) throw Error(msg::weights_cut_short({.needed = end, .size = file.size()}));
}

WeightsHeader read_weights_header(const ModelTable& table, const ByteSource& file) {
  const std::string start = file.read_some(0, 32);
  if (start.starts_with("GGUF")) return read_gguf(table, file);
  if (start.size() > 8 && start[8] == '{') return read_safetensors(table, file);
  if (start.starts_with("version https://git-lfs")) throw Error(msg::lfs_pointer());
  if (start.starts_with("PK\3\4") || start.starts_with('\x80')) throw Error(msg::pickled_weights());
  throw Error(msg::not_weights());
}

}  // namespace gpuready
