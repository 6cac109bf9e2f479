// The memory that a model takes. Sizes are doubles: exact up to 8 PiB, and no header can make them overflow.
#pragma once

#include "model/model.hpp"

namespace gpuready {

/// vLLM and transformers lay a model out in one way, and llama.cpp and Ollama in another.
enum class Backend { pytorch, llama_cpp };
SPELLINGS(Backend, "pytorch", "llama.cpp");

enum class Training { full, lora };
SPELLINGS(Training, "full", "lora");

struct ModelUse {
  Backend backend = Backend::pytorch;
  /// Tokens in each of `batch` sequences.
  std::uint64_t context = 0;
  std::uint64_t batch = 1;
  /// Null for the weights as they are stored.
  const Precision* weights = nullptr;
  const Precision* cache = nullptr;
  std::optional<Training> training;
  std::size_t gpus = 1;
  /// So many of the first layers stay in RAM, whole or with their experts only.
  std::size_t layers_in_ram = 0;
  std::size_t experts_in_ram = 0;
};

/// A model's weights at one precision.
struct Weights {
  Weights(const Model& model, const Precision* precision);

  double total = 0;
  bool exact = true;
  /// Embeddings that are only looked up, which llama.cpp does on the CPU.
  double lookups = 0;
  /// By layer. The experts are a part of their layer.
  std::vector<double> layers;
  std::vector<double> experts;
  double parameters = 0;
  double lora_parameters = 0;
};

struct MemoryNeeds {
  double weights = 0;
  bool weights_are_exact = true;
  /// Nothing if the architecture is unknown.
  std::optional<double> cache;
  /// Of the weights and the cache, what is not on a GPU.
  double in_ram = 0;
  // The rest are estimates.
  double gradients = 0;
  double optimiser = 0;
  double activations = 0;
  double runtime = 0;

  /// Returns what the GPUs must hold together: at least this, if the cache is unknown.
  [[nodiscard]] double total() const {
    return weights + cache.value_or(0) - in_ram + gradients + optimiser + activations + runtime;
  }
};

/// `weights` must be those of `use`.
MemoryNeeds memory_needs(const Model& model, const Weights& weights, const ModelUse& use);

/// Returns a size as a whole number of bytes, and 4 EiB at most.
std::uint64_t whole_bytes(double size);

}  // namespace gpuready
