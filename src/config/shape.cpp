#include "config/shape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/list.hpp"
#include "msg/config.hpp"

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

Message describe_type(const std::string& type) {
  static const std::map<std::string, Message> names{
      {"integer", msg::type_whole()},      {"~whole", msg::type_whole()},
      {"number", msg::type_number()},      {"~amount", msg::type_number()},
      {"boolean", msg::type_flag()},       {"~flag", msg::type_flag()},
      {"null", msg::type_empty()},         {"'", msg::type_empty()},
      {"text", msg::type_text()},          {"~size", msg::type_size()},
      {"~duration", msg::type_duration()}, {"~address", msg::type_address()},
      {"~url", msg::type_url()},           {"~port", msg::type_port()},
      {"~label", msg::type_label()},       {"~name", msg::type_name()},
      {"~policy", msg::type_policy()},     {"~host", msg::type_host()},
      {"~mount", msg::type_mount()},       {"~domain", msg::type_domain()},
      {"~level", msg::type_level()},       {"~socket", msg::type_socket()},
      {"~count", verbatim("all")}};
  if (names.contains(type)) return names.at(type);
  if (type.starts_with('[')) return msg::type_list();
  return type.starts_with('{') || type.starts_with('@') ? msg::type_mapping() : verbatim(type.substr(1));
}

class Checker {
 public:
  Checker(const FormatTable& formats, const ShapeRules& rules) : formats_(formats), rules_(rules) {}

  void check(const Node& node, const std::string& type, const Message& name) {
    if (node.kind == Kind::null && rules_.null_is_absent) return;
    const Strings choices = choices_of(type);
    const auto* choice = first_where(choices, [&](const std::string& one) { return admits(one, node); });
    if (choice == nullptr) {
      Messages wanted;
      for (const auto& one : choices) add_once(wanted, describe_type(one));
      return fail(node, msg::wrong_type({.name = name, .wanted = list_or(wanted)}));
    }
    if (choice->starts_with('@')) return check_members(node, formats_.shapes.at(choice->substr(1)), name);
    if (!choice->starts_with('[') && !choice->starts_with('{')) return;
    for (const auto& item : node.items)
      check(item, choice->substr(1, choice->size() - 2),
            node.kind == Kind::map ? verbatim(item.key) : msg::entry_of(name));
  }

  std::vector<ConfigFault> faults;

 private:
  [[nodiscard]] Strings choices_of(std::string_view type) const {
    Strings choices;
    int depth = 0;
    for (std::size_t start = 0, at = 0; at <= type.size(); ++at) {
      const char c = at == type.size() ? '|' : type[at];
      if (c == '[' || c == '{') ++depth;
      if (c == ']' || c == '}') --depth;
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
    if (type == "any") return true;
    if (type.starts_with('[')) return node.kind == Kind::list;
    if (type.starts_with('{') || type.starts_with('@')) return node.kind == Kind::map;
    if (type.starts_with('~')) return node.kind == Kind::text && formats_.patterns.at(type.substr(1)).in(node.value);
    if (type == "number") return node.kind == Kind::integer || node.kind == Kind::number;
    if (type == "integer") return node.kind == Kind::integer;
    if (type == "boolean") return node.kind == Kind::boolean;
    if (type == "null") return !node;
    return node.kind == Kind::text && (type == "text" || type == "'" + node.value);
  }

  void check_members(const Node& node, const std::map<std::string, std::string>& shape, const Message& name) {
    Strings keys;
    for (const auto& entry : shape) {
      keys.emplace_back(before(entry.first, "!"));
      if (entry.first.ends_with('!') && node[keys.back()].kind == Kind::absent)
        fail(node, msg::missing_key({.key = keys.back(), .name = name}));
    }
    for (const auto& member : node.items) {
      if (has(keys, member.key)) {
        check(member, shape.at(shape.contains(member.key) ? member.key : member.key + "!"), verbatim(member.key));
      } else if (!shape.contains("*") && !rules_.allows(member.key)) {
        const auto similar = similar_word(member.key, keys);
        fail(member, similar ? msg::misspelled_key({.key = member.key, .name = name, .similar = *similar})
                             : msg::unknown_key({.key = member.key, .name = name}));
      }
    }
  }

  void fail(const Node& node, Message message) { faults.push_back({{rules_.file, node.line}, std::move(message)}); }

  const FormatTable& formats_;
  const ShapeRules& rules_;
};

}  // namespace

std::vector<ConfigFault> check_shape(const FormatTable& formats, const Node& node, const std::string& shape,
                                     const ShapeRules& rules) {
  Checker checker(formats, rules);
  checker.check(node, "@" + shape, msg::whole_file());
  sort_by_line(checker.faults);
  return std::move(checker.faults);
}

void sort_by_line(std::vector<ConfigFault>& faults) {
  std::stable_sort(faults.begin(), faults.end(),
                   [](const auto& a, const auto& b) { return a.place.line < b.place.line; });
}

std::optional<std::string> similar_word(std::string_view typed, const Strings& known) {
  const std::string plain = lower(typed.substr(0, 64));
  std::size_t nearest = plain.size() < 6 ? 2 : 3;
  std::optional<std::string> similar;
  for (const auto& word : known) {
    const std::size_t distance = edit_distance(plain, lower(word));
    if (distance >= nearest) continue;
    nearest = distance;
    similar = word;
  }
  return similar;
}

}  // namespace gpuready
