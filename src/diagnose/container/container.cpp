// A container from inside. Its missing GPU and its driver files are judged with the driver's libraries.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

Verdict driver_files_left_out(const Situation& situation) {
  const auto& call = situation.machine.driver.cuda_call;
  if (!situation.machine.wsl || !call || !call->returned(500)) return std::nullopt;
  const ContainerTable& table = situation.knowledge.containers;
  return make_finding(
      "container.toolkit-outdated", msg::engine_left_out_files(), msg::cuinit_symbol_not_found(),
      Advice{msg::update_toolkit_or_desktop({.desktop = table.wsl_desktop, .toolkit = table.wsl_toolkit})});
}

Verdict nodes_forbidden(const Situation& situation) {
  const Driver& driver = situation.machine.driver;
  if (!driver.kernel || !has(driver.kernel->nodes, "/dev/nvidiactl") || !driver.nvml_call ||
      !driver.nvml_call->returned(999))
    return std::nullopt;
  return make_finding("container.lost-gpu", msg::container_nodes_forbidden(), msg::nvml_unknown_error(),
                      Advice{msg::restart_container()}, Advice{msg::ask_through_cdi()});
}

}  // namespace

Verdict container_fault(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!machine.system.in_container || machine.from_text || machine.driver.proven()) return std::nullopt;
  return first_of({driver_files_left_out, nodes_forbidden}, situation);
}

Verdict shared_memory_small(std::uint64_t size, Message evidence, Message advice) {
  constexpr std::uint64_t enough = 256U << 20U;
  if (size >= enough) return std::nullopt;
  return make_finding("container.shm-small", msg::shm_too_small(format_size(size)), std::move(evidence),
                      Advice{std::move(advice)}, Severity::warning);
}

Findings container_findings(const Situation& situation) {
  const auto& size = situation.machine.system.shared_memory;
  const auto found = size ? shared_memory_small(*size, msg::size_in_mounts(), msg::start_with_shm_size()) : Verdict();
  if (!found) return {};
  return {with_severity(situation.frameworks().empty() ? Severity::note : Severity::warning, *found)};
}

}  // namespace gpuready
