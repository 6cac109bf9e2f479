#include <array>
#include <memory>

#include "host/files/file_error.hpp"
#include "host/windows/api_windows.hpp"
#include "host/windows/registry.hpp"
#include "msg/host.hpp"

namespace gpuready {
namespace {

using OpenKey = std::unique_ptr<HKEY__, decltype(&RegCloseKey)>;

HKEY hive_of(const std::string& path) { return path.starts_with("HKCU") ? HKEY_CURRENT_USER : HKEY_LOCAL_MACHINE; }

std::wstring below_hive(const std::string& path) { return native::widen(replace_all(after(path, "/"), "/", "\\")); }

OpenKey open(const std::string& path) {
  HKEY key = nullptr;
  const bool opened = RegOpenKeyExW(hive_of(path), below_hive(path).c_str(), 0, KEY_READ, &key) == ERROR_SUCCESS;
  return {opened ? key : nullptr, RegCloseKey};
}

void finish_change(const std::string& path, const std::string& name, LSTATUS status) {
  if (status != ERROR_SUCCESS && status != ERROR_FILE_NOT_FOUND)
    throw FileError(msg::cannot_write, path + "/" + name, native::error_text(status));
  if (path.ends_with("Environment"))
    SendMessageTimeoutW(HWND_BROADCAST, WM_SETTINGCHANGE, 0, reinterpret_cast<LPARAM>(L"Environment"), SMTO_ABORTIFHUNG,
                        1000, nullptr);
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
  return Value{type == REG_SZ || type == REG_EXPAND_SZ || type == REG_MULTI_SZ, data.substr(0, size),
               type == REG_EXPAND_SZ};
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

void RegistryKey::write(const std::string& name, const std::string& text, bool expanding) const {
  const std::wstring wide = native::widen(text);
  // A longer one would not be read back whole.
  constexpr std::size_t longest = 32766;
  if (wide.size() > longest) throw Error(msg::variable_too_long(name));
  finish_change(path_, name,
                RegSetKeyValueW(hive_of(path_), below_hive(path_).c_str(), native::widen(name).c_str(),
                                expanding ? REG_EXPAND_SZ : REG_SZ, wide.c_str(), (wide.size() + 1) * sizeof(wchar_t)));
}

void RegistryKey::erase(const std::string& name) const {
  finish_change(path_, name,
                RegDeleteKeyValueW(hive_of(path_), below_hive(path_).c_str(), native::widen(name).c_str()));
}

}  // namespace gpuready
