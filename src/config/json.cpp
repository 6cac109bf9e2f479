#include <algorithm>
#include <array>

#include "base/pattern.hpp"
#include "config/node.hpp"
#include "json/events.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

using Kind = Node::Kind;

class JsonBuilder final : public JsonEvents {
 public:
  Node parse(std::string_view text) && {
    if (const auto fault = stream_json(text, *this)) throw SyntaxError(line, verbatim(fault->reason));
    return std::move(open_.front().items.front());
  }

  void scalar(Json::Kind kind, std::string_view text) override { open_.back().items.push_back(make(kind, text)); }
  void key(std::string_view name) override {
    key_ = name;
    key_line_ = line;
  }
  void open(Json::Kind kind) override { open_.push_back(make(kind, "")); }
  void close(Json::Kind /*kind*/) override {
    Node done = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(done));
  }

 private:
  Node make(Json::Kind kind, std::string_view value) {
    constexpr std::array kinds{Kind::null, Kind::boolean, Kind::integer, Kind::number,
                               Kind::text, Kind::list,    Kind::map};
    check_node_limits(++count_, open_.size() - (kind == Json::Kind::list || kind == Json::Kind::object ? 0 : 1), line);
    const bool member = open_.back().kind == Kind::map;
    return {kinds.at(static_cast<std::size_t>(kind)), std::string(value), member ? key_ : "",
            member ? key_line_ : line};
  }

  std::vector<Node> open_{1};
  std::string key_;
  int key_line_ = 1;
  std::size_t count_ = 0;
};

}  // namespace

Node parse_json(std::string_view text) { return JsonBuilder().parse(text); }

// The line ends in a comment stay, so that the lines keep their numbers.
Node parse_jsonc(std::string_view text) {
  static const Pattern comment(R"((?s)("(?:[^"\\]|\\.)*"?)|//[^\n]*|/\*.*?(?:\*/|$))");
  static const Pattern last_comma(R"((?s)("(?:[^"\\]|\\.)*"?)|,([ \t\n]*[}\]]))");
  const auto line_ends = [&](std::size_t from, std::size_t to) {
    return std::count(&text[from], text.data() + to, '\n');
  };
  const std::string plain = comment.replace(text, [&](const Match& match) {
    const auto whole = text.substr(match.start, match.end - match.start);
    if (whole.starts_with("/*") && !whole.substr(2).ends_with("*/"))
      throw SyntaxError(1 + static_cast<int>(line_ends(0, match.start)), msg::comment_not_closed());
    return whole.starts_with('"') ? match.groups[0] : " " + std::string(line_ends(match.start, match.end), '\n');
  });
  return parse_json(last_comma.replace(plain, [](const Match& match) { return join(match.groups, ""); }));
}

Node json_or_absent(std::string_view text) try { return parse_json(text); } catch (const SyntaxError&) {
  return {};
}

}  // namespace gpuready
