#pragma once

#include <functional>

#include "config/node.hpp"
#include "knowledge/containers.hpp"
#include "machine/fact.hpp"

namespace gpuready {

struct ShapeRules {
  std::string file;
  /// Null may stand for any value.
  bool null_is_absent = false;
  /// Whether a key that its shape does not list is allowed after all.
  std::function<bool(const std::string&)> allows = [](const std::string&) { return false; };
};

/// Returns the ways in which `node` differs from a shape of data/formats.toml, sorted by line.
std::vector<ConfigFault> check_shape(const FormatTable& formats, const Node& node, const std::string& shape,
                                     const ShapeRules& rules);

void sort_by_line(std::vector<ConfigFault>& faults);

/// Returns the one of `known` that `typed` is probably a typing error for, or nothing.
std::optional<std::string> similar_word(std::string_view typed, const Strings& known);

}  // namespace gpuready
