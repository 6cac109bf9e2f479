#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/node.hpp"
#include "knowledge/containers.hpp"
#include "machine/source_line.hpp"

namespace gpuready {

struct ShapeRules {
  std::string file;
  /// Null may stand for any value.
  bool null_is_absent = false;
  /// Whether a key that its shape does not list is allowed after all.
  std::function<bool(const std::string&)> allows = [](const std::string&) { return false; };
};

/// Where `node` departs from a shape of data/formats.toml, by line.
std::vector<ConfigFault> check_shape(const FormatTable& formats, const Node& node, const std::string& shape,
                                     const ShapeRules& rules);

/// "; did you mean memory?", if one of `known` is a slip of the fingers away from `typed`. Otherwise empty.
std::string did_you_mean(std::string_view typed, const Strings& known);

}  // namespace gpuready
