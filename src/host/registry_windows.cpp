#include <array>
#include <memory>

#include "host/api_windows.hpp"
#include "host/registry.hpp"

namespace gpuready {
namespace {

using OpenKey = std::unique_ptr<HKEY__, decltype(&RegCloseKey)>;

OpenKey open(const std::string& path) {
  HKEY key = nullptr;
  const bool opened = RegOpenKeyExW(path.starts_with("HKCU") ? HKEY_CURRENT_USER : HKEY_LOCAL_MACHINE,
                                    native::widen(replace_all(after(path, "/"), "/", "\\")).c_str(), 0, KEY_READ,
                                    &key) == ERROR_SUCCESS;
  return {opened ? key : nullptr, RegCloseKey};
}

}  // namespace

std::optional<RegistryKey::Value> RegistryKey::value(const std::string& name) const {
  const OpenKey key = open(path_);
  std::string data(65536, '\0');
  DWORD size = data.size();
  DWORD type = 0;
  if (!key || RegQueryValueExW(key.get(), native::widen(name).c_str(), nullptr, &type,
                               reinterpret_cast<BYTE*>(data.data()), &size) != ERROR_SUCCESS) {
    return std::nullopt;
  }
  return Value{type == REG_SZ || type == REG_EXPAND_SZ || type == REG_MULTI_SZ, data.substr(0, size)};
}

std::optional<Strings> RegistryKey::child_names() const {
  constexpr DWORD most = 4096;
  const OpenKey key = open(path_);
  if (!key) return std::nullopt;
  Strings names;
  std::array<wchar_t, 256> name{};
  for (DWORD i = 0; i < most && RegEnumKeyW(key.get(), i, name.data(), name.size()) == ERROR_SUCCESS; ++i) {
    names.push_back(native::narrow(name.data()));
  }
  return names;
}

}  // namespace gpuready
