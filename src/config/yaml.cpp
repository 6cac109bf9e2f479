#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/node/node.h>  // parser.h declares a Node, which must not be taken for ours
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "base/pattern.hpp"
#include "config/node.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

using Kind = Node::Kind;

Kind kind_of_plain(const std::string& value) {
  static const Pattern boolean("^(?:true|True|TRUE|false|False|FALSE)$");
  static const Pattern integer("^[-+]?(?:[0-9][0-9_]*|0x[0-9a-fA-F_]+|0o[0-7_]+)$");
  static const Pattern number(R"(^[-+]?(?:\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+)(?:[eE][-+]?[0-9]+)?$)");
  if (boolean.in(value)) return Kind::boolean;
  if (integer.in(value)) return Kind::integer;
  return number.in(value) ? Kind::number : Kind::text;
}

bool replaces(const std::string& tag) { return tag == "!reset" || tag == "!override"; }

/// Until a value is paired with its key, that member holds Compose's tag.
Node tagged(Kind kind, const std::string& value, const std::string& tag, const YAML::Mark& mark) {
  return {kind, value, replaces(tag) ? tag : "", mark.line + 1};
}

struct Extent {
  std::size_t nodes = 1;
  std::size_t depth = 1;
};

Extent extent_of(const Node& node) {
  Extent extent{1 + (node.value.size() + node.key.size()) / 64};
  for (const auto& item : node.items) {
    const Extent inner = extent_of(item);
    extent = {extent.nodes + inner.nodes, std::max(extent.depth, inner.depth + 1)};
  }
  return extent;
}

/// A map's items arrive as key, value, key, value. Its own keys win over those that `<<` brings.
void pair_up(Node& map) {
  std::vector<Node> members;
  std::vector<Node> inherited;
  std::set<std::string> keys;
  for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) {
    const Node& key = map.items[i];
    Node& value = map.items[i + 1];
    if (key.kind == Kind::map || key.kind == Kind::list) throw SyntaxError(key.line, msg::key_not_text());
    if (!keys.insert(key.value).second) throw SyntaxError(key.line, msg::duplicate_key(key.value));
    if (replaces(value.key)) map.replaced.push_back(key.value);
    if (value.key == "!reset") continue;
    value.key = key.value;
    value.line = key.line;
    if (key.value != "<<") {
      members.push_back(std::move(value));
      continue;
    }
    for (const Node& source : value.kind == Kind::list ? value.items : std::vector{value}) {
      if (source.kind != Kind::map) throw SyntaxError(key.line, msg::bad_merge());
      inherited.insert(inherited.end(), source.items.begin(), source.items.end());
    }
  }
  for (auto& member : inherited) {
    if (keys.insert(member.key).second) members.push_back(std::move(member));
  }
  map.items = std::move(members);
}

class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(const Strings& rows) : rows_(rows) {}

  std::vector<Node> documents() && { return std::move(open_.front().node.items); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reads a stray comma as endless empty documents.
    if (mark.pos == std::exchange(last_start_, mark.pos)) throw SyntaxError(mark.line + 1, msg::bad_value_start());
    // It also starts one wherever a line is indented less than the first.
    const bool announced = mark.line < std::ssize(rows_) && rows_[mark.line].starts_with("---");
    if (!announced && !open_.front().node.items.empty()) throw SyntaxError(mark.line + 1, msg::indented_less());
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({Kind::null, "", "", mark.line + 1}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor)) throw SyntaxError(mark.line + 1, msg::alias_in_anchor());
    count(extent_of(anchors_.at(anchor)), mark.line + 1);
    add(anchors_.at(anchor), YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    add(tagged(tag == "?" || replaces(tag) ? kind_of_plain(value) : Kind::text, value, tag, mark), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    enter(tagged(Kind::list, "", tag, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    enter(tagged(Kind::map, "", tag, mark), anchor);
  }
  void OnSequenceEnd() override { leave(); }
  void OnMapEnd() override {
    pair_up(open_.back().node);
    leave();
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
  };

  /// Aliases multiply, so that a short file can stand for an endless one.
  void count(Extent extent, int line) {
    count_ += extent.nodes;
    check_node_limits(count_, open_.size() + extent.depth, line);
  }
  void add(Node node, YAML::anchor_t anchor) {
    count({anchor == YAML::NullAnchor ? 1 : extent_of(node).nodes, 0}, node.line);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    open_.back().node.items.push_back(std::move(node));
  }
  void enter(Node node, YAML::anchor_t anchor) {
    count({0, 1}, node.line);
    open_.push_back({std::move(node), anchor});
  }
  void leave() {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.node), done.anchor);
  }

  const Strings& rows_;
  std::vector<Open> open_{1};
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t count_ = 0;
  int last_start_ = -1;
};

/// yaml-cpp lets a tab pass as indentation, and an open quote run to the end of the file. Compose takes neither.
void check_tabs_and_quotes(const Strings& rows, const std::vector<Node>& documents) {
  const Message tab = msg::tab_indent();
  for (std::size_t i = 0; i < rows.size() && !rows.front().starts_with('{'); ++i) {
    if (rows[i].starts_with('\t') && trim(before(rows[i], "#")).empty())
      throw SyntaxError(static_cast<int>(i) + 1, tab);
  }
  std::vector<const Node*> pending;
  pending.reserve(documents.size());
  for (const auto& document : documents) pending.push_back(&document);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    const std::string_view row = rows.at(std::clamp<std::size_t>(node.line, 1, rows.size()) - 1);
    const bool in_block = !node.key.empty() ? trim(row, " \t-").starts_with(node.key) : trim(row).starts_with("- ");
    if (in_block && contains(row.substr(0, row.find_first_not_of(" \t")), "\t")) throw SyntaxError(node.line, tab);
    if (node.value.ends_with("end of the input ")) throw SyntaxError(node.line, msg::quote_not_closed());
    for (const auto& item : node.items) pending.push_back(&item);
  }
}

}  // namespace

std::vector<Node> parse_yaml(std::string_view text) try {
  std::istringstream stream(std::string(text) + "\n# end of the input\n");
  YAML::Parser parser(stream);
  const Strings rows = split(text, "\n");
  YamlBuilder builder(rows);
  while (parser.HandleNextDocument(builder)) {
  }
  auto documents = std::move(builder).documents();
  check_tabs_and_quotes(rows, documents);
  return documents;
} catch (const YAML::Exception& error) {
  const int last = static_cast<int>(split(text.substr(0, text.find_last_not_of('\n') + 1), "\n").size());
  throw SyntaxError(std::clamp(error.mark.line + 1, 1, last), verbatim(error.msg));
}

}  // namespace gpuready
