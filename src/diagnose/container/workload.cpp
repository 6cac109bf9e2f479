// Whether a container will get the GPU. image.cpp judges whether it can use it.
#include "diagnose/container/workload.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;
using Way = GpuRequest::Way;
using What = EngineAction::What;

/// A service, with the engine that would start it. That is null if it is unknown.
struct Start {
  const Service& service;
  const Engine* engine;
  bool in_compose;

  [[nodiscard]] std::string title() const {
    return service.name.empty() ? "The container" : "The service " + service.name;
  }
  [[nodiscard]] std::optional<std::string> variable(const std::string& name) const {
    return service.variables.contains(name) ? std::optional(service.variables.at(name)) : std::nullopt;
  }
  [[nodiscard]] bool on_nvidia_runtime() const {
    return service.runtime == "nvidia" ||
           (service.runtime.empty() && engine != nullptr && engine->default_runtime == "nvidia");
  }
  [[nodiscard]] bool on_podman() const { return engine != nullptr && engine->kind == Engine::Kind::podman; }
  [[nodiscard]] bool asks_by(Way way) const { return service.request && service.request->way == way; }
  [[nodiscard]] Remedy ask_for_gpu() const {
    if (on_podman())
      return Advice{in_compose ? "Give the service this key: devices: [nvidia.com/gpu=all]"
                               : R"(Add this key: "runArgs": ["--device", "nvidia.com/gpu=all"])"};
    return Advice{in_compose ? "Give the service this key: deploy: {resources: {reservations: {devices: [{driver: "
                               "nvidia, count: all, capabilities: [gpu]}]}}}"
                             : R"(Add this key: "runArgs": ["--gpus", "all"])"};
  }
  [[nodiscard]] Remedy to(What what) const {
    return EngineAction{what, engine == nullptr ? Engine::Kind::docker : engine->kind};
  }
};

/// NVIDIA's runtime goes by a variable, which CUDA images set and others do not.
bool runtime_adds_gpu(const Situation& host, const Start& start) {
  if (!start.on_nvidia_runtime()) return false;
  if (const auto devices = start.variable("NVIDIA_VISIBLE_DEVICES")) return !has(Strings{"", "void", "none"}, *devices);
  const ImageInfo image = host.knowledge.containers.image(start.service.image);
  return !start.service.local && (image.for_gpu || (!image.plain && start.service.runtime == "nvidia"));
}

bool asks_for_gpu(const Situation& host, const Start& start) {
  return start.service.request || runtime_adds_gpu(host, start);
}

Verdict not_requested(const Situation& host, const Start& start) {
  if (asks_for_gpu(host, start)) return std::nullopt;
  const std::string place = start.service.place.str();
  if (start.service.runtime != "nvidia")
    return Finding{"container.no-gpu-requested",
                   start.title() + " does not ask for the GPU",
                   {place + " has no request for a device"},
                   {start.ask_for_gpu()}};
  return Finding{"container.no-gpu-requested",
                 start.title() + " has the nvidia runtime, and names no GPU for it",
                 {place + ": NVIDIA_VISIBLE_DEVICES is " +
                  start.variable("NVIDIA_VISIBLE_DEVICES").value_or("not set, by the file or the image")},
                 {Advice{"Set NVIDIA_VISIBLE_DEVICES=all in its environment."}}};
}

Verdict runtime_unregistered(const Situation& /*host*/, const Start& start) {
  const auto& request = start.service.request;
  const bool by_requirement = request && request->way == Way::host_requirement;
  const auto registered = start.engine == nullptr ? std::nullopt : start.engine->has_runtime("nvidia");
  if ((start.service.runtime != "nvidia" && !by_requirement) || registered != false) return std::nullopt;
  return Finding{
      "container.toolkit-missing",
      "The nvidia runtime is not registered with " + start.engine->name(),
      {by_requirement ? request->place.str() + ": hostRequirements brings the GPU only where that runtime is listed"
                      : start.service.place.str() + " asks for it"},
      {start.to(What::register_runtime), Advice{"Or do without the runtime."}, start.ask_for_gpu()}};
}

