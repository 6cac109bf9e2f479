#include "model/fit.hpp"

#include "msg/model.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t usual_context = 4096;
/// A shorter one is no answer to anyone.
constexpr std::uint64_t least_useful_context = 256;

const Precision& precision_named(const std::vector<Precision>& rows, const std::string& name) {
  const Precision* found = row_named(rows, name);
  if (found == nullptr) throw Error(msg::table_lacks_type(name));
  return *found;
}

/// PyTorch's cache has the type in which the model computes.
const Precision& usual_cache(const ModelTable& table, const Model& model, const ModelUse& use) {
  const Precision* own = nullptr;
  if (use.backend == Backend::pytorch && use.weights != nullptr && !use.weights->is_quantised()) {
    own = row_named(table.caches, use.weights->name());
  } else if (use.backend == Backend::pytorch && use.weights == nullptr) {
    const TensorType* type = model.main_type(&TensorType::floating);
    if (type != nullptr) own = row_named(table.caches, lower(type->names.front()));
  }
  return own != nullptr ? *own : precision_named(table.caches, "float16");
}

/// Tries other uses of one model on the same GPUs.
class FitSearch {
 public:
  FitSearch(const ModelTable& table, const Model& model, const FitRequest& request, const std::vector<GpuRoom>& gpus)
      : table_(table), model_(model), request_(request), gpus_(gpus) {
    for (const auto& gpu : gpus) available_ += gpu.available();
  }

  [[nodiscard]] std::uint64_t available() const { return available_; }

  [[nodiscard]] ModelUse with_weights(ModelUse use, const Precision* weights) const {
    use.weights = weights;
    use.cache = request_.cache != nullptr ? request_.cache : &usual_cache(table_, model_, use);
    return use;
  }

  MemoryNeeds needs(const ModelUse& use) { return memory_needs(model_, weights_at(use.weights), use); }
  bool fits(const ModelUse& use) { return needs(use).total() <= static_cast<double>(available_); }

  std::uint64_t longest_context(ModelUse use, std::uint64_t most) {
    std::uint64_t least = 0;
    while (least < most) {
      use.context = most - (most - least) / 2;
      if (fits(use)) {
        least = use.context;
      } else {
        most = use.context - 1;
      }
    }
    return least;
  }

  /// Adds the ways for the backend of `asked`, each of which gives up one thing.
  void add_ways(const ModelUse& asked) {
    if (offer(Kind::as_asked, asked)) return;
    ModelUse use = asked;
    use.context = longest_context(asked, asked.context);
    if (use.context >= least_useful_context) offer(Kind::context, use);
    if (asked.training) return add_training_ways(asked);
    use = asked;
    for (const auto& cache : table_.caches) {
      use.cache = &cache;
      if (may_suggest(cache, asked) && cache.centibits < asked.cache->centibits && offer(Kind::cache, use)) break;
    }
    const bool quantised = add_smaller_weights(asked);
    if (model_.shape.kind != ModelShape::Kind::decoder) return;
    use = asked;
    if (asked.backend == Backend::llama_cpp && model_.format != WeightsFormat::gguf && asked.weights == nullptr) {
      if (quantised) return;
      use.weights = &precision_named(table_.weights, usual_quantisation);
    }
    if (use.backend == Backend::llama_cpp) add_fewest_in_ram(Kind::experts, use, &ModelUse::experts_in_ram);
    add_fewest_in_ram(Kind::layers, use, &ModelUse::layers_in_ram);
  }

  std::vector<WayToFit> ways;

 private:
  using Kind = WayToFit::Kind;

  const Weights& weights_at(const Precision* precision) {
    return weights_.try_emplace(precision, model_, precision).first->second;
  }

  bool offer(Kind kind, const ModelUse& use) {
    if (!fits(use)) return false;
    WayToFit& way = ways.emplace_back(WayToFit{kind, use, needs(use)});
    way.flags = engine_flags(model_, way, gpus_);
    return true;
  }

