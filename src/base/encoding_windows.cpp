#include <windows.h>

#include <cstring>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace gpuready {

std::string convert_encoding(std::string_view bytes, const std::string& from, const std::string& to) {
  const auto page_of = [](const std::string& name) -> UINT {
    if (name == encoding::latin1) return 28591;
    return name == encoding::utf8 ? CP_UTF8 : leading_number(after(name, "CP")).value_or(-1);
  };
  if (bytes.empty()) return "";
  const int size = static_cast<int>(bytes.size());
  std::wstring wide(bytes.size(), L'\0');
  if (from.starts_with("UTF-16")) {
    std::memcpy(wide.data(), bytes.data(), bytes.size());
    wide.resize(bytes.size() / 2);
    for (wchar_t& unit : wide) unit = from == encoding::utf16be ? _byteswap_ushort(unit) : unit;
  } else {
    wide.resize(MultiByteToWideChar(page_of(from), 0, bytes.data(), size, wide.data(), size));
  }
  std::string output(3 * wide.size(), '\0');
  output.resize(WideCharToMultiByte(page_of(to), 0, wide.data(), static_cast<int>(wide.size()), output.data(),
                                    static_cast<int>(output.size()), nullptr, nullptr));
  return output.empty() ? std::string(bytes) : output;
}

}  // namespace gpuready
