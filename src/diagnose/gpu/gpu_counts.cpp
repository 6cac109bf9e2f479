#include "diagnose/gpu/gpu_counts.hpp"

#include "msg/diagnose.hpp"

namespace gpuready {
namespace {

using Place = GpuCount::Place;

Message name_place(const GpuCount& count) {
  if (count.place == Place::host) return msg::place_host();
  return count.place == Place::container ? msg::place_container() : verbatim(spelling_of(count.place));
}

int offered(const Machine& machine) {
  const auto gpus = machine.gpus.value_or(std::vector<Gpu>());
  return static_cast<int>(std::count_if(gpus.begin(), gpus.end(), [](const Gpu& gpu) { return gpu.offered == true; }));
}

void add_own(const Machine& machine, std::vector<GpuCount>& counts) {
  const int seen = static_cast<int>(machine.gpus ? machine.gpus->size() : 0);
  const bool contained = machine.system.in_container;
  if (const auto& kernel = machine.driver.kernel; contained && kernel && machine.gpus) {
    // A container sees the host's bus, and has a node for each GPU that it was given.
    if (counts.empty()) counts.push_back({Place::host, seen});
    const auto is_gpu = [](const std::string& node) { return leading_number(after(node, "/dev/nvidia")).has_value(); };
    counts.push_back(
        {Place::container, static_cast<int>(std::count_if(kernel->nodes.begin(), kernel->nodes.end(), is_gpu))});
  } else if (machine.gpus || machine.driver.cuda_call) {
    Place place = machine.system.windows ? Place::windows : Place::host;
    if (machine.wsl) place = Place::wsl;
    counts.push_back({contained ? Place::container : place, seen});
  }
}

std::vector<GpuCount> count_down_to(const Machine& machine) {
  std::vector<GpuCount> counts;
  for (const auto& host : machine.hosts) {
    if (host.gpus) counts.push_back({static_cast<Place>(host.kind), static_cast<int>(host.gpus->size())});
  }
  add_own(machine, counts);
  return counts;
}

}  // namespace

std::vector<GpuCount> gpu_counts(const Situation& situation) {
  const Machine& machine = situation.machine;
  if ((!machine.wsl && !machine.system.in_container) || machine.from_text) return {};
  auto counts = count_down_to(machine);
  if (machine.driver.cuda_call && !situation.gpus_are_named()) counts.push_back({Place::cuda, offered(machine)});
  return counts;
}

std::vector<GpuCount> gpu_counts(const Situation& host, const Situation& container) {
  auto counts = count_down_to(host.machine);
  add_own(container.machine, counts);
  counts.push_back({Place::cuda, offered(container.machine)});
  return counts;
}

Message describe_counts(const std::vector<GpuCount>& counts) {
  Messages levels;
  Messages losses;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    levels.push_back(msg::gpus_at({.number = counts[i].count, .place = name_place(counts[i])}));
    if (const int lost = i == 0 ? 0 : counts[i - 1].count - counts[i].count; lost > 0)
      losses.push_back(
          msg::gpus_lost_between({.count = lost, .inner = name_place(counts[i]), .outer = name_place(counts[i - 1])}));
  }
  return losses.empty() ? list_of(levels)
                        : msg::gpu_counts_with_losses({.counts = list_of(levels), .losses = list_of(losses)});
}

LayerStatus gpu_count_line(const std::vector<GpuCount>& counts) {
  return {Subject("gpu-count"), msg::layer_gpu_count(), LayerStatus::State::ok, describe_counts(counts)};
}

bool offers_no_gpu(const Machine& machine) {
  return machine.driver.proven() && !machine.from_text &&
         all_of(machine.gpus.value_or(std::vector<Gpu>()), [](const Gpu& gpu) { return gpu.offered == false; });
}

}  // namespace gpuready
