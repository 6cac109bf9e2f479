// A model as its headers and its config describe it.
#pragma once

#include "base/error.hpp"
#include "host/environment.hpp"
#include "model/header.hpp"

namespace gpuready {

/// What llama.cpp and Ollama take from a repository that has several.
inline constexpr const char* usual_quantisation = "q4_k_m";

/// A tensor, and what its name says of it.
struct ModelTensor : Tensor {
  explicit ModelTensor(Tensor tensor);

  /// A `lookup` is an embedding that never serves as the output too.
  enum class Role { other, embedding, lookup, output, expert, keys, convolution };
  Role role = Role::other;
  /// Its layer in the language model.
  std::optional<std::size_t> layer;

  [[nodiscard]] bool is_matrix() const { return dimensions >= 2 && elements > 0; }
  [[nodiscard]] bool is_vocabulary() const {
    return role == Role::embedding || role == Role::lookup || role == Role::output;
  }
};

/// What one layer keeps for one sequence, in values.
struct LayerCache {
  double per_token = 0;
  /// It keeps at most this many tokens; 0 for all.
  std::uint64_t window = 0;
  /// For an encoder's output of fixed length.
  double fixed = 0;
  double convolution_width = 0;
  double convolution_length = 0;
  double state = 0;
};

struct ModelShape {
  enum class Kind { unknown, decoder, encoder, encoder_decoder };

  std::string architecture;
  Kind kind = Kind::unknown;
  Message why_unknown;
  std::vector<LayerCache> layers;
  std::optional<std::uint64_t> trained_context;
  /// A number of GPUs that divides this can share the cache by heads.
  std::uint64_t cache_heads = 1;
  /// These serve estimates only, and are 0 if nothing tells them.
  double hidden = 0;
  double feed_forward = 0;
  double vocabulary = 0;
};

/// `settings` is config.json, or the metadata of a GGUF file. Throws Error for a value that makes no sense.
ModelShape shape_of(const ModelTable& table, WeightsFormat format, const Json& settings,
                    const std::vector<ModelTensor>& tensors);

struct Model {
  /// A directory, or a URL.
  std::string location;
  Strings files;
  WeightsFormat format = WeightsFormat::safetensors;
  std::vector<ModelTensor> tensors;
  ModelShape shape;

  /// Unknown where several are packed into one integer, as by AWQ, GPTQ and bitsandbytes.
  [[nodiscard]] std::optional<std::uint64_t> parameters() const;
  /// Returns the type that holds the most bytes, of all types or of the floating ones; null if there is none.
  [[nodiscard]] const TensorType* main_type(bool TensorType::*among = nullptr) const;
};

/// The files of a directory, or of a repository on the hub.
struct ModelFiles {
  std::string location;
  /// Relative paths.
  Strings names;
  /// It is called from several threads.
  std::function<std::unique_ptr<ByteSource>(const std::string& name)> open;
};

/// Which of the models in one place is meant.
struct ModelChoice {
  /// These and their other shards.
  Strings files;
  /// A GGUF file's quantisation, as in NAME:Q4_K_M.
  std::string tag;
  /// Of several quantisations, the usual one is taken.
  bool from_repository = false;
};

/// Weights that are needed are not there, as in a cache that has only the config.
class MissingWeights : public Error {
 public:
  using Error::Error;
};

/// Reads the headers and the config. Throws Error.
Model read_model(const ModelTable& table, const ModelFiles& files, const ModelChoice& choice);

/// Lists a repository such as "org/name", whose files are then fetched only as far as they are read. Throws Error.
ModelFiles hub_files(const Environment& environment, const std::string& repository, const std::string& revision);
/// Returns the directory in which Hugging Face's libraries keep the token and the cache.
std::string hub_home(const Environment& environment);

/// Reads what the user has named: a path, or else a model of Ollama's, of Hugging Face's cache or of its hub.
/// `on_fetch` is called before the network is used. Throws Error.
Model find_model(const ModelTable& table, const Environment& environment, const std::string& typed,
                 const std::function<void(const Message&)>& on_fetch);

}  // namespace gpuready