  [[nodiscard]] bool may_suggest(const Precision& precision, const ModelUse& use) const {
    return precision.suggest && (use.backend == Backend::pytorch ? precision.vllm : precision.llama_cpp) &&
           all_of(gpus_, [&](const GpuRoom& gpu) {
             return !gpu.capability || gpu.capability->number >= precision.least_capability;
           });
  }

  bool add_smaller_weights(const ModelUse& asked) {
    if (!model_.parameters()) return false;
    // The files of one mixture of types differ a little in size, so the model's own must not be offered.
    const double smaller = weights_at(asked.weights).total * 0.93;
    return any_of(table_.weights, [&](const Precision& precision) {
      return may_suggest(precision, asked) && weights_at(&precision).total < smaller &&
             offer(Kind::weights, with_weights(asked, &precision));
    });
  }

  void add_training_ways(const ModelUse& asked) {
    ModelUse use = asked;
    use.training = Training::lora;
    if (asked.training == Training::full && offer(Kind::lora, use)) return;
    if (model_.parameters()) offer(Kind::lora, with_weights(use, &precision_named(table_.weights, "int4")));
  }

  void add_fewest_in_ram(Kind kind, ModelUse use, std::size_t ModelUse::*count) {
    const std::size_t most = model_.shape.layers.size() - (kind == Kind::layers ? 1 : 0);
    for (use.*count = 1; use.*count <= most && !offer(kind, use); ++(use.*count)) continue;
  }

  const ModelTable& table_;
  const Model& model_;
  const FitRequest& request_;
  const std::vector<GpuRoom>& gpus_;
  std::uint64_t available_ = 0;
  std::map<const Precision*, Weights> weights_;
};

void check_request(const Model& model, const FitRequest& request, Backend backend) {
  const bool packed = !model.parameters();
  const bool quantises = request.weights != nullptr && request.weights->is_quantised();
  if (packed && quantises) throw Error(msg::already_quantised(model.location));
  if (request.training && backend == Backend::llama_cpp) throw Error(msg::gguf_is_not_trained());
  const TensorType* type = model.main_type();
  if (request.training == Training::full && (packed || quantises || (type != nullptr && !type->floating)))
    throw Error(msg::quantised_is_not_trained());
}

}  // namespace

ModelFit judge_fit(const ModelTable& table, const Model& model, const FitRequest& request,
                   const std::vector<GpuRoom>& gpus) {
  const bool gguf = model.format == WeightsFormat::gguf || (request.weights != nullptr && request.weights->gguf);
  const Backend backend = gguf ? Backend::llama_cpp : Backend::pytorch;
  check_request(model, request, backend);
  const auto trained = model.shape.trained_context;
  FitSearch search(table, model, request, gpus);
  const ModelUse use = search.with_weights(
      {.backend = backend,
       .context = request.context.value_or(std::min(usual_context, trained.value_or(usual_context))),
       .batch = request.batch,
       .training = request.training,
       .gpus = std::max<std::size_t>(gpus.size(), 1)},
      request.weights);
  ModelFit fit{use, search.needs(use)};
  if (gpus.empty() || any_of(gpus, [](const GpuRoom& gpu) { return gpu.source == GpuRoom::Source::unknown; }))
    return fit;
  fit.available = search.available();
  if (!search.fits(use)) fit.fits = false;
  if (!fit.needs.cache) return fit;

  fit.fits = search.fits(use);
  fit.max_context = search.longest_context(use, std::max(use.context, trained.value_or(0)));
  search.add_ways(use);
  const bool converts = model.shape.kind == ModelShape::Kind::decoder && model.parameters() && !use.training;
  if (!*fit.fits && backend == Backend::pytorch && converts) {
    ModelUse converted = use;
    converted.backend = Backend::llama_cpp;
    const bool keeps = use.weights != nullptr && use.weights->llama_cpp;
    converted = search.with_weights(converted, keeps ? use.weights : nullptr);
    if (converted.cache->llama_cpp) search.add_ways(converted);
  }
  fit.ways = std::move(search.ways);
  return fit;
}

}  // namespace gpuready
