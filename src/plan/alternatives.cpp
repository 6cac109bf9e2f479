#include "plan/alternatives.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <set>

#include "base/list.hpp"
#include "base/requirement.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

/// A blocker has its cure, unless it is that WSL does not take these GPUs at all.
bool is_workable(const Plan& plan) {
  return plan.conflict.empty() &&
         !any_of(plan.blockers, [](const Finding& one) { return one.summary == no_gpu_for_wsl; });
}

Strings spelled(const Request& request) {
  Strings texts;
  for (const auto& goal : request.goals) texts.push_back(goal.text);
  if (request.place != Request::Place::anywhere)
    append(texts, {"--in", request.place == Request::Place::wsl ? "wsl" : "container"});
  return texts;
}

/// Every release of that goal in the tables.
std::vector<Version> listed_releases(const Knowledge& knowledge, const std::string& id) {
  std::vector<Version> versions;
  for (const auto& release : knowledge.cuda.releases()) {
    if (id == "driver") versions.push_back({release.branch});
    if (id == "toolkit" && release.has_toolkit) versions.push_back(release.version);
  }
  for (const auto& release : knowledge.install.cudnns) {
    if (id == "cudnn") versions.push_back(release.version.first(3));
  }
  for (const auto& info : knowledge.frameworks.all()) {
    for (const auto& build : info.builds) {
      if (id == info.id && build.newest != Version()) versions.push_back(build.newest);
    }
    for (const auto& release : info.releases) {
      if (id == info.id) versions.push_back(release.version);
      if (release.companions.contains(id)) versions.push_back(release.companions.at(id));
    }
  }
  return versions;
}

/// The goal's releases, nearest to what it asks for first: by the minor releases in between, then by all releases in
/// between. Of two that are equally near, the older comes first.
std::vector<Version> nearest_first(const Knowledge& knowledge, const Goal& goal) {
  const std::vector<Version> listed = listed_releases(knowledge, goal.id);
  std::set<Version> asked;
  for (const auto& clause : words(goal.specifiers, ","))
    asked.insert(Version::parse_prefix(trim(clause, "<>=!")).value_or(Version()));
  for (const auto& version : listed) {
    if (satisfies(version, goal.specifiers)) asked.insert(version);
  }
  std::set<Version> all = asked;
  all.insert(listed.begin(), listed.end());
  std::map<Version, std::pair<int, int>> places;
  std::set<Version> minors;
  for (const auto& version : all) {
    minors.insert(version.first(2));
    places.emplace(version, std::pair(minors.size(), places.size()));
  }
  std::map<Version, std::pair<int, int>> distances;
  for (const auto& version : listed) {
    auto& distance = distances[version] = {INT_MAX, INT_MAX};
    for (const auto& target : asked) {
      distance = std::min(distance, {std::abs(places[version].first - places[target].first),
                                     std::abs(places[version].second - places[target].second)});
    }
  }
  std::vector<Version> ordered;
  ordered.reserve(distances.size());
  for (const auto& entry : distances) ordered.push_back(entry.first);
  std::stable_sort(ordered.begin(), ordered.end(),
                   [&](const Version& a, const Version& b) { return distances[a] < distances[b]; });
  return ordered;
}

/// Moves the goals at these indexes to the nearest releases that fit, the first goal first. Empty if none fit.
Strings at_other_versions(const Knowledge& knowledge, const Machine& machine, const Request& asked,
                          const std::vector<std::size_t>& indexes, const PlanFor& plan_for) {
  Request request = asked;
  // With a specifier, a plan considers every release, and not only the newest of each build.
  for (const std::size_t index : indexes)
    request.goals[index] = {.id = asked.goals[index].id, .specifiers = ">=0", .text = asked.goals[index].id};
  if (!is_workable(plan_for(machine, request))) return {};
  for (const std::size_t index : indexes) {
    Goal& goal = request.goals[index];
    const Goal any_release = goal;
    const std::vector<Version> releases = nearest_first(knowledge, asked.goals[index]);
    const bool fits = any_of(releases, [&](const Version& version) {
      goal = Goal::parse(knowledge, any_release.id + "==" + version.str());
      return is_workable(plan_for(machine, request));
    });
    if (!fits) goal = any_release;
  }
  return spelled(request);
}

}  // namespace

Strings nearest_that_fits(const Knowledge& knowledge, const Machine& machine, const Request& request,
                          const PlanFor& plan_for) {
  std::vector<std::size_t> pinned;
  for (std::size_t i = 0; i < request.goals.size(); ++i) {
    if (!request.goals[i].specifiers.empty()) pinned.push_back(i);
  }
  std::vector<std::vector<std::size_t>> moves;
  for (const std::size_t index : reversed(pinned)) moves.push_back({index});
  if (pinned.size() > 1) moves.push_back(pinned);
  for (const auto& indexes : moves) {
    if (Strings other = at_other_versions(knowledge, machine, request, indexes, plan_for); !other.empty()) return other;
  }
  Machine fewer = machine;
  const auto oldest = Situation(knowledge, machine).oldest_gpu();
  if (fewer.gpus && std::erase_if(*fewer.gpus, [&](const Gpu& gpu) { return gpu.capability <= oldest; }) > 0 &&
      !fewer.gpus->empty() && plan_for(fewer, request).conflict.empty()) {
    Strings arguments = spelled(request);
    for (const auto& gpu : *fewer.gpus) append(arguments, {"--gpu", gpu.capability->sm()});
    return arguments;
  }
  std::vector<Request> others;
  for (std::size_t i = request.goals.size(); request.goals.size() > 1 && i-- > 0;) {
    others.push_back(request);
    others.back().goals.erase(others.back().goals.begin() + static_cast<std::ptrdiff_t>(i));
  }
  for (const char* id : {"torch", "cupy", "toolkit", "driver"})
    others.push_back({.goals = {{.id = id, .text = id}}, .place = request.place});
  const auto* fitting = first_where(others, [&](const Request& other) {
    Request whole;
    for (const auto& goal : other.goals) whole.add_goals(knowledge, {goal.text});
    const bool rests_on_one_left_out = whole.goals.size() > other.goals.size();
    return !rests_on_one_left_out && is_workable(plan_for(machine, other));
  });
  return fitting == nullptr ? Strings() : spelled(*fitting);
}

}  // namespace gpuready
