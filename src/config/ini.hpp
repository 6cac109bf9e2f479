#pragma once

#include "machine/windows/windows.hpp"

// wsl.conf and .wslconfig, read as WSL reads them: names ignore case, only # starts a comment, and the first of two
// settings wins.
namespace gpuready {

struct IniFile {
  struct Setting {
    /// "wsl2.memory", in lower case.
    std::string name;
    std::string value;
    int line = 0;
  };

  explicit IniFile(std::string_view text);
  [[nodiscard]] const Setting* find(std::string_view name) const;
  /// Nothing if it is not set, or not to true, false, 1 or 0.
  [[nodiscard]] std::optional<bool> flag(std::string_view name) const;

  std::vector<Setting> settings;
  /// The lines that are neither a section nor a setting.
  std::vector<int> bad_lines;
};

WslSettings read_wslconfig(const std::string& file, std::string_view text);

}  // namespace gpuready
