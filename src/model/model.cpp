#include "model/model.hpp"

namespace gpuready {

ModelTensor::ModelTensor(Tensor tensor) : Tensor(std::move(tensor)) {
  const Strings parts = split(name, ".");
  const auto named = [&](std::initializer_list<std::string_view> wanted) {
    return any_of(parts, [&](const std::string& part) { return has(wanted, part); });
  };
  // These have layers of their own.
  if (contains(name, "vis") || contains(name, "audio") || name.starts_with("v.") || name.starts_with("a.") ||
      named({"mtp"}))
    return;
  const auto* number = first_where(parts, [](const std::string& part) { return parse_number(part).has_value(); });
  if (number != nullptr && number->size() <= 3) layer = parse_number(*number);
  if (layer) {
    if (contains(name, "_exps") || named({"experts"})) role = Role::expert;
    if (named({"k_proj", "attn_k"})) role = Role::keys;
    if (contains(name, "conv")) role = Role::convolution;
  } else if (named({"embed_tokens_per_layer", "per_layer_token_embd", "wpe", "position_embd"})) {
    role = Role::lookup;
  } else if (named({"embed_tokens", "token_embd", "wte", "word_embeddings", "embed_in", "tok_embeddings", "shared"}) ||
             name.ends_with(".embeddings.weight")) {
    role = Role::embedding;
  } else if (named({"lm_head", "embed_out"}) || name == "output.weight") {
    role = Role::output;
  }
}

std::optional<std::uint64_t> Model::parameters() const {
  std::uint64_t count = 0;
  std::uint64_t packed = 0;
  for (const auto& tensor : tensors) (tensor.type->integer ? packed : count) += tensor.elements;
  // Unquantised models have a few integers too, such as positions.
  return packed > count / 20 ? std::nullopt : std::optional(count);
}

const TensorType* Model::main_type(bool TensorType::*among) const {
  std::map<const TensorType*, std::uint64_t> bytes;
  for (const auto& tensor : tensors) {
    if (among == nullptr || tensor.type->*among) bytes[tensor.type] += tensor.bytes;
  }
  const auto most = std::max_element(bytes.begin(), bytes.end(), [](auto& a, auto& b) { return a.second < b.second; });
  return most == bytes.end() ? nullptr : most->first;
}

}  // namespace gpuready
