#include "config/node.hpp"

#include <cmath>

#include "msg/config.hpp"

namespace gpuready {

const Node& Node::operator[](std::string_view name) const {
  static const Node absent;
  const Node* found = &absent;
  for (const auto& item : items) {
    if (kind == Kind::map && item.key == name) found = &item;
  }
  return *found;
}

Strings Node::texts() const {
  if (kind != Kind::list) return value.empty() ? Strings() : Strings{value};
  Strings values;
  for (const auto& item : items) values.push_back(item.value);
  return values;
}

void check_node_limits(std::size_t count, std::size_t depth, int line) {
  constexpr std::size_t most_nodes = 200'000;
  constexpr std::size_t deepest = 64;
  if (count > most_nodes) throw SyntaxError(line, msg::too_many_values(most_nodes));
  if (depth > deepest) throw SyntaxError(line, msg::too_deep(deepest));
}

std::optional<std::uint64_t> docker_size(std::string_view text) {
  const std::string plain = lower(text);
  const auto unit = std::min(plain.find_first_not_of("0123456789."), plain.size());
  const auto digits = std::string_view(plain).substr(0, unit);
  const auto whole = parse_number(before(digits, "."));
  const auto fraction = after(digits, ".").substr(0, 6);
  const auto suffix = trim(std::string_view(plain).substr(unit));
  const auto power = suffix.empty() ? 0 : std::string_view("bkmgtp").find(suffix.front());
  if (!whole || power == std::string_view::npos) return std::nullopt;
  const double part = static_cast<double>(parse_number(fraction).value_or(0)) / std::pow(10, fraction.size());
  return static_cast<std::uint64_t>(std::min((static_cast<double>(*whole) + part) * std::pow(1024, power), 1e18));
}

}  // namespace gpuready
