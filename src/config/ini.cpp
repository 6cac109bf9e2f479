#include "config/ini.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "config/shape.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

bool is_name(std::string_view text) {
  return !text.empty() && is_letter(text.front()) && all_of(text, [](char c) { return is_letter(c) || is_digit(c); });
}

std::string without_quotes_and_comment(std::string_view text) {
  std::string value;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && (quoted || text[at] != '#'); ++at) {
    if (text[at] == '"') {
      quoted = !quoted;
    } else {
      value.push_back(text[text[at] == '\\' && at + 1 < text.size() ? ++at : at]);
    }
  }
  return std::string(trim(value));
}

/// Returns why WSL skips a setting that affects GPU work, if it does.
std::optional<Message> fault_of(const IniFile& ini, const IniFile::Setting& setting) {
  static const Pattern size("^[0-9]+(?:B|[KMGT]B?)?$");
  const Strings keys{"memory", "swap", "processors", "gpusupport", "safemode"};
  const std::string key(after(setting.name, "."));
  if (!has(keys, key)) {
    const auto similar = setting.name.starts_with("wsl2.") ? similar_word(key, keys) : std::nullopt;
    if (!similar) return std::nullopt;
    return msg::wsl_unknown_key({.key = key, .similar = *similar});
  }
  if (!setting.name.starts_with("wsl2.")) return msg::wsl_wrong_section(key);
  if (const auto* first = ini.find(setting.name); first != &setting)
    return msg::wsl_set_twice({.key = key, .line = first->line});
  if ((key == "memory" || key == "swap") && !size.in(setting.value)) return msg::wsl_bad_size(setting.value);
  if ((key == "gpusupport" || key == "safemode") && !ini.flag(setting.name)) return msg::wsl_bad_flag(key);
  return std::nullopt;
}

}  // namespace

IniFile::IniFile(std::string_view text) {
  std::string section;
  int number = 0;
  for (const auto& raw : split(text, "\n")) {
    ++number;
    const auto line = trim(before(raw, "#"));
    if (line.empty()) continue;
    const auto key = trim(before(line, "="));
    if (line.starts_with('[') && line.ends_with(']') && is_name(line.substr(1, line.size() - 2))) {
      section = trim(line, "[]");
    } else if (is_name(key) && contains(line, "=")) {
      settings.push_back({lower(strf("{}.{}", section, key)), without_quotes_and_comment(after(raw, "=")), number});
    } else {
      bad_lines.push_back(number);
    }
  }
}

const IniFile::Setting* IniFile::find(std::string_view name) const {
  return first_where(settings, [&](const Setting& setting) { return setting.name == name; });
}

std::optional<bool> IniFile::flag(std::string_view name) const {
  const std::string value = find(name) == nullptr ? "" : lower(find(name)->value);
  if (value == "true" || value == "1") return true;
  return value == "false" || value == "0" ? std::optional(false) : std::nullopt;
}

WslSettings read_wslconfig(const std::string& file, std::string_view text) {
  const IniFile ini(text);
  WslSettings settings{.file = file};
  for (const int line : ini.bad_lines) settings.faults.push_back({{file, line}, msg::wsl_bad_line()});
  for (const auto& setting : ini.settings) {
    if (const auto fault = fault_of(ini, setting)) {
      settings.faults.push_back({{file, setting.line}, *fault});
    } else if (setting.name == "wsl2.memory" || setting.name == "wsl2.swap") {
      (setting.name == "wsl2.swap" ? settings.swap : settings.memory) = docker_size(setting.value);
    }
  }
  if (settings.memory == 0) settings.memory.reset();  // which stands for the default
  if (ini.flag("wsl2.gpusupport") == false) settings.gpu_off = "gpuSupport=false";
  if (ini.flag("wsl2.safemode") == true) settings.gpu_off = "safeMode=true";
  sort_by_line(settings.faults);
  settings.faults.resize(std::min<std::size_t>(settings.faults.size(), 100));
  return settings;
}

}  // namespace gpuready
