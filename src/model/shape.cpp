// A model's settings to what each of its layers caches.
#include <cmath>

#include "model/model.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

using Role = ModelTensor::Role;

/// The settings do not say enough, which is no fault of the file.
class ShapeUnknown : public Error {
 public:
  using Error::Error;
};

/// One layer's view of the settings. Each quantity is asked for by all its names, config.json's and then GGUF's.
class LayerSettings {
 public:
  using Names = std::initializer_list<const char*>;

  LayerSettings(const Json& all, std::string prefix, const ModelFamily& family)
      : all_(&all), prefix_(std::move(prefix)), family_(&family) {}

  [[nodiscard]] LayerSettings of_layer(std::size_t index) const {
    LayerSettings one = *this;
    one.index_ = index;
    for (const auto& [number, own] : (*all_)["per_layer_config"].fields()) {
      if (parse_number(number) == index) one.own_ = own;
    }
    return one;
  }

  [[nodiscard]] bool is_gguf() const { return !prefix_.empty(); }
  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const ModelFamily& family() const { return *family_; }

  [[nodiscard]] const Json* find(const char* name) const {
    return own_.contains(name) ? own_.find(name) : all_->find(prefix_ + name);
  }

  /// Returns the value, or this layer's item of it.
  [[nodiscard]] Json value(const char* name) const {
    const Json* found = find(name);
    if (found == nullptr) {
      const auto fallback = family_->defaults.find(name);
      return is_gguf() || fallback == family_->defaults.end() ? Json() : Json(fallback->second);
    }
    if (found->kind() != Json::Kind::list) return *found;
    return index_ < found->items().size() ? found->items()[index_] : Json();
  }

