#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/common.hpp"
#include "cli/input.hpp"
#include "diagnose/diagnose.hpp"
#include "host/files/file_system.hpp"
#include "machine/snapshot/compare.hpp"

namespace gpuready {
namespace {

constexpr const char* cause_fact = "cause";

/// Machines that are alike, and how they differ from the first group.
struct MachineGroup {
  Strings files;
  std::optional<std::string> cause;
  std::vector<Difference> changes;
  bool odd = false;
};

/// A directory stands for the .json files in it, compressed or not.
Strings expand(const Strings& typed) {
  const FileSystem files;
  Strings paths;
  for (const auto& path : typed) {
    const auto names = files.list(files.absolute(path));
    if (!names) paths.push_back(path);
    for (const auto& name : names.value_or(Strings())) {
      const bool is_packed = matches_any({"*.json.gz", "*.json.xz", "*.json.zip", "*.json.bz2", "*.json.zst"}, name);
      // `gzip -k` leaves both, which are one machine.
      const bool is_copy = is_packed && has(*names, name.substr(0, name.rfind('.')));
      if (name.ends_with(".json") || (is_packed && !is_copy)) paths.push_back(join_path(path, name));
    }
  }
  if (paths.size() < 2) throw Error("give two or more snapshots, or a folder that holds them as .json files");
  return paths;
}

/// The verdict counts as a trait, so that a broken machine never joins the healthy ones.
Traits read_traits(const Knowledge& knowledge, const std::string& path) {
  const Snapshot snapshot = read_snapshot(knowledge, path);
  Traits traits = traits_of(snapshot.machine);
  const Diagnosis diagnosis = diagnose(Situation(knowledge, snapshot.machine), {});
  for (const auto& finding : diagnosis.findings) {
    if (&finding == diagnosis.cause()) traits[cause_fact] = finding.id;
    if (finding.severity != Severity::note) traits.emplace("finding." + finding.id, finding.summary);
  }
  return traits;
}

std::optional<std::string> cause_of(const Traits& traits) {
  return traits.contains(cause_fact) ? std::optional(traits.at(cause_fact)) : std::nullopt;
}

std::vector<Difference> compare(const Knowledge& knowledge, const Traits& before, const Traits& after) {
  const auto fault = cause_of(after) ? cause_of(after) : cause_of(before);
  auto changes = changes_between(
      before, after, fault && cause_of(before) != cause_of(after) ? knowledge.causes().at(*fault).suspects : Strings());
  std::erase_if(changes, [](const Difference& change) { return change.fact == cause_fact; });
  return changes;
}

/// The largest group first, and then the broken ones.
std::vector<MachineGroup> form_groups(const Knowledge& knowledge, const Strings& paths,
                                      const std::vector<Traits>& machines) {
  const auto alike = group_alike(machines);
  std::map<std::optional<std::string>, std::size_t> with_cause;
  for (const auto& traits : machines) ++with_cause[cause_of(traits)];
  std::vector<MachineGroup> groups;
  for (const auto& members : alike) {
    const Traits& traits = machines[members.front()];
    MachineGroup group{{}, cause_of(traits), compare(knowledge, machines[alike.front().front()], traits)};
    // Two large groups are two kinds of machine, and neither is odd.
    const bool few =
        members.size() * 2 <= alike.front().size() && (members.size() == 1 || members.size() * 4 <= paths.size());
    group.odd = few || (group.cause && with_cause[group.cause] * 2 < paths.size());
    // One that differs only in what is known of it is no group of its own.
    const bool differs = groups.empty() || !group.changes.empty() || group.cause != groups.front().cause;
    MachineGroup& home = differs ? groups.emplace_back(std::move(group)) : groups.front();
    for (const std::size_t index : members) home.files.push_back(paths[index]);
  }
  std::stable_partition(groups.begin() + 1, groups.end(),
                        [](const MachineGroup& group) { return group.cause.has_value(); });
  return groups;
}

Json changes_json(const std::vector<Difference>& changes) {
  return Json::array(changes, [](const Difference& change) {
    return Json::object({{"fact", change.fact}, {"before", change.before}, {"after", change.after}});
  });
}

std::string as_json(const std::vector<MachineGroup>& groups, bool pair) {
  Strings odd;
  for (const auto& group : groups) append(odd, group.odd ? group.files : Strings());
  const auto group_json = [](const MachineGroup& group) {
    return Json::object({{"files", group.files}, {"cause", group.cause}, {"changes", changes_json(group.changes)}});
  };
  return Json::object({{"schema", 1},
                       {"same", groups.size() == 1},
                       {"changes", pair ? changes_json(groups.back().changes) : Json()},
                       {"groups", Json::array(groups, group_json)},
                       {"odd_ones_out", odd}})
      .str();
}

void show_changes(Page& page, const std::vector<Difference>& changes, std::size_t most) {
  most = std::min(most, changes.size());
  std::size_t width = 0;
  for (std::size_t i = 0; i < most; ++i) width = std::max(width, std::min<std::size_t>(changes[i].fact.size(), 40));
  for (std::size_t i = 0; i < most; ++i) {
    page.line({{strf("  {:{}}  ", changes[i].fact, width), Tone::strong},
               {changes[i].before.value_or("(none)")},
               {" -> ", Tone::faint},
               {changes[i].after.value_or("(none)")}});
  }
  if (most < changes.size())
    page.line({{strf("  ... and {} more, which -v shows", changes.size() - most), Tone::faint}});
}

Page::Span verdict(const MachineGroup& group) {
  return {group.cause.value_or("no problem found"), group.cause ? Tone::bad : Tone::good};
}

void show_group(Page& page, const MachineGroup& group, const char* label, bool verbose) {
  const std::size_t count = group.files.size();
  const Strings named(group.files.begin(),
                      group.files.begin() +
                          static_cast<std::ptrdiff_t>(verbose || group.odd ? count : std::min<std::size_t>(count, 4)));
  page.gap();
  page.line(
      {{strf("{}, {} machine{}: ", label, count, count == 1 ? "" : "s"), group.odd ? Tone::warning : Tone::strong},
       verdict(group)});
  page.line({{"  " + join(named, ", ") + (named.size() < count ? strf(" and {} more", count - named.size()) : "")}});
  show_changes(page, group.changes, verbose ? group.changes.size() : 8);
}

std::string as_text(const std::vector<MachineGroup>& groups, bool pair, bool verbose) {
  Page page(terminal_of(Stream::output));
  if (groups.size() == 1) {
    page.line({{strf("The {} snapshots show no difference that bears on CUDA: ", groups[0].files.size())},
               verdict(groups[0])});
  } else if (pair) {
    for (const auto& group : groups) page.line({{group.files.front() + ": ", Tone::strong}, verdict(group)});
    page.gap();
    page.line({{"What changed, likeliest culprit first:"}});
    show_changes(page, groups[1].changes, verbose ? groups[1].changes.size() : 20);
  } else {
    page.line({{strf("The machines form {} groups. Each is compared with the largest.", groups.size())}});
    for (const auto& group : groups)
      show_group(page, group, group.odd ? "Odd one out" : &group == groups.data() ? "Largest group" : "Group", verbose);
  }
  return page.str();
}

}  // namespace

Outcome diff_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Strings paths = expand(options.files);
  const bool pair = paths.size() == 2;
  std::vector<Traits> machines;
  for (const auto& path : paths) {
    machines.push_back(read_traits(*knowledge, path));
    if (!pair) drop_incidentals(machines.back());
  }
  const std::vector<MachineGroup> groups = form_groups(*knowledge, paths, machines);
  return {options.json ? as_json(groups, pair) : as_text(groups, pair, options.verbose),
          groups.size() == 1 ? fine : problem_found};
}

}  // namespace gpuready
