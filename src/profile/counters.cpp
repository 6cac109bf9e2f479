#include "profile/counters.hpp"

#include <cmath>

#include "base/list.hpp"

namespace gpuready {
namespace {

void merge(Measure& sum, const Measure& more) {
  const auto calls = static_cast<double>(sum.calls + more.calls);
  if (calls > 0) sum.mean += (more.mean - sum.mean) * static_cast<double>(more.calls) / calls;
  sum.calls += more.calls;
  sum.least = std::min(sum.least, more.least);
  sum.most = std::max(sum.most, more.most);
  if (sum.text != more.text) sum.text = sum.text == no_divergence || more.text == no_divergence ? "" : varies;
}

/// Nsight Compute divides zero by zero, and prints the worst value for the best case.
void fix_zero_efficiency(const ProfilerTable& table, Counters& launch) {
  const Measure* divergent = measure_named(launch, table.divergent_branches);
  const TextbookMetric* efficiency = table.metric("branch_efficiency");
  if (divergent == nullptr || efficiency == nullptr || divergent->mean != 0 || !divergent->text.empty()) return;
  for (auto& measure : launch.measures) {
    if (measure.mean == 0 && has(efficiency->names, measure.metric))
      measure = {measure.metric, measure.unit, 1, 100, 100, 100, no_divergence};
  }
}

std::string without_blanks(std::string_view name) { return replace_all(name, " ", ""); }

/// Nsight Compute leaves out a name's outer namespaces.
bool has_same_scope(const std::string& name, const std::string& other) {
  const auto scoped = [](const std::string& whole) {
    return "::" + without_blanks(before(qualified_name(whole), "<"));
  };
  return scoped(name).ends_with(scoped(other)) || scoped(other).ends_with(scoped(name));
}

bool has_same_signature(const std::string& name, const std::string& other) {
  return has_same_scope(name, other) && without_blanks(name.substr(std::min(name.rfind('('), name.size()))) ==
                                            without_blanks(other.substr(std::min(other.rfind('('), other.size())));
}

/// Kernels of one short name and shape, by their whole names.
struct SameNamedKernels {
  std::map<std::string, const Counters*> measured;
  std::map<std::string, std::vector<const Group*>> timed;

  [[nodiscard]] const Counters* counters_of(const std::string& name) const {
    if (measured.contains(name)) return measured.at(name);
    for (const auto alike : {has_same_signature, has_same_scope}) {
      const auto matches = [&](const auto& side, const std::string& one) {
        return std::count_if(side.begin(), side.end(), [&](const auto& other) { return alike(one, other.first); });
      };
      const auto* found = first_where(measured, [&](const auto& other) { return alike(name, other.first); });
      if (found != nullptr)
        return matches(measured, name) == 1 && matches(timed, found->first) == 1 ? found->second : nullptr;
    }
    return nullptr;
  }
};

}  // namespace

void CounterSums::add(const Counters& launch) {
  const auto [kernel, is_new] =
      kernels_.try_emplace({launch.kernel, launch.grid, launch.block, launch.device}, sums_.size());
  if (is_new) sums_.push_back({launch.kernel, launch.grid, launch.block, launch.device});
  std::vector<Measure>& sums = sums_[kernel->second].measures;
  // Two sections may show one metric.
  std::vector<bool> met(sums.size() + launch.measures.size());
  for (const auto& measure : launch.measures) {
    const auto [place, is_first] = measures_.try_emplace({kernel->second, measure.metric, measure.unit}, sums.size());
    if (is_first) sums.push_back(measure);
    if (!is_first && !met[place->second]) merge(sums[place->second], measure);
    met[place->second] = true;
  }
}

void add_nvprof_names(const ProfilerTable& table, Counters& launch) {
  fix_zero_efficiency(table, launch);
  std::vector<Measure> added;
  for (const auto& metric : table.metrics) {
    const Measure* found = measure_named(launch, metric.names);
    if (found == nullptr) continue;
    double sum = found->mean;
    for (const auto& name : metric.plus) {
      const Measure* term = measure_named(launch, {name});
      sum += term != nullptr && term->text.empty() ? term->mean : std::nan("");
    }
    if (std::isnan(sum)) continue;
    const double value = sum * metric.times / metric.divided_by;
    added.push_back({metric.nvprof, metric.unit, 1, value, value, value, found->text});
  }
  launch.measures.insert(launch.measures.begin(), added.begin(), added.end());
}

const Measure* measure_named(const Counters& counters, const Strings& names) {
  for (const auto& name : names) {
    if (const Measure* found = first_where(counters.measures, [&](const Measure& one) { return one.metric == name; }))
      return found;
  }
  return nullptr;
}

std::map<const Group*, const Counters*> match_counters(const std::vector<Counters>& all,
                                                       const std::vector<Group>& launches) {
  std::map<const Group*, const Counters*> matched;
  if (all.empty()) return matched;
  std::map<std::tuple<std::string, Shape, Shape>, SameNamedKernels> same_named;
  for (const auto& counters : all)
    same_named[{without_blanks(short_name(counters.kernel)), counters.grid, counters.block}].measured.try_emplace(
        counters.kernel, &counters);
  for (const auto& group : launches) {
    const std::string name = without_blanks(short_name(group.name));
    auto found = same_named.find({name, group.grid, group.block});
    // nvprof's counters have no shape.
    if (found == same_named.end()) found = same_named.find({name, {}, {}});
    if (found != same_named.end()) found->second.timed[group.name].push_back(&group);
  }
  for (const auto& [key, some] : same_named) {
    for (const auto& [name, groups] : some.timed) {
      const Counters* counters = some.counters_of(name);
      for (const Group* group : groups) matched[group] = counters;
    }
  }
  return matched;
}

}  // namespace gpuready
