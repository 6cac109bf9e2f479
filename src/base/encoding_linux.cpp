#include <iconv.h>

#include <cstdint>
#include <map>
#include <memory>

#include "base/encoding.hpp"

namespace gpuready {

std::string convert_encoding(std::string_view bytes, const std::string& from, const std::string& to) {
  // Opening a converter loads a library, so each is kept. It is null if a slim image lacks that library.
  thread_local std::map<std::pair<std::string, std::string>, std::shared_ptr<void>> converters;
  const auto [entry, fresh] = converters.try_emplace({from, to});
  if (fresh) {
    iconv_t opened = iconv_open(to.c_str(), from.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) != -1) entry->second.reset(opened, iconv_close);
  }
  if (!entry->second) return std::string(bytes);

  const std::string_view replacement = to == encoding::utf8 ? replacement_character : "?";
  const std::size_t unit = from.starts_with("UTF-16") ? 2 : 1;
  std::string output(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = output.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = output.size();
  while (in_left > 0 && iconv(entry->second.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1)) {
    const std::size_t added = replacement.copy(out, out_left);
    out += added;
    out_left -= added;
    in += std::min(unit, in_left);
    in_left -= std::min(unit, in_left);
  }
  output.resize(output.size() - out_left);
  return output;
}

}  // namespace gpuready
