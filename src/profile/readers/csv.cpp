#include "profile/readers/csv.hpp"

#include "base/list.hpp"
#include "msg/profile.hpp"

namespace gpuready {

std::optional<Strings> csv_fields(std::string_view line, char separator) {
  Strings fields(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"' && quoted && line.substr(at + 1).starts_with('"')) {
      fields.back() += line[at++];
    } else if (line[at] == '"') {
      quoted = !quoted;
    } else if (line[at] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[at];
    }
  }
  if (quoted) return std::nullopt;
  for (auto& text : fields) {
    if (const std::string_view inner = trim(text); inner.size() < text.size()) text = std::string(inner);
  }
  return fields;
}

std::optional<CsvHeader> CsvHeader::holding(std::string_view line, const Strings& wanted) {
  if (!all_of(wanted, [&](const std::string& name) { return contains(line, name); })) return std::nullopt;
  for (const char separator : {',', ';', '\t', '|'}) {
    Strings names = csv_fields(line, separator).value_or(Strings());
    if (!all_of(wanted, [&](const std::string& name) { return has(names, name); })) continue;
    while (names.back().empty()) names.pop_back();
    return CsvHeader{separator, names};
  }
  return std::nullopt;
}

std::size_t CsvHeader::index_of(std::string_view name) const {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

std::string_view CsvHeader::in(const Strings& row, std::string_view name) const {
  const std::size_t index = index_of(name);
  return index < std::min(names.size(), row.size()) ? row[index] : std::string_view();
}

CsvRow CsvHeader::split(const Line& line) const {
  auto fields = csv_fields(line.text, separator);
  if (fields) return {.fields = std::move(*fields), .line = line.number};
  return {.fields = csv_fields(line.text + '"', separator).value_or(Strings(1)), .whole = false, .line = line.number};
}

void CsvHeader::refuse_overflow(const CsvRow& row) const {
  for (std::size_t at = names.size(); at < row.fields.size(); ++at) {
    if (!row.fields[at].empty()) refuse_line(row.line, msg::too_many_fields());
  }
}

void CsvHeader::refuse_short(const CsvRow& row) const {
  refuse_line(row.line, row.whole ? msg::too_few_fields({.count = row.fields.size(), .wanted = names.size()})
                                  : msg::ends_inside_quotes());
}

void refuse_line(std::uint64_t number, const Message& reason) {
  throw Error(reason.empty() ? msg::damaged_line(number)
                             : msg::damaged_line_because({.line = number, .reason = reason}));
}

}  // namespace gpuready
