#include "config/variables.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

constexpr std::size_t longest_value = 1U << 20U;

std::string_view leading_name(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() &&
         (is_letter(text[length]) || text[length] == '_' || (length > 0 && is_digit(text[length]))))
    ++length;
  return text.substr(0, length);
}

/// `text` starts with the opening brace.
std::string_view between_braces(std::string_view text) {
  constexpr int deepest = 16;
  int depth = 0;
  for (std::size_t at = 0; at < text.size() && depth <= deepest; ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return text.substr(1, at - 1);
  }
  throw Error(msg::brace_not_closed());
}

std::string braced_value(std::string_view inner, const Lookup& lookup) {
  const std::string name(leading_name(inner));
  const auto value = lookup(name);
  auto rest = inner.substr(name.size());
  if (!name.empty() && rest.empty()) return value.value_or("");
  const bool set = value && (!rest.starts_with(':') || !value->empty());
  if (rest.starts_with(':')) rest.remove_prefix(1);
  if (name.empty() || rest.empty() || !contains("-+?", rest.substr(0, 1)))
    throw Error(msg::not_a_variable(strf("${{{}}}", inner)));
  if (rest.front() == '+') return set ? expand_variables(rest.substr(1), lookup) : "";
  if (set) return *value;
  if (rest.front() == '?') throw Error(msg::variable_required(name));
  return expand_variables(rest.substr(1), lookup);
}

}  // namespace

std::string expand_variables(std::string_view text, const Lookup& lookup) {
  std::string result;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    const auto name = leading_name(text);
    if (text.starts_with('{')) {
      const auto inner = between_braces(text);
      result += braced_value(inner, lookup);
      text.remove_prefix(inner.size() + 2);
    } else {
      result += name.empty() ? "$" : lookup(std::string(name)).value_or("");
      text.remove_prefix(text.starts_with('$') ? 1 : name.size());
    }
    if (result.size() > longest_value) throw Error(msg::value_too_long());
  }
  return result.append(text);
}

std::string expand_or_keep(const std::string& text, const Lookup& lookup) try {
  return expand_variables(text, lookup);
} catch (const Error&) {
  return text;
}

Strings shell_words(std::string_view text) {
  Strings result;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && contains(" \t\n&|;", {&c, 1})) {
      if (c != ' ' && c != '\t') result.emplace_back(";");
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) result.emplace_back();
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      result.back().push_back(c == '\\' && quote != '\'' && at + 1 < text.size() ? text[++at] : c);
    }
  }
  return result;
}

Variables read_env_file(std::string_view text, const Lookup& lookup) {
  Variables variables;
  const Lookup known = [&](const std::string& name) {
    const auto value = lookup(name);
    return value || !variables.contains(name) ? value : variables.at(name);
  };
  std::size_t total = 0;
  for (const auto& line : lines(text)) {
    const auto setting = trim(line).starts_with("export ") ? trim(after(line, "export ")) : trim(line);
    if (!contains(setting, "=") || setting.starts_with('#')) continue;
    const auto written = trim(after(setting, "="));
    const bool quoted = written.starts_with('"') || written.starts_with('\'');
    std::string value(quoted ? before(written.substr(1), written.substr(0, 1)) : trim(before(written, " #")));
    if (!written.starts_with('\'') && total < 8 * longest_value) value = expand_or_keep(value, known);
    total += value.size();
    variables[std::string(trim(before(setting, "=")))] = std::move(value);
  }
  return variables;
}

}  // namespace gpuready
