// Chooses the files that make one model, among those of a directory or a repository, and reads them.
#include <set>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/process/task.hpp"
#include "model/model.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

/// Runs `read`, and names the file in its error.
template <typename Read>
auto in_model_file(const ModelFiles& files, const std::string& name, const Read& read) {
  try {
    return read(*files.open(name));
  } catch (const Error& error) {
    throw Error(msg::cannot_read_model({.path = join_path(files.location, name), .reason = error.message()}));
  }
}

Json read_model_json(const ModelFiles& files, const std::string& name) {
  if (!has(files.names, name)) return {};
  return in_model_file(files, name, [](const ByteSource& file) {
    // Python writes these, which are not JSON, as in Mamba's time_step_limit.
    static const Pattern not_finite(R"([\[,:]\s*(?:-?Infinity|NaN)\b)");
    const std::string text = decode_text(file.read(0, file.size()));
    return Json::parse(
        not_finite.replace(text, [&](const Match& match) { return text[match.start] + std::string("null"); }));
  });
}

std::string beside(const std::string& file, const std::string& name) {
  return file.substr(0, file.size() - file_name(file).size()) + name;
}

/// Returns all the names of which `name` is one, as in model-00002-of-00004.safetensors.
Strings numbered_shards(const std::string& name) {
  static const Pattern numbered(R"(^(.*)-\d{5}-of-(00\d{3})(\.\w+)$)");
  const auto match = numbered.first(name);
  Strings all;
  for (std::uint64_t i = 1; match && i <= parse_number(match->groups[1]); ++i)
    all.push_back(strf("{}-{:05}-of-{}{}", match->groups[0], i, match->groups[1], match->groups[2]));
  return has(all, name) ? all : Strings{name};
}

Strings indexed_shards(const ModelFiles& files, const std::string& index) {
  const Json content = read_model_json(files, index);
  std::set<std::string> all;
  for (const auto& entry : content["weight_map"].fields()) all.insert(beside(index, entry.second.text()));
  return {all.begin(), all.end()};
}

Strings all_shards(const ModelFiles& files, const std::string& name) {
  const Strings indexed =
      name.ends_with(".safetensors") ? indexed_shards(files, beside(name, "model.safetensors.index.json")) : Strings();
  return has(indexed, name) ? indexed : numbered_shards(name);
}

/// Returns the first shard of each model whose files pass `test`.
template <typename Test>
Strings first_shards(const ModelFiles& files, const Test& test) {
  Strings firsts;
  for (const auto& name : files.names) {
    if (test(name)) add_once(firsts, numbered_shards(name).front());
  }
  return firsts;
}

Strings the_only_model(const ModelFiles& files, const Strings& firsts) {
  if (firsts.size() < 2) return firsts.empty() ? firsts : numbered_shards(firsts.front());
  throw Error(msg::several_models({.files = list_and(verbatim(firsts)), .location = files.location}));
}

/// `directory` is empty, or ends with a slash. Many repositories have the same weights twice, under two names.
Strings safetensors_in(const ModelFiles& files, const std::string& directory) {
  for (const char* stem : {"model", "diffusion_pytorch_model"}) {
    const std::string whole = directory + stem + ".safetensors";
    if (has(files.names, whole)) return {whole};
    if (Strings shards = indexed_shards(files, whole + ".index.json"); !shards.empty()) return shards;
  }
  return the_only_model(files, first_shards(files, [&](const std::string& name) {
                          return name.ends_with(".safetensors") && beside(name, "") == directory;
                        }));
}