Verdict cdi_unresolved(const Situation& host, const Start& start) {
  const auto& request = start.service.request;
  const Engine* engine = start.engine;
  const auto& containers = host.machine.containers;
  if (!request || request->way != Way::cdi || engine == nullptr || !containers || !engine->installed_here ||
      engine->kind == Engine::Kind::desktop)
    return std::nullopt;
  const std::string asks = request->place.str() + " asks for a CDI device";
  if (containers->cdi_specs.empty())
    return Finding{
        "container.toolkit-missing", "No CDI file describes the GPU", {asks}, {start.to(What::generate_cdi)}};
  if (auto fault = cdi_fault(host, *engine)) return as(Severity::error, *fault);
  const bool by_default = !engine->version || *engine->version >= host.knowledge.containers.docker_cdi;
  if (engine->kind == Engine::Kind::podman ||
      (engine->config ? engine->config->cdi : std::nullopt).value_or(by_default))
    return std::nullopt;
  return Finding{"container.toolkit-missing",
                 "CDI is off in this Docker",
                 {asks},
                 {Advice{"Update Docker, or ask in the other way."}, start.ask_for_gpu()}};
}

/// Some Compose programs and newer Podmans translate Docker's words, and the others drop them in silence.
Verdict lost_on_podman(const Situation& host, const Start& start) {
  if (!start.on_podman() || !start.asks_by(Way::option)) return std::nullopt;
  const bool sure =
      !start.in_compose && start.engine->version && *start.engine->version < host.knowledge.containers.podman_gpus;
  return Finding{"container.no-gpu-requested",
                 strf("Podman {} Docker's way of asking for the GPU", sure ? "ignores" : "may ignore"),
                 {start.service.request->place.str() + " asks in that way"},
                 {start.ask_for_gpu()},
                 sure ? Severity::error : Severity::warning};
}

Verdict unknown_words(const Situation& host, const Start& start) {
  if (!start.asks_by(Way::option)) return std::nullopt;
  const GpuRequest& request = *start.service.request;
  const ContainerTable& table = host.knowledge.containers;
  const auto* odd =
      first_where(request.capabilities, [&](const std::string& word) { return !has(table.device_capabilities, word); });
  const bool driver_known = request.driver.empty() || matches_any(table.device_drivers, request.driver);
  if (driver_known && odd == nullptr) return std::nullopt;
  return Finding{
      "container.config-invalid",
      start.title() + " asks for a kind of device that Docker does not know",
      {strf("{} has the {}", request.place.str(), driver_known ? "capability " + *odd : "driver " + request.driver)},
      {start.ask_for_gpu()}};
}

Verdict wrong_devices(const Situation& host, const Start& start) {
  auto request = start.service.request;
  if (!request && start.on_nvidia_runtime())
    request = GpuRequest{.place = start.service.place,
                         .ids = words(start.variable("NVIDIA_VISIBLE_DEVICES").value_or(""), ",")};
  if (!request) return std::nullopt;
  const std::size_t fitted = host.machine.gpus ? host.machine.gpus->size() : host.gpus.size();
  const std::string place = request->place.str();
  if (request->count == 0)
    return Finding{"container.no-gpu-requested",
                   start.title() + " asks for no GPU",
                   {place + " has a count of 0"},
                   {Advice{"Make the count all."}}};
  std::size_t needed = request->count.value_or(0);
  for (const auto& id : request->ids) {
    if (const auto index = parse_number(contains(id, "=") ? after(id, "=") : id))
      needed = std::max<std::size_t>(needed, *index + 1);
  }
  if (fitted > 0 && needed > fitted) {
    return Finding{
        "container.config-invalid",
        start.title() + " asks for a GPU that this machine lacks",
        {strf("{} needs {} GPUs, and there {} {}, numbered from 0", place, needed, fitted == 1 ? "is" : "are", fitted)},
        {Advice{"Ask for all of them, or for those that exist."}}};
  }
  if (host.driver.platform != DriverPlatform::windows || fitted < 2 || needed == 0 ||
      (request->ids.empty() && needed == fitted))
    return std::nullopt;
  return Finding{"container.config-invalid",
                 "Under WSL a container gets every GPU or none",
                 {place + " picks some"},
                 {Advice{"Ask for all, and choose among them with CUDA_VISIBLE_DEVICES."}},
                 Severity::warning};
}

