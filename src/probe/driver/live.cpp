#include "base/format.hpp"
#include "base/list.hpp"
#include "probe/layers.hpp"

namespace gpuready {
namespace {

using Facts = DriverAnswer::Facts;

std::string text(const Facts& facts, const std::string& key) { return facts.contains(key) ? facts.at(key) : ""; }

/// Nothing if the child could not be started, which says nothing of the driver.
std::optional<DriverCall> outcome(const DriverAnswer& answer) {
  using End = DriverCall::End;
  switch (answer.process.end) {
    case ProcessResult::End::not_started:
      return std::nullopt;
    case ProcessResult::End::timed_out:
      return DriverCall{End::timed_out, 0, "it hung, and was stopped at the time limit"};
    case ProcessResult::End::crashed:
      return DriverCall{End::crashed, 0, "it crashed with " + answer.process.reason};
    case ProcessResult::End::exited:
      break;
  }
  if (answer.facts.contains("not_loaded")) return DriverCall{End::not_loaded, 0, answer.facts.at("not_loaded")};
  const auto status = leading_number(text(answer.facts, "status"));
  if (!status) return DriverCall{End::crashed, 0, strf("it ended the process with status {}", answer.process.status)};
  return DriverCall{End::returned, *status, text(answer.facts, "error")};
}

/// Matches by UUID, then by address: under WSL, GPUs can share an address.
Gpu& gpu_for(std::vector<Gpu>& gpus, const Facts& facts, bool under_wsl) {
  const std::string uuid = text(facts, "uuid");
  std::string address = lower(text(facts, "address"));
  if (address.size() > 12) address.erase(0, address.size() - 12);
  Gpu* gpu = first_where(gpus, [&](const Gpu& known) { return !uuid.empty() && known.uuid == uuid; });
  if (gpu == nullptr && (!under_wsl || uuid.empty())) {
    gpu = first_where(gpus, [&](const Gpu& known) { return !address.empty() && known.address == address; });
  }
  // Windows does not give every device's address.
  const auto capability = ComputeCapability::parse(text(facts, "capability"));
  if (gpu == nullptr) {
    gpu = first_where(gpus, [&](const Gpu& known) {
      return known.pci_id && known.address.empty() && known.uuid.empty() && known.problem == 0 &&
             (!known.capability || !capability || known.capability == capability);
    });
  }
  if (gpu == nullptr) gpu = &gpus.emplace_back(Gpu{.name = "NVIDIA GPU"});
  if (gpu->address.empty()) gpu->address = address;
  if (gpu->uuid.empty()) gpu->uuid = uuid;
  return *gpu;
}

void add_facts(Gpu& gpu, const Facts& facts) {
  if (facts.contains("name")) gpu.name = facts.at("name");
  if (const auto capability = ComputeCapability::parse(text(facts, "capability"))) gpu.capability = capability;
  if (!gpu.memory) gpu.memory = parse_number(text(facts, "memory"));
  if (facts.contains("free_memory")) gpu.free_memory = parse_number(facts.at("free_memory"));
  if (facts.contains("processes")) gpu.processes = leading_number(facts.at("processes"));
  if (const std::string mode = text(facts, "mode"); !mode.empty()) {
    gpu.mode = mode == "prohibited"  ? Gpu::Mode::prohibited
               : mode == "exclusive" ? Gpu::Mode::exclusive
                                     : Gpu::Mode::shared;
  }
  if (facts.contains("model")) gpu.tcc = Gpu::is_tcc(facts.at("model"));
  gpu.mig_without_instances = gpu.mig_without_instances || text(facts, "mig_instances") == "0";
  gpu.lost = gpu.lost || facts.contains("lost");
}

void merge_devices(const DriverAnswer& cuda, const DriverAnswer& nvml, Machine& machine) {
  auto gpus = machine.gpus.value_or(std::vector<Gpu>());
  const bool under_wsl = machine.wsl.has_value();
  const auto nameless = [](const Facts& facts) { return !facts.contains("uuid") && !facts.contains("address"); };
  for (const auto& facts : nvml.devices) {
    if (!nameless(facts)) add_facts(gpu_for(gpus, facts, under_wsl), facts);
  }
  // NVML can say nothing of a lost GPU, so it is one of those that it did not describe.
  for (const auto& facts : nvml.devices) {
    if (!nameless(facts) || !facts.contains("lost")) continue;
    Gpu* gpu = first_where(gpus, [](const Gpu& known) { return !known.memory && !known.mode && !known.lost; });
    (gpu == nullptr ? gpus.emplace_back(Gpu{.name = "NVIDIA GPU"}) : *gpu).lost = true;
  }
  if (machine.driver.proven()) {
    for (auto& gpu : gpus) gpu.offered = false;
    for (const auto& facts : cuda.devices) {
      Gpu* unmatched = first_where(gpus, [](const Gpu& known) { return known.offered == false; });
      Gpu& gpu = nameless(facts) && unmatched != nullptr ? *unmatched : gpu_for(gpus, facts, under_wsl);
      add_facts(gpu, facts);
      gpu.offered = true;
      gpu.ordinal = leading_number(text(facts, "device"));
    }
  }
  if (!gpus.empty()) machine.gpus = std::move(gpus);
}

}  // namespace

void merge_live_answers(const DriverAnswer& cuda, const DriverAnswer& nvml, Machine& machine) {
  Driver& driver = machine.driver;
  driver.cuda_call = outcome(cuda);
  driver.nvml_call = outcome(nvml);
  if (!driver.cuda_call)
    machine.unknowns.push_back({"the live driver check", "it could not start: " + cuda.process.reason});
  for (const auto& [name, call] : {std::pair("CUDA", driver.cuda_call), std::pair("NVML", driver.nvml_call)}) {
    if (call && call->broke()) machine.unknowns.push_back({strf("the driver through {}", name), call->detail});
  }
  driver.reported_cuda = Version::parse(text(cuda.facts, "cuda"));
  if (auto version = Version::parse(text(nvml.facts, "driver"))) driver.reported_version = std::move(version);
  merge_devices(cuda, nvml, machine);
}

}  // namespace gpuready
