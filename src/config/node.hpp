#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpuready {

/// A value of a JSON or YAML file, which knows its line. It keeps both parsers' heavy headers in one file each.
struct Node {
  enum class Kind { absent, null, boolean, integer, number, text, list, map };
  static constexpr std::size_t most_nodes = 200'000;
  static constexpr std::size_t deepest = 64;

  Kind kind = Kind::absent;
  /// A scalar, as it is spelled.
  std::string value;
  /// For a member of a map, whose line is then its key's.
  std::string key;
  int line = 0;
  std::vector<Node> items;
  /// The keys of a map that are tagged !reset or !override: what earlier Compose files give them is dropped.
  Strings replaced;

  /// An absent node if there is no such member. Of two, the last.
  const Node& operator[](std::string_view name) const;
  explicit operator bool() const { return kind != Kind::absent && kind != Kind::null; }
  [[nodiscard]] bool is_true() const { return kind == Kind::boolean && lower(value) == "true"; }
  /// The scalars of a list, or the one scalar.
  [[nodiscard]] Strings texts() const;
};

class SyntaxError : public Error {
 public:
  SyntaxError(int at, const std::string& message) : Error(message), line(at) {}
  int line;
};

/// These throw SyntaxError. The text is UTF-8 with LF line ends.
Node parse_json(std::string_view text);
/// JSON with comments and trailing commas.
Node parse_jsonc(std::string_view text);
/// A node for each document, with aliases and merge keys resolved.
std::vector<Node> parse_yaml(std::string_view text);

/// A tool's answer; absent if it is malformed.
Node json_or_absent(std::string_view text);

/// "64m", "1.5GiB" or a number of bytes, as Docker reads it.
std::optional<std::uint64_t> docker_size(std::string_view text);

}  // namespace gpuready
