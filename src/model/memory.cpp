#include "model/memory.hpp"

#include <cmath>

namespace gpuready {
namespace {

/// CUDA's context, and the code and workspaces of its libraries, on each GPU.
constexpr double pytorch_runtime = 600U << 20U;
constexpr double llama_cpp_runtime = 400U << 20U;
/// The tokens that each works on at once.
constexpr double pytorch_chunk = 8192;
constexpr double llama_cpp_chunk = 512;
constexpr double lora_rank = 16;

double bytes_at(const Model& model, const ModelTensor& tensor, const Precision& precision) {
  const auto stored = static_cast<double>(tensor.bytes);
  const auto elements = static_cast<double>(tensor.elements);
  if (tensor.type->integer) return stored;
  if (precision.gguf || model.format == WeightsFormat::gguf) {
    if (!tensor.is_matrix()) return elements * 4;
    const bool odd = tensor.row % 256 != 0;
    return elements * (odd ? precision.odd_centibits.value_or(precision.centibits) : precision.centibits) / 800;
  }
  if (!precision.is_quantised()) return tensor.type->floating ? elements * precision.bytes() : stored;
  return tensor.is_matrix() && tensor.layer ? elements * precision.bytes() : std::min(stored, elements * 2);
}

double padded_cells(double tokens) { return std::ceil(tokens / 256) * 256; }

/// Returns the bytes of one layer's cache, for all sequences.
double cache_bytes(const ModelShape& shape, const LayerCache& layer, const ModelUse& use) {
  const auto context = static_cast<double>(use.context);
  const auto window = static_cast<double>(layer.window);
  const auto batch = static_cast<double>(use.batch);
  if (use.backend == Backend::pytorch) {
    const double tokens = window > 0 ? std::min(context, window) : context;
    const double convolution = layer.convolution_width * layer.convolution_length;
    return batch * ((tokens * layer.per_token + layer.fixed) * use.cache->bytes() +
                    convolution * std::max(use.cache->bytes(), 2.0) + layer.state * 4);
  }
  // llama.cpp ignores a window that every layer has, as Mistral's and Phi's.
  const bool slides = window > 0 && any_of(shape.layers, [](const LayerCache& other) { return other.window == 0; });
  const double cells = padded_cells(slides ? std::min(context, window + llama_cpp_chunk) : context);
  const double convolution = layer.convolution_width * std::max(layer.convolution_length - 1, 0.0);
  return batch * (cells * layer.per_token * use.cache->bytes() + (convolution + layer.state) * 4);
}

/// One layer's intermediate values, and the logits.
double inference_activations(const ModelShape& shape, const ModelUse& use) {
  const double per_token = 4 * shape.hidden + 3 * shape.feed_forward;
  const auto context = static_cast<double>(use.context);
  const auto batch = static_cast<double>(use.batch);
  const auto gpus = static_cast<double>(use.gpus);
  if (use.backend == Backend::llama_cpp)
    return llama_cpp_chunk * (4 * std::max(shape.vocabulary + 2 * shape.hidden, per_token) +
                              4 * per_token * (gpus - 1) + 2 * padded_cells(context) * gpus);
  // Only a decoder's prompt can be taken in chunks.
  const double tokens =
      shape.kind == ModelShape::Kind::decoder ? std::min(context * batch, pytorch_chunk) : context * batch;
  return tokens * per_token * 2 * gpus + batch * shape.vocabulary * 4;
}

/// AdamW in mixed precision, with gradient checkpointing. Each GPU has its own batch and a share of all else.
void add_training(const ModelShape& shape, const Weights& weights, const ModelUse& use, MemoryNeeds& needs) {
  if (use.training == Training::full) {
    needs.gradients = weights.total;
    const bool has_master_copy = weights.total < 3 * weights.parameters;
    needs.optimiser = weights.parameters * (has_master_copy ? 12 : 8);
  } else {
    needs.gradients = weights.lora_parameters * 4;
    needs.optimiser = weights.lora_parameters * 12;
  }
  const double kept = 2 * shape.hidden * static_cast<double>(shape.layers.size());
  const double one_layer = 4 * (10 * shape.hidden + 4 * shape.feed_forward);
  // The logits, and their logarithms and gradients in 32 bits.
  const double logits = shape.kind == ModelShape::Kind::encoder ? 0 : 14 * shape.vocabulary;
  needs.activations = static_cast<double>(use.context * use.batch) * static_cast<double>(use.gpus) *
                      (kept + std::max(one_layer, logits));
}

}  // namespace

Weights::Weights(const Model& model, const Precision* precision)
    : layers(model.shape.layers.size()), experts(layers.size()) {
  using Role = ModelTensor::Role;
  const bool tied = !any_of(model.tensors, [](const ModelTensor& tensor) { return tensor.role == Role::output; });
  exact = precision == nullptr || (!precision->is_quantised() && model.format == WeightsFormat::safetensors);
  for (const auto& tensor : model.tensors) {
    const double bytes = precision == nullptr ? static_cast<double>(tensor.bytes) : bytes_at(model, tensor, *precision);
    total += bytes;
    parameters += static_cast<double>(tensor.elements);
    if (tensor.role == Role::lookup || (tensor.role == Role::embedding && !tied)) lookups += bytes;
    if (!tensor.layer || *tensor.layer >= layers.size()) continue;
    layers[*tensor.layer] += bytes;
    if (tensor.role == Role::expert) {
      experts[*tensor.layer] += bytes;
    } else if (tensor.dimensions == 2 && tensor.elements > 0) {
      // Packed weights may be one long column, so a square of the same size stands for the matrix.
      lora_parameters += lora_rank * 2.3 * std::sqrt(static_cast<double>(tensor.elements));
    }
  }
}

MemoryNeeds memory_needs(const Model& model, const Weights& weights, const ModelUse& use) {
  const ModelShape& shape = model.shape;
  const bool llama_cpp = use.backend == Backend::llama_cpp;
  MemoryNeeds needs{.weights = weights.total, .weights_are_exact = weights.exact};
  needs.runtime = static_cast<double>(use.gpus) * (llama_cpp ? llama_cpp_runtime : pytorch_runtime);
  if (llama_cpp) needs.in_ram = weights.lookups;
  if (shape.kind != ModelShape::Kind::unknown) needs.cache = 0;
  if (use.training) {
    add_training(shape, weights, use, needs);
    return needs;
  }
  if (!needs.cache) return needs;
  needs.activations = inference_activations(shape, use);
  for (std::size_t i = 0; i < shape.layers.size(); ++i) {
    const double cache = cache_bytes(shape, shape.layers[i], use);
    *needs.cache += cache;
    if (i < use.experts_in_ram) needs.in_ram += weights.experts[i];
    // vLLM brings a layer's weights to the GPU for each step, and has all of the cache there.
    if (i < use.layers_in_ram) needs.in_ram += weights.layers[i] + (llama_cpp ? cache : 0);
  }
  return needs;
}

std::uint64_t whole_bytes(double size) { return static_cast<std::uint64_t>(std::clamp(std::ceil(size), 0.0, 0x1p62)); }

}  // namespace gpuready
