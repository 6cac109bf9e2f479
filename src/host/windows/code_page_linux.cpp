#include <iconv.h>

#include <cstdint>
#include <map>
#include <memory>

#include "host/windows/code_page.hpp"

namespace gpuready {
namespace {

std::string name_of(int page) { return page == utf8_page ? "UTF-8" : "CP" + std::to_string(page); }

using Converter = std::shared_ptr<void>;

/// Null if the system lacks the page, as a slim image may.
Converter open_converter(int from, int to) {
  iconv_t opened = iconv_open(name_of(to).c_str(), name_of(from).c_str());
  return reinterpret_cast<std::intptr_t>(opened) == -1 ? nullptr : Converter(opened, iconv_close);
}

std::string convert(int from, int to, std::string_view bytes) {
  // Opening one loads a library, so each is kept.
  thread_local std::map<std::pair<int, int>, Converter> converters;
  const auto [entry, fresh] = converters.try_emplace({from, to});
  if (fresh) entry->second = open_converter(from, to);
  iconv_t converter = entry->second.get();
  if (converter == nullptr) return std::string(bytes);

  std::string input(bytes);
  std::string output(3 * input.size(), '\0');
  char* in = input.data();
  char* out = output.data();
  std::size_t in_left = input.size();
  std::size_t out_left = output.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) && out_left > 0) {
    // Windows maps the five unassigned bytes of page 1252 to control characters, and back.
    const bool control = from == utf8_page && *in == '\xC2' && in_left > 1;
    *out++ = control ? in[1] : '?';
    --out_left;
    do {
      ++in;
    } while (--in_left > 0 && from == utf8_page && (*in & 0xC0) == 0x80);
  }
  return output.substr(0, output.size() - out_left);
}

}  // namespace

std::string from_code_page(int page, std::string_view bytes) { return convert(page, utf8_page, bytes); }

std::string to_code_page(int page, std::string_view text) { return convert(utf8_page, page, text); }

}  // namespace gpuready