Verdict hidden_inside(const Situation& host, const Start& start) {
  const auto capabilities = start.variable("NVIDIA_DRIVER_CAPABILITIES").value_or("");
  if (!capabilities.empty() && !contains(capabilities, "compute") && !contains(capabilities, "all")) {
    return Finding{"container.no-gpu-requested",
                   start.title() + " is not given CUDA's part of the driver",
                   {"NVIDIA_DRIVER_CAPABILITIES=" + capabilities},
                   {Advice{"Add compute to that variable."}},
                   // An image with no CUDA in it may only watch the GPU.
                   host.knowledge.containers.image(start.service.image).for_gpu ? Severity::error : Severity::warning};
  }
  const auto value = start.variable("CUDA_VISIBLE_DEVICES");
  // Inside, the GPUs that it is given are numbered from 0.
  const auto& request = start.service.request;
  const bool picks = request && request->way == Way::option && host.driver.platform != DriverPlatform::windows;
  const std::size_t given = picks && !request->ids.empty()                     ? request->ids.size()
                            : picks && request->count                          ? *request->count
                            : host.machine.gpus && !host.machine.gpus->empty() ? host.machine.gpus->size()
                                                                               : 64;
  const auto selected =
      value ? select_devices(*value, std::vector<Gpu>(std::min<std::size_t>(given, 64))) : std::nullopt;
  if (!selected || !selected->empty()) return std::nullopt;
  return Finding{"gpu.hidden-by-env",
                 "CUDA_VISIBLE_DEVICES hides every GPU inside the container",
                 {strf("it is \"{}\", and the container numbers its GPUs from 0", *value)},
                 {Advice{"Remove that variable."}}};
}

Findings comfort_findings(const Situation& host, const Start& start, bool has_framework) {
  constexpr std::uint64_t engine_default = 64U << 20U;
  const Service& service = start.service;
  Findings findings;
  const auto small = shared_memory_small(
      service.shared_memory.value_or(engine_default),
      service.place.str() + (service.shared_memory ? " sets that size" : " sets no size"),
      start.in_compose ? "Give the service this key: shm_size: 2gb" : R"(Add "--shm-size=2g" to runArgs.)");
  if (small && !service.host_memory_shared)
    findings.push_back(as(has_framework || service.shared_memory ? Severity::warning : Severity::note, *small));
  const auto* slow = first_where(service.mounts, [&](const std::string& path) {
    const auto holds = [&](const std::string& mount) { return is_within(path, mount); };
    return host.machine.wsl
               ? any_of(host.machine.wsl->windows_mounts, holds) || wildcard_match("*:/*", path.substr(0, 3))
               : host.machine.system.windows && wildcard_match("*:/*", path.substr(0, 3));
  });
  if (slow != nullptr) findings.push_back(on_windows_drive("A folder that it mounts", *slow));
  return findings;
}

Finding invalid(const Workload& workload) {
  constexpr std::size_t most_shown = 20;
  Finding finding{"container.config-invalid",
                  strf("This {} is not valid", workload.kind),
                  {},
                  {Advice{"Correct what those lines name."}}};
  for (const auto& fault : workload.faults) {
    if (finding.evidence.size() < most_shown) add_once(finding.evidence, fault.str());
  }
  return finding;
}

/// The host's own variables, toolkit and packages do not reach a container.
Findings host_findings(const Diagnosis& diagnosis, bool with_engine) {
  Findings findings = diagnosis.findings;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.subject == "docker")
      return !with_engine || (finding.severity == Severity::note && finding.id == "container.toolkit-missing");
    return !has(Strings{"gpu", "driver", "wsl"}, finding.subject) ||
           has(Strings{"gpu.hidden-by-env", "gpu.launch-blocking", "wsl.project-on-windows-drive"}, finding.id);
  });
  return findings;
}

