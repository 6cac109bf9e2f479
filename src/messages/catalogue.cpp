#include "messages/catalogue.hpp"

#include "base/error.hpp"
#include "msg/messages.hpp"

namespace gpuready {
namespace {

/// The strings of one entry, by keyword.
using PoEntry = std::map<std::string, std::string, std::less<>>;

std::string po_string(std::string_view quoted, int line) {
  if (quoted.size() < 2 || !quoted.starts_with('"') || !quoted.ends_with('"')) throw Error(msg::po_unquoted(line));
  std::string text;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    const bool escaped = quoted[at] == '\\';
    const char next = quoted[escaped ? ++at : at];
    if (at + 1 == quoted.size() || (!escaped && next == '"')) throw Error(msg::po_unquoted(line));
    const std::size_t control = escaped ? std::string_view("ntr").find(next) : std::string_view::npos;
    text += control == std::string_view::npos ? next : "\n\t\r"[control];
  }
  return text;
}

std::vector<PoEntry> po_entries(std::string_view po) {
  std::vector<PoEntry> entries(1);
  std::string keyword;
  int number = 0;
  for (const auto& whole : split(po, "\n")) {
    ++number;
    std::string_view line = trim(whole);
    if (keyword.starts_with("msgstr") && !line.starts_with('"') && !line.starts_with("msgstr")) {
      entries.emplace_back();
      keyword.clear();
    }
    if (line.starts_with("#,") && contains(line, "fuzzy")) entries.back().emplace("fuzzy", "");
    if (line.starts_with("#~")) entries.back().clear();  // An obsolete entry's flags are not the next one's.
    if (line.empty() || line.starts_with('#')) continue;
    if (!line.starts_with('"')) {
      keyword = before(line, " ");
      line = trim(after(line, " "));
    }
    if (!matches_any({"msgctxt", "msgid", "msgid_plural", "msgstr", "msgstr[0]", "msgstr[1]"}, keyword))
      throw Error(msg::po_keyword({.keyword = keyword, .line = number}));
    entries.back()[keyword == "msgstr[0]" ? "msgstr" : keyword] += po_string(line, number);
  }
  return entries;
}

}  // namespace

Catalogue::Catalogue(std::string_view po) {
  for (PoEntry& entry : po_entries(po)) {
    if (entry.contains("fuzzy") || entry["msgstr"].empty()) continue;
    patterns_[{entry["msgctxt"], entry["msgid"]}] = entry["msgstr"];
    // Chinese and Japanese have one form for every count.
    if (entry.contains("msgid_plural"))
      patterns_[{entry["msgctxt"], entry["msgid_plural"]}] = entry[entry["msgstr[1]"].empty() ? "msgstr" : "msgstr[1]"];
  }
}

std::string Catalogue::word(const Message& message) const {
  if (patterns_.empty()) return message.english();
  return message.worded([&](const Message& part) -> std::string_view {
    const auto found = patterns_.find({part.id(), part.pattern()});
    return found == patterns_.end() ? part.pattern() : found->second;
  });
}

}  // namespace gpuready