Strings gguf_in(const ModelFiles& files, const ModelChoice& choice) {
  const Strings all = first_shards(files, [](const std::string& name) {
    return lower(name).ends_with(".gguf") && !contains(lower(name), "mmproj") && !name.ends_with("imatrix.gguf");
  });
  const std::string tag = lower(choice.tag.empty() ? usual_quantisation : choice.tag);
  Strings tagged = all;
  std::erase_if(tagged, [&](const std::string& name) {
    const std::string plain = lower(file_name(name));
    return plain != tag && !any_of(words(plain, "-."),
                                   [&](const std::string& word) { return word == tag || word.ends_with("_" + tag); });
  });
  if (choice.tag.empty()) return the_only_model(files, choice.from_repository && !tagged.empty() ? tagged : all);
  if (!tagged.empty() || all.empty()) return the_only_model(files, tagged);
  throw MissingWeights(
      msg::no_such_tag({.files = list_and(verbatim(all)), .location = files.location, .tag = choice.tag}));
}

Strings choose_weights(const ModelFiles& files, const ModelChoice& choice) {
  Strings chosen;
  for (const auto& name : choice.files) append(chosen, all_shards(files, name));
  if (chosen.empty() && choice.tag.empty()) {
    // A pipeline of diffusers has a directory for each of its models.
    const Json pipeline = read_model_json(files, "model_index.json");
    for (const auto& part : pipeline.fields()) append(chosen, safetensors_in(files, part.first + "/"));
    if (chosen.empty()) chosen = safetensors_in(files, "");
  }
  if (chosen.empty()) chosen = gguf_in(files, choice);
  if (chosen.empty()) {
    const auto* pickle = first_where(files.names, [](const std::string& name) {
      return matches_any({"*pytorch_model*.bin", "*.pt", "*.pth", "*.ckpt"}, name);
    });
    if (pickle == nullptr) throw MissingWeights(msg::no_weights_in(files.location));
    throw MissingWeights(
        msg::cannot_read_model({.path = join_path(files.location, *pickle), .reason = msg::pickled_weights()}));
  }
  for (const auto& name : chosen) {
    if (!has(files.names, name))
      throw MissingWeights(msg::shard_is_missing({.file = name, .location = files.location}));
    if (file_name(name) != "adapter_model.safetensors") continue;
    const Json adapter = read_model_json(files, beside(name, "adapter_config.json"));
    throw Error(msg::only_an_adapter({.base = adapter["base_model_name_or_path"].text(), .location = files.location}));
  }
  return chosen;
}

}  // namespace

Model read_model(const ModelTable& table, const ModelFiles& files, const ModelChoice& choice) {
  Model model{.location = files.location, .files = choose_weights(files, choice)};
  Json settings;
  constexpr std::size_t at_once = 8;
  for (std::size_t first = 0; first < model.files.size(); first += at_once) {
    std::vector<Task<WeightsHeader>> tasks;
    for (std::size_t i = first; i < std::min(first + at_once, model.files.size()); ++i) {
      tasks.emplace_back([&table, &files, name = model.files[i]] {
        return in_model_file(files, name, [&](const ByteSource& file) { return read_weights_header(table, file); });
      });
    }
    // All must have ended before one throws, since they borrow the table and the files.
    for (const auto& task : tasks) {
      while (!task.done_within(std::chrono::hours(1))) continue;
    }
    for (auto& task : tasks) {
      WeightsHeader header = task.get();
      if (settings.fields().empty()) settings = header.metadata;
      model.format = header.format;
      for (auto& tensor : header.tensors) model.tensors.emplace_back(std::move(tensor));
    }
  }
  std::string described_in = model.files.front();
  if (model.tensors.empty()) throw Error(msg::no_weights_in(join_path(files.location, described_in)));
  if (model.format == WeightsFormat::safetensors && !has(files.names, "model_index.json")) {
    described_in = beside(described_in, "config.json");
    settings = read_model_json(files, described_in);
  }
  try {
    model.shape = shape_of(table, model.format, settings, model.tensors);
  } catch (const Error& error) {
    throw Error(msg::cannot_read_model({.path = join_path(files.location, described_in), .reason = error.message()}));
  }
  return model;
}

}  // namespace gpuready
