#include "host/windows/api_windows.hpp"
#include "host/windows/code_page.hpp"

namespace gpuready {

std::string from_code_page(int page, std::string_view bytes) {
  const int size = static_cast<int>(bytes.size());
  std::wstring wide(bytes.size(), L'\0');
  wide.resize(MultiByteToWideChar(page, 0, bytes.data(), size, wide.data(), size));
  return wide.empty() ? std::string(bytes) : native::narrow(wide);
}

std::string to_code_page(int page, std::string_view text) {
  const std::wstring wide = native::widen(text);
  std::string bytes(3 * wide.size(), '\0');
  bytes.resize(WideCharToMultiByte(page, 0, wide.data(), static_cast<int>(wide.size()), bytes.data(),
                                   static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

}  // namespace gpuready