  [[nodiscard]] std::optional<double> number(Names names) const {
    for (const char* name : names) {
      const Json found = value(name);
      if (found.kind() == Json::Kind::null) continue;
      if (const auto truth = found.boolean()) return *truth ? 1 : 0;
      const double number = found.number().value_or(-1);
      if (number < 0 || number > 1U << 31U || number != std::floor(number))
        throw Error(msg::bad_setting(prefix_ + name));
      return number;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool flag(const char* name) const { return number({name}).value_or(0) != 0; }

  [[nodiscard]] double required(Names names) const {
    if (const double found = number(names).value_or(0); found > 0) return found;
    throw ShapeUnknown(msg::setting_is_missing(prefix_ + (is_gguf() ? *std::rbegin(names) : *names.begin())));
  }

 private:
  const Json* all_;
  std::string prefix_;
  const ModelFamily* family_;
  std::size_t index_ = 0;
  Json own_;
};

bool has_window(const LayerSettings& layer) {
  if (const std::string type = layer.value("layer_types").text(); !type.empty()) {
    if (type == "sliding_attention" || type == "chunked_attention") return true;
    if (type == "full_attention" || layer.family().recurrent) return false;
    throw ShapeUnknown(msg::layer_type_is_unknown(type));
  }
  const auto index = static_cast<double>(layer.index());
  if (layer.flag("use_sliding_window")) return index >= layer.number({"max_window_layers"}).value_or(0);
  const auto usual = layer.family().window_period;
  if (!usual) return false;
  for (const char* name : {"sliding_window_pattern", "attention.sliding_window_pattern"}) {
    const Json* pattern = layer.find(name);
    if (pattern == nullptr || pattern->kind() == Json::Kind::null || pattern->kind() == Json::Kind::text) continue;
    if (pattern->kind() == Json::Kind::list) return layer.flag(name);
    return !layer.flag(name) || std::fmod(index + 1, layer.required({name})) != 0;
  }
  return *usual == 0 || std::fmod(index + 1, *usual) != 0;
}

std::uint64_t window_length(const LayerSettings& layer) {
  const LayerSettings::Names names{"attention_chunk_size", "sliding_window", "attention.sliding_window"};
  // null switches the window off.
  const bool stated = any_of(names, [&](const char* name) { return layer.find(name) != nullptr; });
  return static_cast<std::uint64_t>(layer.number(names).value_or(stated ? 0 : layer.family().window));
}

void add_attention(const LayerSettings& layer, LayerCache& cache, ModelShape& shape) {
  if (layer.family().latent) {
    cache.per_token = layer.required({"kv_lora_rank"}) + layer.required({"qk_rope_head_dim"});
    return;
  }
  const bool windowed = has_window(layer);
  if (windowed) cache.window = window_length(layer);
  const double queries = layer.required(
      {"num_attention_heads", "decoder_attention_heads", "num_heads", "n_head", "n_heads", "attention.head_count"});
  double heads = layer.number({"num_key_value_heads", "attention.head_count_kv"}).value_or(queries);
  if (layer.flag("multi_query")) heads = 1;
  if (layer.flag("new_decoder_architecture")) heads = layer.number({"num_kv_heads"}).value_or(queries);
  const double usual = std::floor(shape.hidden / queries);
  double key = layer.number({"head_dim", "d_kv", "attention.key_length"}).value_or(usual);
  double value = layer.is_gguf() ? layer.number({"attention.value_length"}).value_or(usual) : key;
  if (windowed) {
    key = layer.number({"attention.key_length_swa"}).value_or(key);
    value = layer.number({"attention.value_length_swa"}).value_or(value);
  } else if (layer.find("per_layer_config") == nullptr && layer.flag("global_head_dim")) {
    key = value = layer.required({"global_head_dim"});
    if (layer.flag("attention_k_eq_v")) heads = layer.number({"num_global_key_value_heads"}).value_or(heads);
  }
  if (key == 0) throw ShapeUnknown(msg::setting_is_missing("hidden_size"));
  // In GGUF, latent attention is written as one head that has keys only.
  cache.per_token = heads * (layer.flag("attention.key_length_mla") ? key : key + value);
  shape.cache_heads = static_cast<std::uint64_t>(heads);
  if (!layer.family().cross_attention) return;
  cache.fixed = cache.per_token * layer.number({"max_source_positions"}).value_or(0);
  if (cache.fixed == 0) cache.per_token *= 2;
}

/// Mamba's state, a gated delta net's, which has the same form, or only a short convolution's.
void add_state(const LayerSettings& layer, LayerCache& cache, const ModelShape& shape) {
  if (const auto length = layer.number({"conv_L_cache", "shortconv.l_cache"})) {
    cache.convolution_width = shape.hidden;
    cache.convolution_length = *length;
    return;
  }
  auto inner = layer.number({"mamba_d_ssm", "ssm.inner_size"});
  if (!inner && layer.number({"linear_num_value_heads", "mamba_num_heads"}))
    inner = layer.required({"linear_num_value_heads", "mamba_num_heads"}) *
            layer.required({"linear_value_head_dim", "mamba_head_dim"});
  if (!inner) inner = shape.hidden * layer.required({"expand", "mamba_expand", "ssm.inner_size"});
  const double size =
      layer.required({"state_size", "linear_key_head_dim", "ssm_state_size", "mamba_d_state", "ssm.state_size"});
  const double groups =
      layer.number({"linear_num_key_heads", "n_groups", "mamba_n_groups", "ssm.group_count"}).value_or(0);
  cache.convolution_width = *inner + 2 * groups * size;
  cache.convolution_length =
      layer.required({"conv_kernel", "linear_conv_kernel_dim", "mamba_d_conv", "ssm.conv_kernel"});
  cache.state = *inner * size;
}

using LayerRoles = std::vector<std::vector<Role>>;

void read_known_shape(const LayerSettings& settings, LayerRoles roles, ModelShape& shape) {
  const ModelFamily& family = settings.family();
  shape.hidden =
      settings.number({"hidden_size", "n_embd", "d_model", "n_embed", "embedding_length"}).value_or(shape.hidden);
  shape.feed_forward = settings.number({"intermediate_size", "feed_forward_length"}).value_or(4 * shape.hidden);
  const auto trained = settings.number(
      {"max_target_positions", "max_position_embeddings", "n_positions", "max_seq_len", "context_length"});
  if (trained > 0) shape.trained_context = static_cast<std::uint64_t>(*trained);
  const double count = settings
                           .number({"decoder_layers", "num_decoder_layers", "num_hidden_layers", "num_layers",
                                    "n_layer", "n_layers", "block_count"})
                           .value_or(static_cast<double>(roles.size()));
  if (count < 1 || count > 1000) throw Error(msg::bad_layer_count(static_cast<std::uint64_t>(count)));
  shape.layers.assign(static_cast<std::size_t>(count), {});
  roles.resize(shape.layers.size());
  // The last layers may use the cache of earlier ones, or serve only speculative decoding.
  const double caching = count - settings.number({"num_kv_shared_layers", "attention.shared_kv_layers"}).value_or(0) -
                         settings.number({"nextn_predict_layers"}).value_or(0);
  if (family.recurrent && !any_of(roles, [](const auto& own) { return has(own, Role::convolution); }))
    throw ShapeUnknown(msg::recurrent_layers_not_found());
  for (std::size_t i = 0; static_cast<double>(i) < caching && !family.encoder; ++i) {
    const LayerSettings layer = settings.of_layer(i);
    if (!family.recurrent || has(roles[i], Role::keys)) add_attention(layer, shape.layers[i], shape);
    if (family.recurrent && has(roles[i], Role::convolution)) add_state(layer, shape.layers[i], shape);
  }
  shape.kind = family.cross_attention ? ModelShape::Kind::encoder_decoder : ModelShape::Kind::decoder;
  if (family.encoder) shape.kind = ModelShape::Kind::encoder;
}

}  // namespace

ModelShape shape_of(const ModelTable& table, WeightsFormat format, const Json& settings,
                    const std::vector<ModelTensor>& tensors) {
  ModelShape shape;
  LayerRoles roles;
  for (const auto& tensor : tensors) {
    if (tensor.layer) {
      roles.resize(std::max(roles.size(), *tensor.layer + 1));
      add_once(roles[*tensor.layer], tensor.role);
    } else if (tensor.role == Role::embedding && tensor.is_matrix()) {
      shape.hidden = static_cast<double>(tensor.row);
      shape.vocabulary = static_cast<double>(tensor.elements) / shape.hidden;
    }
  }
  shape.feed_forward = 4 * shape.hidden;
  shape.layers.resize(roles.size());
  const bool gguf = format == WeightsFormat::gguf;
  // A model that also sees or hears has its language model's settings apart.
  const Json& text = settings["text_config"].contains("model_type") ? settings["text_config"] : settings;
  shape.architecture = text[gguf ? "general.architecture" : "model_type"].text();
  const auto* family = first_where(
      table.families, [&](const ModelFamily& one) { return has(gguf ? one.gguf : one.config, shape.architecture); });
  if (family == nullptr) {
    shape.why_unknown = shape.architecture.empty() ? msg::architecture_is_not_named()
                                                   : msg::architecture_is_unknown(shape.architecture);
    return shape;
  }
  try {
    read_known_shape({text, gguf ? shape.architecture + "." : "", *family}, std::move(roles), shape);
  } catch (const ShapeUnknown& error) {
    shape.why_unknown = error.message();
  }
  return shape;
}

}  // namespace gpuready
