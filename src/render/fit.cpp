#include "commands/fit.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "msg/render.hpp"
#include "render/parts.hpp"

namespace gpuready {
namespace {

std::string size_text(double bytes) { return format_size(whole_bytes(bytes)); }

/// Without --dtype, it is the type that holds most of the weights.
std::string dtype_name(const FitResult& result, const ModelUse& use) {
  const TensorType& stored = *result.model.main_type();
  const std::string name = lower(stored.names.front());
  const Precision* same =
      use.weights == nullptr && stored.floating ? row_named(result.table->weights, name) : use.weights;
  return same != nullptr ? same->name() : name;
}

Message way_summary(const FitResult& result, const WayToFit& way) {
  using Kind = WayToFit::Kind;
  const ModelUse& use = way.use;
  const std::size_t layers = result.model.shape.layers.size();
  const std::string type = dtype_name(result, use);
  const std::string ram = size_text(way.needs.in_ram);
  switch (way.kind) {
    case Kind::as_asked:
      return msg::way_as_asked();
    case Kind::context:
      return msg::way_context(use.context);
    case Kind::cache:
      return msg::way_cache(use.cache->name());
    case Kind::weights: {
      const bool own_copy = use.backend == Backend::llama_cpp || use.weights->vllm == "";
      const std::string size = size_text(way.needs.weights);
      return own_copy ? msg::way_other_copy({.size = size, .type = type})
                      : msg::way_weights({.size = size, .type = type});
    }
    case Kind::experts:
      return msg::way_experts({.layers = use.experts_in_ram, .ram = ram, .total = layers, .type = type});
    case Kind::layers:
      return msg::way_layers({.layers = layers - use.layers_in_ram, .ram = ram, .total = layers, .type = type});
    case Kind::lora:
      return msg::way_lora({.size = size_text(way.needs.total()), .type = type});
  }
  return {};
}

Messages fit_notes(const FitResult& result) {
  const ModelShape& shape = result.model.shape;
  const ModelFit& fit = result.fit;
  Messages notes;
  if (!fit.needs.cache) notes.push_back(shape.why_unknown);
  if (fit.use.context > shape.trained_context.value_or(fit.use.context))
    notes.push_back(msg::beyond_trained_context(*shape.trained_context));
  std::uint64_t memory = 0;
  for (const auto& gpu : result.gpus) memory += gpu.when_idle();
  if (fit.fits == false && fit.needs.total() <= static_cast<double>(memory)) notes.push_back(msg::fits_on_idle_gpus());
  if (fit.use.training) notes.push_back(msg::training_assumes());
  return notes;
}

void write_memory_parts(TextWriter& out, const FitResult& result) {
  const MemoryNeeds& needs = result.fit.needs;
  const ModelUse& use = result.fit.use;
  const auto row = [&](const Message& label, const MessageValue& size, const Message& kind,
                       const Message& detail = {}) {
    const std::string gap(10 - std::min<std::size_t>(out.width_of(size), 10), ' ');
    out.line("  ", {{out.padded(label, 18) + gap + out.word(size.message) + " "},
                    {detail.empty() ? out.word(kind) : out.padded(kind, 9), Tone::faint},
                    {detail, Tone::faint}});
  };
  const Message exact = msg::part_is_exact();
  const Message estimate = msg::part_is_estimate();
  out.gap();
  row(msg::part_weights(), size_text(needs.weights), needs.weights_are_exact ? exact : estimate,
      verbatim(dtype_name(result, use)));
  if (!needs.cache) {
    row(msg::part_cache(), "?", msg::part_is_unknown());
  } else if (*needs.cache > 0) {
    row(msg::part_cache(), size_text(*needs.cache), exact,
        msg::cache_holds({.batch = use.batch, .context = use.context, .type = use.cache->name()}));
  }
  if (use.training) {
    row(msg::part_gradients(), size_text(needs.gradients), estimate);
    row(msg::part_optimiser(), size_text(needs.optimiser), estimate);
  }
  if (needs.activations > 0)
    row(msg::part_activations(), size_text(needs.activations), estimate,
        use.training ? msg::batch_holds({.batch = use.batch, .context = use.context}) : Message());
  row(msg::part_runtime(), size_text(needs.runtime), estimate);
  if (needs.in_ram > 0)
    row(msg::part_in_ram(), "-" + size_text(needs.in_ram), needs.weights_are_exact ? exact : estimate,
        msg::embeddings_stay_in_ram());
  row(msg::part_total(), size_text(needs.total()), needs.cache ? estimate : msg::part_is_least());
}

void write_fit_verdict(TextWriter& out, const FitResult& result) {
  const ModelFit& fit = result.fit;
  out.gap();
  for (const auto& gpu : result.gpus) {
    const std::string available = format_size(gpu.available());
    const std::string memory = format_size(gpu.memory);
    Message line = msg::gpu_room_assumed({.available = available, .gpu = gpu.name, .memory = memory});
    if (gpu.free) line = msg::gpu_room_measured({.available = available, .gpu = gpu.name, .memory = memory});
    out.line("  ", {{gpu.source == GpuRoom::Source::unknown ? msg::gpu_room_unknown(gpu.name) : line}});
  }
  out.gap();
  if (!fit.available) return out.line({out.mark(Mark::unknown), {msg::name_a_gpu_or_memory()}});
  const double spare = static_cast<double>(*fit.available) - fit.needs.total();
  if (!fit.fits) {
    out.line({out.mark(Mark::unknown), {msg::only_weights_fit(size_text(spare)), Tone::strong}});
  } else if (!*fit.fits) {
    out.line({out.mark(Mark::bad), {msg::model_does_not_fit(size_text(-spare)), Tone::strong}});
  } else {
    // So little is within the error of the estimates.
    const bool tight = spare < fit.needs.activations / 2 + fit.needs.runtime / 2;
    out.line({out.mark(tight ? Mark::warning : Mark::good),
              {tight ? msg::model_just_fits(size_text(spare)) : msg::model_fits(size_text(spare)), Tone::strong},
              {fit.max_context > fit.use.context ? msg::longest_context_is(*fit.max_context) : Message()}});
  }
}

void write_engine_flags(TextWriter& out, const EngineFlags& flags) {
  if (flags.vllm) out.line("      ", {{"vLLM:      ", Tone::faint}, {join(*flags.vllm, " ")}});
  if (flags.llama_cpp) out.line("      ", {{"llama.cpp: ", Tone::faint}, {join(*flags.llama_cpp, " ")}});
  Strings variables;
  const char* label = "Ollama:    ";
  for (const auto& setting : flags.ollama.value_or(Strings())) {
    if (contains(setting, "=")) {
      variables.push_back(setting);
    } else {
      out.line("      ", {{std::exchange(label, "           "), Tone::faint}, {"/set parameter " + setting}});
    }
  }
  if (!variables.empty()) out.line("      ", {{label}, {msg::for_ollama_server(join(variables, " "))}});
}

}  // namespace

void write_text(TextWriter& out, const FitResult& result) {
  const Model& model = result.model;
  const auto parameters = static_cast<double>(model.parameters().value_or(0));
  const std::string count =
      parameters < 999.5e6 ? strf("{:.3g}M", parameters / 1e6) : strf("{:.4g}B", parameters / 1e9);
  const bool names_file = model.files.size() == 1 && !result.name.ends_with(model.files.front());
  out.line({{result.name, Tone::strong},
            {msg::in_parentheses(list_of(
                {verbatim(model.shape.architecture), parameters > 0 ? msg::parameter_count(count) : Message(),
                 verbatim(names_file && model.files.front().ends_with(".gguf") ? model.files.front()
                                                                               : spelling_of(model.format))}))}});
  write_memory_parts(out, result);
  write_fit_verdict(out, result);
  for (const auto& note : fit_notes(result)) out.line("  ", {{note}});
  std::optional<Backend> backend;
  for (const auto& way : result.fit.ways) {
    if (result.fit.fits == true) {
      write_engine_flags(out, way.flags);
      continue;
    }
    if (std::exchange(backend, way.use.backend) != way.use.backend)
      out.paragraph({{backend == result.fit.use.backend ? msg::ways_to_fit() : msg::ways_as_gguf(), Tone::strong}});
    out.line("  - ", {{way_summary(result, way)}});
    write_engine_flags(out, way.flags);
  }
}

Json json_of(const FitResult& result) {
  const Model& model = result.model;
  const ModelFit& fit = result.fit;
  const MemoryNeeds& needs = fit.needs;
  const auto gpu_json = [](const GpuRoom& gpu) {
    const bool known = gpu.source != GpuRoom::Source::unknown;
    return Json::object({{"name", gpu.name},
                         {"memory_bytes", known ? gpu.memory : Json()},
                         {"available_bytes", known ? gpu.available() : Json()},
                         {"memory_from", spelling_of(gpu.source)}});
  };
  const auto way_json = [&](const WayToFit& way) {
    const EngineFlags& flags = way.flags;
    return Json::object(
        {{"id", spelling_of(way.kind)},
         {"summary", way_summary(result, way)},
         {"backend", spelling_of(way.use.backend)},
         {"context", way.use.context},
         {"dtype", dtype_name(result, way.use)},
         {"kv_dtype", way.use.cache->name()},
         {"gpu_layers", model.shape.layers.size() - way.use.layers_in_ram},
         {"ram_bytes", whole_bytes(way.needs.in_ram)},
         {"total_bytes", whole_bytes(way.needs.total())},
         {"flags", Json::object({{"vllm", flags.vllm}, {"llama.cpp", flags.llama_cpp}, {"ollama", flags.ollama}})}});
  };
  Strings exact;
  if (needs.weights_are_exact) exact.emplace_back("weights_bytes");
  if (needs.cache) exact.emplace_back("kv_cache_bytes");
  return report_json({{"model", result.name},
                      {"location", model.location},
                      {"files", model.files},
                      {"format", spelling_of(model.format)},
                      {"architecture", Json::unless_empty(model.shape.architecture)},
                      {"architecture_known", needs.cache.has_value()},
                      {"parameters", model.parameters()},
                      {"layers", model.shape.layers.size()},
                      {"trained_context", model.shape.trained_context},
                      {"backend", spelling_of(fit.use.backend)},
                      {"context", fit.use.context},
                      {"batch", fit.use.batch},
                      {"dtype", dtype_name(result, fit.use)},
                      {"kv_dtype", fit.use.cache->name()},
                      {"train", fit.use.training ? spelling_of(*fit.use.training) : Json()},
                      {"weights_bytes", whole_bytes(needs.weights)},
                      {"kv_cache_bytes", needs.cache ? whole_bytes(*needs.cache) : Json()},
                      {"gradients_bytes", whole_bytes(needs.gradients)},
                      {"optimizer_bytes", whole_bytes(needs.optimiser)},
                      {"activations_bytes", whole_bytes(needs.activations)},
                      {"runtime_bytes", whole_bytes(needs.runtime)},
                      {"ram_bytes", whole_bytes(needs.in_ram)},
                      {"total_bytes", needs.cache ? whole_bytes(needs.total()) : Json()},
                      {"exact", exact},
                      {"gpus", Json::array(result.gpus, gpu_json)},
                      {"available_bytes", fit.available},
                      {"fits", fit.fits},
                      {"max_context", fit.max_context},
                      {"ways", Json::array(fit.ways, way_json)},
                      {"notes", fit_notes(result)}});
}

}  // namespace gpuready
