#include "host/windows/registry.hpp"

#include "base/bytes.hpp"
#include "base/encoding.hpp"
#include "base/path.hpp"

namespace gpuready {

std::string RegistryKey::name() const { return file_name(path_); }

std::vector<RegistryKey> RegistryKey::children() const {
  std::vector<RegistryKey> keys;
  for (const auto& child : child_names().value_or(Strings())) keys.push_back(*this / child);
  return keys;
}

std::string RegistryKey::text(const std::string& name) const {
  const auto found = value(name);
  if (!found || !found->is_text) return "";
  return join(words(convert_encoding(found->bytes, encoding::utf16le), std::string_view("\0", 1)), "\n");
}

std::optional<std::uint64_t> RegistryKey::number(const std::string& name) const {
  const auto found = value(name);
  if (found && found->is_text) return parse_number(trim(text(name)));
  if (!found || (found->bytes.size() != 4 && found->bytes.size() != 8)) return std::nullopt;
  return little_endian(found->bytes, 0, found->bytes.size());
}

std::optional<std::string> RegistryKey::bytes(const std::string& name) const {
  const auto found = value(name);
  return found ? std::optional(found->bytes) : std::nullopt;
}

std::optional<bool> RegistryKey::expands(const std::string& name) const {
  const auto found = value(name);
  return found ? std::optional(found->expands) : std::nullopt;
}

}  // namespace gpuready
