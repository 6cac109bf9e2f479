// A container from inside. Its missing GPU and its driver files are judged with the driver's libraries.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {

using namespace remedy;

Verdict container_fault(const Situation& situation) {
  const Machine& machine = situation.machine;
  const Driver& driver = machine.driver;
  if (!machine.system.in_container || machine.from_text || driver.proven()) return std::nullopt;
  if (machine.wsl && driver.cuda_call && driver.cuda_call->returned(500)) {
    const ContainerTable& table = situation.knowledge.containers;
    return Finding{
        "container.toolkit-outdated",
        "The engine did not pass in every file of this Windows driver",
        {"cuInit fails with error 500, named symbol not found"},
        {Advice{
            strf("On the host, update the NVIDIA Container Toolkit to {} or later, or Docker Desktop to {} or later.",
                 table.wsl_toolkit.str(), table.wsl_desktop.str())}}};
  }
  if (!driver.kernel || !has(driver.kernel->nodes, "/dev/nvidiactl") || !driver.nvml_call ||
      !driver.nvml_call->returned(999))
    return std::nullopt;
  return Finding{"container.lost-gpu",
                 "This container has the GPU's device nodes, and may not use them",
                 {"/dev/nvidiactl exists, and NVML fails with Unknown Error"},
                 {Advice{"Start the container again. If it never worked, run gpuready doctor docker on the host."},
                  Advice{"To prevent it, ask for the GPU through CDI: --device nvidia.com/gpu=all"}}};
}

Verdict shared_memory_small(std::uint64_t size, const std::string& evidence, const std::string& cure) {
  constexpr std::uint64_t enough = 256U << 20U;
  if (size >= enough) return std::nullopt;
  return Finding{"container.shm-small",
                 strf("/dev/shm has only {}, which is too little for a data loader's workers", format_size(size)),
                 {evidence},
                 {Advice{cure}},
                 Severity::warning};
}

Findings container_findings(const Situation& situation) {
  const Machine& machine = situation.machine;
  const auto& size = machine.system.shared_memory;
  const auto finding =
      size ? shared_memory_small(*size, "that is its size in /proc/mounts",
                                 "Start the container with --shm-size=2g, or in Compose with shm_size: 2gb.")
           : std::nullopt;
  if (!finding) return {};
  return {as(machine.python && !machine.python->frameworks.empty() ? Severity::warning : Severity::note, *finding)};
}

}  // namespace gpuready
