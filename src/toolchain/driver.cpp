#include <climits>

#include "base/list.hpp"
#include "msg/toolchain.hpp"
#include "toolchain/choice.hpp"

namespace gpuready {

DriverChoice choose_driver(const Situation& situation, const std::optional<Version>& cuda) {
  const Knowledge& knowledge = situation.knowledge;
  const int preferred = knowledge.platforms.preferred_driver;
  const auto floor = cuda ? knowledge.cuda.oldest_driver(*cuda, DriverPlatform::linux_kernel) : std::nullopt;
  int lowest = floor ? floor->major_part() : 0;
  ModuleFlavour flavour = ModuleFlavour::unknown;
  bool beyond_tables = false;
  bool any_served = false;
  DriverChoice choice;
  auto& highest = choice.branch;
  std::vector<Gpu> gpus = situation.gpus;
  std::stable_sort(gpus.begin(), gpus.end(), [](const Gpu& a, const Gpu& b) { return a.capability > b.capability; });
  for (const auto& gpu : gpus) {
    const Architecture* architecture = gpu.capability ? knowledge.gpus.architecture(*gpu.capability) : nullptr;
    beyond_tables = beyond_tables || architecture == nullptr;
    if (architecture == nullptr) continue;
    const bool other_flavour = situation.driver.platform == DriverPlatform::linux_kernel &&
                               flavour != ModuleFlavour::unknown && architecture->module != ModuleFlavour::unknown &&
                               flavour != architecture->module;
    const int last = architecture->last_driver.value_or(INT_MAX);
    if (any_served && (other_flavour || last < lowest)) {
      choice.left_out.push_back(situation.describe(gpu));
      continue;
    }
    if (last < lowest) choice.conflict = msg::gpu_stops_at_driver({.gpu = gpu.name, .last = last, .needed = lowest});
    any_served = true;
    lowest = std::max(lowest, architecture->first_driver);
    if (architecture->last_driver) highest = std::min(last, highest.value_or(last));
    if (architecture->module != ModuleFlavour::unknown) flavour = architecture->module;
  }
  choice.open = flavour != ModuleFlavour::proprietary;
  const bool past_preferred =
      situation.driver.version && situation.driver.version->major_part() >= preferred + (cuda ? 0 : 5);
  if (!highest && lowest <= preferred && !beyond_tables && !past_preferred && (floor || !cuda))
    choice.branch = preferred;
  const Distribution* distribution = distribution_of(situation);
  const auto last = distribution == nullptr || situation.machine.wsl ? std::nullopt : distribution->newest_driver;
  if (last && lowest <= *last && choice.branch > last) choice.branch = last;
  return choice;
}

Situation under_driver(Situation situation, std::optional<int> branch) {
  const Version version{branch.value_or(situation.knowledge.cuda.releases().back().branch)};
  situation.driver = {version, situation.knowledge.cuda.ceiling_of(version), situation.driver.platform};
  return situation;
}

Situation with_working_driver(const Situation& situation) {
  const auto driven = [&](const Gpu& gpu) {
    return situation.obstacle(gpu) != Obstacle::dropped && situation.obstacle(gpu) != Obstacle::driver_too_old;
  };
  const bool known = situation.driver.version || situation.driver.cuda;
  return known && all_of(situation.gpus, driven) ? situation : under_driver(situation, choose_driver(situation).branch);
}

}  // namespace gpuready
