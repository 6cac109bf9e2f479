#pragma once

#include "knowledge/tables.hpp"

namespace gpuready {

/// Architectures whose cache is laid out alike. The head of data/models.toml describes the members.
struct ModelFamily {
  FIELDS;
  Strings FIELD(config);
  Strings FIELD(gguf);
  std::map<std::string, int> FIELD(defaults);
  std::optional<int> FIELD(window_period);
  int FIELD(window);
  bool FIELD(latent);
  bool FIELD(recurrent);
  bool FIELD(encoder);
  bool FIELD(cross_attention);
};

/// A type of tensor in a file: `block` values take `bytes`.
struct TensorType {
  FIELDS;
  Strings FIELD(names, Row::Required{});
  std::optional<int> FIELD(ggml);
  int FIELD_OR(block, 1);
  int FIELD(bytes, Row::Required{});
  bool FIELD(floating);
  bool FIELD(integer);
};

/// A value of --dtype or --kv-dtype.
struct Precision {
  FIELDS;
  Strings FIELD(names, Row::Required{});
  int FIELD(centibits, Row::Required{});
  std::optional<int> FIELD(odd_centibits);
  bool FIELD(gguf);
  bool FIELD(suggest);
  int FIELD(least_capability);
  std::optional<std::string> FIELD(vllm);
  std::optional<std::string> FIELD(llama_cpp);
  std::optional<std::string> FIELD(ollama);

  [[nodiscard]] const std::string& name() const { return names.front(); }
  [[nodiscard]] double bytes() const { return centibits / 800.0; }
  [[nodiscard]] bool is_quantised() const { return centibits < 1600; }
};

/// Returns the row of which `name` is one of the names, or null.
template <typename Named>
const Named* row_named(const std::vector<Named>& rows, std::string_view name) {
  return first_where(rows, [&](const Named& row) { return has(row.names, name); });
}

/// data/models.toml.
struct ModelTable {
  FIELDS;
  std::vector<ModelFamily> FIELD(families, Row::Required{}, Row::Key{"family"});
  std::vector<TensorType> FIELD(tensor_types, Row::Required{}, Row::Key{"tensor_type"});
  std::vector<Precision> FIELD(weights, Row::Required{});
  std::vector<Precision> FIELD(caches, Row::Required{}, Row::Key{"cache"});
};

}  // namespace gpuready