ServiceAnswer judge_service(const Situation& host, const Start& start, bool beside_gpu_service, Findings& findings) {
  const Service& service = start.service;
  ServiceAnswer answer{service.name, service.image};
  const ImageInfo image = host.knowledge.containers.image(service.image);
  // A database beside the service that trains is meant to have no GPU.
  if (beside_gpu_service && !asks_for_gpu(host, start) && service.runtime != "nvidia") {
    if (const auto finding = not_requested(host, start); finding && image.for_gpu)
      findings.push_back(as(Severity::warning, *finding));
    answer.gets_gpu = false;
    return answer;
  }
  Findings own;
  if (service.says_how_to_start)
    add(own,
        first_of({runtime_unregistered, not_requested, cdi_unresolved, unknown_words, wrong_devices}, host, start));
  if (own.empty()) add(own, hidden_inside(host, start));
  const Verdict maybe_lost = any_of(own, is_error) ? std::nullopt : lost_on_podman(host, start);
  add(own, maybe_lost);
  const bool needs_runtime =
      service.runtime == "nvidia" || (service.request && service.request->way == Way::host_requirement);
  const bool unsure = needs_runtime && (start.engine == nullptr || !start.engine->has_runtime("nvidia"));
  if (any_of(own, is_error) || (service.says_how_to_start && !unsure && !maybe_lost))
    answer.gets_gpu = !any_of(own, is_error);
  if (unsure)
    own.push_back({"container.toolkit-missing",
                   "This works only where the nvidia runtime is registered, which could not be checked",
                   {service.place.str() + " depends on it"},
                   {start.ask_for_gpu()},
                   Severity::note});
  append(own, image_findings(host, service, answer));
  if (service.says_how_to_start)
    append(own, comfort_findings(host, start, contains(answer.holds, "PyTorch") || !image.framework.empty()));
  append(findings, std::move(own));
  return answer;
}

}  // namespace

WorkloadVerdict judge_workload(const Situation& host, const Workload& workload, bool other_engine) {
  WorkloadVerdict verdict;
  if (!workload.faults.empty()) verdict.findings.push_back(invalid(workload));
  for (auto& finding : verdict.findings) finding.subject = "container";
  if (!workload.faults.empty() || workload.kind == "daemon.json") return verdict;

  const Engine* engine = chosen_engine(host);
  const bool with_engine = !other_engine || (engine != nullptr && engine->kind != Engine::Kind::podman &&
                                             engine->state == Engine::State::answers);
  if (engine != nullptr && !with_engine && !engine->config) engine = nullptr;
  std::vector<Start> starts;
  for (const auto& service : workload.services) starts.push_back({service, engine, !service.name.empty()});
  const bool some_ask = any_of(
      starts, [&](const Start& start) { return asks_for_gpu(host, start) || start.service.runtime == "nvidia"; });
  const auto for_gpu = [&](const Start& start) { return host.knowledge.containers.image(start.service.image).for_gpu; };
  const bool some_meant = any_of(starts, for_gpu);
  for (const auto& start : starts) {
    const bool bystander = some_ask || (some_meant ? !for_gpu(start) : &start != starts.data());
    verdict.services.push_back(
        judge_service(host, start, bystander && start.service.says_how_to_start, verdict.findings));
  }
  for (auto& finding : verdict.findings) finding.subject = "container";

  const Diagnosis diagnosis = diagnose(host, with_engine ? Strings{"docker"} : Strings{"driver"});
  Findings of_host = host_findings(diagnosis, with_engine);
  // A CDI device goes past the hook and its device rules.
  const bool by_cdi_alone = some_ask && all_of(starts, [&](const Start& start) {
                              return start.asks_by(Way::cdi) || !asks_for_gpu(host, start);
                            });
  std::erase_if(of_host, [&](const Finding& finding) {
    return (by_cdi_alone && finding.id == "container.lost-gpu") ||
           any_of(verdict.findings, [&](const Finding& own) { return own.summary == finding.summary; });
  });
  // A runtime cannot be registered before its toolkit is installed.
  std::erase_if(verdict.findings, [&](const Finding& own) {
    return any_of(of_host, [&](const Finding& finding) {
      return is_error(finding) && finding.id == own.id && own.id == "container.toolkit-missing";
    });
  });
  append(verdict.findings, of_host);
  for (auto& service : verdict.services) {
    if (any_of(of_host, is_error)) service.gets_gpu = false;
  }
  for (const auto& layer : diagnosis.layers) {
    if (has(Strings{"gpu", "driver"}, layer.id) || (layer.id == "docker" && with_engine))
      verdict.layers.push_back(layer);
  }
  std::stable_sort(verdict.findings.begin(), verdict.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  return verdict;
}

}  // namespace gpuready
