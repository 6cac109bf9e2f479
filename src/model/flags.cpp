// A way to fit, in each engine's own options.
#include <cmath>

#include "base/format.hpp"
#include "model/fit.hpp"

namespace gpuready {
namespace {

std::optional<Strings> vllm_flags(const Model& model, const WayToFit& way, const std::vector<GpuRoom>& gpus) {
  constexpr int least_capability = 75;
  const ModelUse& use = way.use;
  if (!use.cache->vllm || (use.weights != nullptr && !use.weights->vllm)) return std::nullopt;
  const auto count = static_cast<double>(gpus.size());
  double share = 0;
  for (const auto& gpu : gpus) {
    // Each GPU gets an equal part, whatever its size.
    if (way.needs.total() / count > static_cast<double>(gpu.available())) return std::nullopt;
    if (gpu.capability && gpu.capability->number < least_capability) return std::nullopt;
    share = std::max(share, (way.needs.total() - way.needs.runtime / 2) / count / static_cast<double>(gpu.memory));
  }
  Strings flags{"--max-model-len", std::to_string(use.context), "--max-num-seqs", std::to_string(use.batch)};
  if (use.weights != nullptr) append(flags, words(*use.weights->vllm));
  append(flags, words(*use.cache->vllm));
  // Heads that cannot be divided would be cached on every GPU.
  const bool by_heads = model.shape.cache_heads % gpus.size() == 0;
  if (gpus.size() > 1)
    append(flags, {by_heads ? "--tensor-parallel-size" : "--pipeline-parallel-size", std::to_string(gpus.size())});
  if (use.layers_in_ram > 0)
    append(flags, {"--cpu-offload-gb", strf("{:.0f}", std::ceil(way.needs.in_ram / count / 0x1p30))});
  // It takes 90 % or more by default, and does not start if that much is not free.
  const bool in_use = any_of(gpus, [](const GpuRoom& gpu) { return gpu.available() < gpu.memory / 100 * 93; });
  if (share > 0.9 || in_use) append(flags, {"--gpu-memory-utilization", strf("{:.2f}", std::ceil(share * 100) / 100)});
  return flags;
}

}  // namespace

EngineFlags engine_flags(const Model& model, const WayToFit& way, const std::vector<GpuRoom>& gpus) {
  const ModelUse& use = way.use;
  if (use.training || model.shape.kind != ModelShape::Kind::decoder) return {};
  if (use.backend == Backend::pytorch) return {.vllm = vllm_flags(model, way, gpus)};
  if (!use.cache->llama_cpp || (use.weights != nullptr && !use.weights->llama_cpp)) return {};
  // Both count the output as a layer.
  const std::string layers = std::to_string(model.shape.layers.size() + 1 - use.layers_in_ram);
  Strings flags{"-c", std::to_string(use.context * use.batch), "-np", std::to_string(use.batch), "-ngl", layers};
  append(flags, words(*use.cache->llama_cpp));
  if (use.experts_in_ram > 0) append(flags, {"--n-cpu-moe", std::to_string(use.experts_in_ram)});
  if (use.experts_in_ram > 0 || !use.cache->ollama) return {.llama_cpp = flags};
  Strings settings = words(*use.cache->ollama);
  if (use.batch > 1) settings.push_back(strf("OLLAMA_NUM_PARALLEL={}", use.batch));
  settings.push_back(strf("num_ctx {}", use.context));
  if (use.layers_in_ram > 0) settings.push_back("num_gpu " + layers);
  return {.llama_cpp = flags, .ollama = settings};
}

}  // namespace gpuready
