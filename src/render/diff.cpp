#include "commands/diff.hpp"

#include "render/parts.hpp"

namespace gpuready {
namespace {

void write_differences(TextWriter& out, const std::vector<Difference>& changes, std::size_t most) {
  const std::size_t shown = out.limit(changes.size(), most);
  std::size_t width = 0;
  for (std::size_t i = 0; i < shown; ++i) width = std::max(width, std::min<std::size_t>(changes[i].fact.size(), 40));
  for (std::size_t i = 0; i < shown; ++i) {
    out.line("  ", {{out.padded(changes[i].fact, width) + " ", Tone::strong},
                    {changes[i].before.value_or(msg::fact_is_absent())},
                    {"->", Tone::faint},
                    {changes[i].after.value_or(msg::fact_is_absent())}});
  }
  write_rest(out, "  ", changes.size() - shown);
}

TextWriter::Span group_verdict(const MachineGroup& group) {
  if (group.cause) return {*group.cause, Tone::bad};
  return {msg::group_is_healthy(), Tone::good};
}

void write_group(TextWriter& out, const MachineGroup& group, const MachineGroup& largest) {
  const std::size_t count = group.files.size();
  Message label = &group == &largest ? msg::largest_group(count) : msg::other_group(count);
  if (group.odd) label = msg::odd_group(count);
  out.paragraph({{label, group.odd ? Tone::warning : Tone::strong}, group_verdict(group)});
  Strings named = group.files;
  if (!group.odd) named.resize(out.limit(count, 4));
  out.line("  ", {{join(named, ", ")}, {named.size() < count ? msg::and_more_files(count - named.size()) : Message()}});
  write_differences(out, group.changes, 8);
}

Json differences_json(const MachineGroup& group) {
  return Json::array(group.changes, [](const Difference& change) {
    return Json::object({{"fact", change.fact}, {"before", change.before}, {"after", change.after}});
  });
}

}  // namespace

void write_text(TextWriter& out, const DiffResult& result) {
  const auto& groups = result.groups;
  if (groups.size() == 1) {
    out.line({{msg::snapshots_are_alike(groups[0].files.size())}, group_verdict(groups[0])});
  } else if (result.pair) {
    for (const auto& group : groups) out.line({{group.files.front() + ":", Tone::strong}, group_verdict(group)});
    out.paragraph({{msg::what_changed()}});
    write_differences(out, groups[1].changes, 20);
  } else {
    out.line({{msg::machines_form_groups(groups.size())}});
    for (const auto& group : groups) write_group(out, group, groups[0]);
  }
}

Json json_of(const DiffResult& result) {
  Strings odd;
  for (const auto& group : result.groups) append(odd, group.odd ? group.files : Strings());
  const auto group_json = [](const MachineGroup& group) {
    return Json::object({{"files", group.files}, {"cause", group.cause}, {"changes", differences_json(group)}});
  };
  return report_json({{"same", result.groups.size() == 1},
                      {"changes", result.pair ? differences_json(result.groups.back()) : Json()},
                      {"groups", Json::array(result.groups, group_json)},
                      {"odd_ones_out", odd}});
}

}  // namespace gpuready
