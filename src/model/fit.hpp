// Whether a model fits, and what would make it.
#pragma once

#include "model/memory.hpp"

namespace gpuready {

struct GpuRoom {
  /// Where the size is from.
  enum class Source { unknown, driver, table, user };
  friend SPELLINGS(Source, "unknown", "driver", "table", "option");

  std::string name;
  std::optional<ComputeCapability> capability;
  Source source = Source::unknown;
  std::uint64_t memory = 0;
  /// What the driver says is free now.
  std::optional<std::uint64_t> free;

  /// The driver keeps about 2 % for itself.
  [[nodiscard]] std::uint64_t when_idle() const { return memory - memory / 50; }
  [[nodiscard]] std::uint64_t available() const { return free.value_or(when_idle()); }
};

/// What each engine is to be told. Nothing if it cannot run the model in that way.
struct EngineFlags {
  std::optional<Strings> vllm;
  std::optional<Strings> llama_cpp;
  /// Variables of its server, and parameters such as "num_ctx 8192".
  std::optional<Strings> ollama;
};

/// One way in which the model fits.
struct WayToFit {
  /// What differs from the use that was asked about.
  enum class Kind { as_asked, context, cache, weights, experts, layers, lora };
  friend SPELLINGS(Kind, "as-asked", "context", "kv-dtype", "dtype", "experts", "layers", "lora");

  Kind kind;
  ModelUse use;
  MemoryNeeds needs;
  EngineFlags flags;
};

/// The options as they were given; an empty one has its default.
struct FitRequest {
  std::optional<std::uint64_t> context;
  std::uint64_t batch = 1;
  const Precision* weights = nullptr;
  const Precision* cache = nullptr;
  std::optional<Training> training;
};

struct ModelFit {
  ModelUse use;
  MemoryNeeds needs;
  /// On all GPUs together; nothing if there is none, or one of unknown size.
  std::optional<std::uint64_t> available;
  std::optional<bool> fits;
  /// At most the context that the model was trained for, or that was asked for; 0 if none fits.
  std::optional<std::uint64_t> max_context;
  std::vector<WayToFit> ways;
};

/// Throws Error for a request that makes no sense for this model.
ModelFit judge_fit(const ModelTable& table, const Model& model, const FitRequest& request,
                   const std::vector<GpuRoom>& gpus);

EngineFlags engine_flags(const Model& model, const WayToFit& way, const std::vector<GpuRoom>& gpus);

}  // namespace gpuready
