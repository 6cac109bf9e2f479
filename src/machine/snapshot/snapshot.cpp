#include "machine/snapshot/snapshot.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "json/stored.hpp"
#include "msg/machine.hpp"

namespace gpuready {
namespace {

constexpr const char* version_key = "gpuready_snapshot";
/// Rules compare entries pairwise, so an endless list would stall them; and their arithmetic must not overflow.
constexpr ValueLimits snapshot_limits{.most_entries = 4096, .headroom = 16};

/// Returns where the object starts that has a key at the offset `key`.
std::size_t object_start(std::string_view text, std::size_t key) {
  int depth = 0;
  for (std::size_t at = key; at-- > 0;) {
    if (text[at] == '}') ++depth;
    if (text[at] == '{' && --depth < 0) return at;
  }
  return std::min(text.find('{'), key);
}

/// Moves `at` past the JSON value that starts there, and returns it without any Markdown quoting.
std::string take_value(std::string_view text, std::size_t& at) {
  std::string json;
  int depth = 0;
  bool in_string = false;
  while (at < text.size() && (json.empty() || depth > 0)) {
    const char c = text[at++];
    if (c == '>' && !in_string) continue;
    json.push_back(c);
    if (in_string && c == '\\' && at < text.size()) json.push_back(text[at++]);
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '{' || c == '[')) ++depth;
    if (!in_string && (c == '}' || c == ']')) --depth;
    if (json.size() > largest_snapshot) throw Error(msg::snapshot_too_large(format_size(largest_snapshot)));
  }
  return json;
}

/// Returns what `read` returns, and names the snapshot in any error.
auto or_malformed(const auto& read) try { return read(); } catch (const Error& error) {
  throw Error(msg::snapshot_malformed(error.message()));
}

void check_version(const Json& document, const char* key) {
  const int version = document.contains(key) ? or_malformed([&] { return member_of<int>(document, key); }) : 1;
  if (version < 1 || !document.contains(version_key)) throw Error(msg::snapshot_without_version());
  if (version > snapshot_version) throw Error(msg::snapshot_newer({.newest = snapshot_version, .version = version}));
}

}  // namespace

// Sorted keys make two snapshots comparable line by line.
std::string write_snapshot(const Snapshot& snapshot) {
  return to_json(snapshot)
      .with({{"schema", 1}, {version_key, snapshot_version}})
      .str({}, {.indent = 1, .sorted_keys = true});
}

std::optional<Snapshot> find_snapshot(std::string_view text, std::pair<std::size_t, std::size_t>* span) {
  const std::string marker = strf("\"{}\"", version_key);
  const auto at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  const std::size_t start = object_start(text, at);
  std::size_t end = start;
  const std::string json = take_value(text, end);
  const Json document = or_malformed([&] { return Json::parse(json); });
  if (contains(text.substr(end), marker)) throw Error(msg::several_snapshots());
  if (span != nullptr) *span = {start, end};
  for (const char* key : {version_key, "schema"}) check_version(document, key);
  for (const char* key : {"system", "gpus", "driver", "toolkits", "python"}) {
    if (!document["machine"].contains(key)) throw Error(msg::snapshot_incomplete(key));
  }
  return or_malformed([&] { return from_json<Snapshot>(document, "snapshot", snapshot_limits); });
}

}  // namespace gpuready
