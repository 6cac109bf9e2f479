#include "base/error.hpp"
#include "model/header.hpp"
#include "msg/model.hpp"

namespace gpuready {

WeightsHeader read_safetensors(const ModelTable& table, const ByteSource& file) {
  const std::uint64_t length = u64(file.read(0, 8), 0);
  if (length > ByteSource::largest_read) throw Error(msg::header_too_large(format_size(ByteSource::largest_read)));
  require_weights(file, 8, 0, length);
  const Json entries = Json::parse(file.read(8, length));
  WeightsHeader header{WeightsFormat::safetensors};
  std::uint64_t total = 0;
  for (const auto& entry : entries.fields()) {
    const std::string& name = entry.first;
    if (name == "__metadata__") continue;
    const auto numbers = [&](const char* key) {
      if (entry.second[key].kind() != Json::Kind::list) throw Error(msg::bad_tensor(name));
      std::vector<std::uint64_t> all;
      for (const Json& item : entry.second[key].items()) {
        const auto number = item.unsigned_integer();
        if (!number) throw Error(msg::bad_tensor(name));
        all.push_back(*number);
      }
      return all;
    };
    const auto shape = numbers("shape");
    const auto span = numbers("data_offsets");
    const std::string type_name = entry.second["dtype"].text();
    const TensorType* type = row_named(table.tensor_types, type_name);
    if (type == nullptr) throw Error(msg::unknown_tensor_type({.tensor = name, .type = type_name}));
    const Tensor& tensor = header.tensors.emplace_back(name, *type, shape);
    if (span.size() != 2 || span[1] < span[0] || span[1] - span[0] != tensor.bytes) throw Error(msg::bad_tensor(name));
    require_weights(file, 8 + length, span[0], tensor.bytes);
    total += tensor.bytes;
    if (total > file.size()) throw Error(msg::tensors_overlap());
  }
  return header;
}

}  // namespace gpuready
