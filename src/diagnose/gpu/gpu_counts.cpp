#include "diagnose/gpu/gpu_counts.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {
namespace {

int offered(const Machine& machine) {
  const auto gpus = machine.gpus.value_or(std::vector<Gpu>());
  return static_cast<int>(std::count_if(gpus.begin(), gpus.end(), [](const Gpu& gpu) { return gpu.offered == true; }));
}

bool is_assumed(const Machine& machine) {
  return machine.gpus && any_of(*machine.gpus, [](const Gpu& gpu) { return gpu.assumed; });
}

void add_own(const Machine& machine, std::vector<GpuCount>& counts) {
  const int seen = static_cast<int>(machine.gpus ? machine.gpus->size() : 0);
  const bool contained = machine.system.in_container;
  if (const auto& kernel = machine.driver.kernel; contained && kernel && machine.gpus) {
    // A container sees the host's bus, and has a node for each GPU that it was given.
    if (counts.empty()) counts.push_back({"the host", seen});
    const auto is_gpu = [](const std::string& node) { return leading_number(after(node, "/dev/nvidia")).has_value(); };
    counts.push_back(
        {"the container", static_cast<int>(std::count_if(kernel->nodes.begin(), kernel->nodes.end(), is_gpu))});
  } else if (machine.gpus || machine.driver.cuda_call) {
    counts.push_back({contained                ? "the container"
                      : machine.wsl            ? "WSL"
                      : machine.system.windows ? "Windows"
                                               : "the host",
                      seen});
  }
}

void add_hosts(const Machine& machine, std::vector<GpuCount>& counts) {
  for (const auto& host : machine.hosts) {
    if (host.gpus) counts.push_back({host.name, static_cast<int>(host.gpus->size())});
  }
}

}  // namespace

std::vector<GpuCount> gpu_counts(const Situation& situation) {
  const Machine& machine = situation.machine;
  std::vector<GpuCount> counts;
  if ((!machine.wsl && !machine.system.in_container) || machine.from_text) return counts;
  add_hosts(machine, counts);
  add_own(machine, counts);
  if (machine.driver.cuda_call && !is_assumed(machine)) counts.push_back({"CUDA", offered(machine)});
  return counts;
}

std::vector<GpuCount> gpu_counts(const Situation& host, const Situation& container) {
  std::vector<GpuCount> counts;
  add_hosts(host.machine, counts);
  add_own(host.machine, counts);
  add_own(container.machine, counts);
  counts.push_back({"CUDA", offered(container.machine)});
  return counts;
}

std::string describe_counts(const std::vector<GpuCount>& counts) {
  Strings stops;
  Strings losses;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    stops.push_back(strf("{} {}", counts[i].place, counts[i].count));
    const int lost = i == 0 ? 0 : counts[i - 1].count - counts[i].count;
    if (lost > 0)
      losses.push_back(strf("{} {} between {} and {}", lost, lost == 1 ? "vanishes" : "vanish", counts[i - 1].place,
                            counts[i].place));
  }
  return join(stops, ", ") + (losses.empty() ? "" : ": " + join(losses, ", "));
}

bool offers_no_gpu(const Machine& machine) {
  return machine.driver.proven() && !machine.from_text &&
         all_of(machine.gpus.value_or(std::vector<Gpu>()), [](const Gpu& gpu) { return gpu.offered == false; });
}

}  // namespace gpuready
