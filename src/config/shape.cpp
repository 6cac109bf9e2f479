#include "config/shape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {
namespace {

using Kind = Node::Kind;

std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == other[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::string in_words(const std::string& type) {
  static const std::map<std::string, std::string> names{{"integer", "a whole number"},
                                                        {"~whole", "a whole number"},
                                                        {"number", "a number"},
                                                        {"~amount", "a number"},
                                                        {"boolean", "true or false"},
                                                        {"~flag", "true or false"},
                                                        {"null", "empty"},
                                                        {"'", "empty"},
                                                        {"text", "text"},
                                                        {"~count", "all"},
                                                        {"~size", "a size such as \"2g\""},
                                                        {"~duration", "a time such as 30s"},
                                                        {"~address", "an IP address"},
                                                        {"~url", "an http or https URL"},
                                                        {"~port", "ports such as \"8888:8888\""},
                                                        {"~label", "NAME=VALUE"},
                                                        {"~name", "a name of two or more letters"},
                                                        {"~policy", "a policy such as always"},
                                                        {"~host", "NAME:ADDRESS"},
                                                        {"~mount", "SOURCE:TARGET"},
                                                        {"~domain", "a domain"},
                                                        {"~level", "a level such as info"},
                                                        {"~socket", "a socket's address"}};
  if (names.contains(type)) return names.at(type);
  return type.starts_with('[')                            ? "a list"
         : type.starts_with('{') || type.starts_with('@') ? "a mapping"
                                                          : type.substr(1);
}

class Checker {
 public:
  Checker(const FormatTable& formats, const ShapeRules& rules) : formats_(formats), rules_(rules) {}

  void check(const Node& node, const std::string& type, const std::string& name) {
    if (node.kind == Kind::null && rules_.null_is_absent) return;
    const Strings choices = choices_of(type);
    const auto* choice = first_where(choices, [&](const std::string& one) { return admits(one, node); });
    if (choice == nullptr) {
      Strings wanted;
      for (const auto& one : choices) add_once(wanted, in_words(one));
      return fail(node, strf("{} must be {}", name, join(wanted, " or ")));
    }
    if (choice->starts_with('@')) return check_members(node, formats_.shapes.at(choice->substr(1)), name);
    if (!choice->starts_with('[') && !choice->starts_with('{')) return;
    for (const auto& item : node.items)
      check(item, choice->substr(1, choice->size() - 2), node.kind == Kind::map ? item.key : "an entry of " + name);
  }

  std::vector<ConfigFault> faults;

 private:
  [[nodiscard]] Strings choices_of(std::string_view type) const {
    Strings choices;
    int depth = 0;
    for (std::size_t start = 0, at = 0; at <= type.size(); ++at) {
      const char c = at == type.size() ? '|' : type[at];
      depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      if (c != '|' || depth != 0) continue;
      const std::string piece(type.substr(start, at - start));
      if (piece.starts_with('=')) {
        append(choices, choices_of(formats_.types.at(piece.substr(1))));
      } else {
        choices.push_back(piece);
      }
      start = at + 1;
    }
    return choices;
  }

  [[nodiscard]] bool admits(const std::string& type, const Node& node) const {
    switch (node.kind) {
      case Kind::list:
        return type == "any" || type.starts_with('[');
      case Kind::map:
        return type == "any" || type.starts_with('{') || type.starts_with('@');
      case Kind::text:
        return type == "any" || type == "text" || type == "'" + node.value ||
               (type.starts_with('~') && formats_.patterns.at(type.substr(1)).in(node.value));
      case Kind::integer:
        return type == "any" || type == "integer" || type == "number";
      default:
        return type == "any" || type == (node.kind == Kind::number    ? "number"
                                         : node.kind == Kind::boolean ? "boolean"
                                                                      : "null");
    }
  }

  void check_members(const Node& node, const std::map<std::string, std::string>& shape, const std::string& name) {
    Strings keys;
    for (const auto& entry : shape) {
      keys.emplace_back(before(entry.first, "!"));
      if (entry.first.ends_with('!') && node[keys.back()].kind == Kind::absent)
        fail(node, strf("{} lacks {}", name, keys.back()));
    }
    for (const auto& member : node.items) {
      if (has(keys, member.key)) {
        check(member, shape.at(shape.contains(member.key) ? member.key : member.key + "!"), member.key);
      } else if (!shape.contains("*") && !rules_.allows(member.key)) {
        fail(member, strf("{} is not a key of {}{}", member.key, name, did_you_mean(member.key, keys)));
      }
    }
  }

  void fail(const Node& node, std::string message) { faults.push_back({{rules_.file, node.line}, std::move(message)}); }

  const FormatTable& formats_;
  const ShapeRules& rules_;
};

}  // namespace

std::vector<ConfigFault> check_shape(const FormatTable& formats, const Node& node, const std::string& shape,
                                     const ShapeRules& rules) {
  Checker checker(formats, rules);
  checker.check(node, "@" + shape, "the file");
  std::stable_sort(checker.faults.begin(), checker.faults.end(),
                   [](const ConfigFault& a, const ConfigFault& b) { return a.place.line < b.place.line; });
  return std::move(checker.faults);
}

std::string did_you_mean(std::string_view typed, const Strings& known) {
  const std::string plain = lower(typed.substr(0, 64));
  std::size_t nearest = plain.size() < 6 ? 2 : 3;
  std::string hint;
  for (const auto& word : known) {
    const std::size_t distance = edit_distance(plain, lower(word));
    if (distance >= nearest) continue;
    nearest = distance;
    hint = strf("; did you mean {}?", word);
  }
  return hint;
}

}  // namespace gpuready
