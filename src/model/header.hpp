// The start of a file of weights. Nothing here reads a weight.
#pragma once

#include "base/bytes.hpp"
#include "json/json.hpp"
#include "knowledge/models.hpp"

namespace gpuready {

/// A row of a ModelTable is pointed to, so the table must outlive this.
struct Tensor {
  /// Throws Error if the shape does not suit the type, or is too large for any file.
  Tensor(std::string its_name, const TensorType& its_type, const std::vector<std::uint64_t>& shape);

  std::string name;
  const TensorType* type;
  std::size_t dimensions;
  /// The length of the dimension whose values are adjacent.
  std::uint64_t row;
  std::uint64_t elements = 1;
  std::uint64_t bytes = 0;
};

enum class WeightsFormat { gguf, safetensors };
SPELLINGS(WeightsFormat, "gguf", "safetensors");

struct WeightsHeader {
  WeightsFormat format;
  /// A GGUF file's keys and values. A long list is replaced by its length, and a long text is left out.
  Json metadata;
  std::vector<Tensor> tensors;
};

/// Tells the format by the content. Throws Error for another format, a damaged header or a file that is cut short.
WeightsHeader read_weights_header(const ModelTable& table, const ByteSource& file);

WeightsHeader read_gguf(const ModelTable& table, const ByteSource& file);
WeightsHeader read_safetensors(const ModelTable& table, const ByteSource& file);

/// Throws Error unless the file has these bytes, which follow `start`.
void require_weights(const ByteSource& file, std::uint64_t start, std::uint64_t offset, std::uint64_t bytes);

}  // namespace gpuready
