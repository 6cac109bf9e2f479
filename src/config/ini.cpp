#include "config/ini.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "config/shape.hpp"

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

/// Why WSL passes over a setting that bears on GPU work, if it does.
std::string fault_of(const IniFile& ini, const IniFile::Setting& setting) {
  static const Pattern size("^[0-9]+(?:B|[KMGT]B?)?$");
  const Strings keys{"memory", "swap", "processors", "gpusupport", "safemode"};
  const std::string key(after(setting.name, "."));
  if (!has(keys, key)) {
    const std::string hint = setting.name.starts_with("wsl2.") ? did_you_mean(key, keys) : "";
    return hint.empty() ? "" : strf("{} is not a key{}", key, hint);
  }
  if (!setting.name.starts_with("wsl2.")) return key + " belongs under [wsl2]";
  if (const auto* first = ini.find(setting.name); first != &setting)
    return strf("{} is set on line {} already, and the first one counts", key, first->line);
  if ((key == "memory" || key == "swap") && !size.in(setting.value))
    return strf("{} is not a size: write a whole number and capitals with no blank, as in 8GB", setting.value);
  return (key == "gpusupport" || key == "safemode") && !ini.flag(setting.name) ? key + " must be true or false" : "";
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
  for (const int line : ini.bad_lines)
    settings.faults.push_back({{file, line}, "this is neither a [section], a key=value nor a # comment"});
  for (const auto& setting : ini.settings) {
    if (std::string fault = fault_of(ini, setting); !fault.empty()) {
      settings.faults.push_back({{file, setting.line}, std::move(fault)});
    } else if (setting.name == "wsl2.memory" || setting.name == "wsl2.swap") {
      (setting.name == "wsl2.swap" ? settings.swap : settings.memory) = docker_size(setting.value);
    }
  }
  if (settings.memory == 0) settings.memory.reset();  // which stands for the default
  if (ini.flag("wsl2.gpusupport") == false) settings.gpu_off = "gpuSupport=false";
  if (ini.flag("wsl2.safemode") == true) settings.gpu_off = "safeMode=true";
  std::stable_sort(settings.faults.begin(), settings.faults.end(),
                   [](const ConfigFault& a, const ConfigFault& b) { return a.place.line < b.place.line; });
  settings.faults.resize(std::min<std::size_t>(settings.faults.size(), 100));
  return settings;
}

}  // namespace gpuready
