#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/doctor_report.hpp"
#include "cli/findings.hpp"
#include "cli/input.hpp"
#include "diagnose/container/workload.hpp"
#include "probe/container/workload.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

using State = LayerStatus::State;

LayerStatus line_of(const Workload& workload, const ServiceAnswer& service) {
  const bool alone = workload.services.size() == 1;
  const bool refused = service.gets_gpu == false || service.can_use_gpu == false;
  const std::string gets = !service.gets_gpu ? "" : *service.gets_gpu ? "gets the GPU" : "gets no GPU";
  const std::string uses = service.can_use_gpu         ? (*service.can_use_gpu ? "can use it" : "cannot use it")
                           : service.gets_gpu == false ? ""
                                                       : "whether it can use it is unknown";
  const State state = !refused                                ? (service.can_use_gpu ? State::ok : State::unknown)
                      : alone || service.can_use_gpu == false ? State::error
                                                              : State::absent;
  return {"service", service.name.empty() ? "Container" : service.name, state,
          listed({service.image + (service.holds.empty() ? "" : " (" + service.holds + ")"), gets,
                  gets.empty() ? replace_all(uses, "use it", "use the GPU") : uses})};
}

/// Nothing is wrong, and every service that is meant for the GPU is known to be able to use it.
bool is_confirmed(const WorkloadVerdict& verdict) {
  return cause_among(verdict.findings) == nullptr && all_of(verdict.services, [](const ServiceAnswer& service) {
           return service.can_use_gpu == true || service.gets_gpu == false;
         });
}

std::string as_text(const Situation& host, const Workload& workload, const WorkloadVerdict& verdict, bool verbose) {
  Page page(terminal_of(Stream::output));
  page.line({{workload.name, Tone::strong}, {strf(" ({})", workload.kind), Tone::faint}});
  std::vector<LayerStatus> lines = verdict.layers;
  for (const auto& service : verdict.services) {
    lines.push_back(line_of(workload, service));
    if (!service.counts.empty())
      lines.push_back({"gpu-count", "GPU count", State::ok, describe_counts(service.counts)});
  }
  std::size_t width = 0;
  for (const auto& line : lines) width = std::max(width, line.name.size());
  for (const auto& line : lines) show_layer(page, line, width);
  show_unknowns(page, workload.unknowns, verbose);
  show_findings(page, host, verdict.findings, verbose);
  if (cause_among(verdict.findings) != nullptr) return page.str();
  page.gap();
  const bool complete =
      workload.unknowns.empty() && !any_of(lines, [](const LayerStatus& line) { return line.state == State::unknown; });
  if (is_confirmed(verdict)) {
    page.line({{complete ? "No problem found." : "No problem found in what could be checked.", Tone::good}});
  } else {
    page.line({{"Not confirmed: whether it can use the GPU is unknown.", Tone::warning},
               {" To find out, build or pull the image and give its name to gpuready container check."}});
  }
  if (any_of(workload.services, [](const Service& service) { return !service.says_how_to_start; }))
    page.line({{"It gets the GPU when it is started with --gpus all (Docker) or --device nvidia.com/gpu=all (Podman).",
                Tone::faint}});
  return page.str();
}

std::string as_json(const Situation& host, const Workload& workload, const WorkloadVerdict& verdict) {
  const auto service = [](const ServiceAnswer& one) {
    return Json::object({{"name", Json::unless_empty(one.name)},
                         {"image", Json::unless_empty(one.image)},
                         {"holds", Json::unless_empty(one.holds)},
                         {"gets_gpu", one.gets_gpu},
                         {"can_use_gpu", one.can_use_gpu},
                         {"gpu_counts", json_of(one.counts)}});
  };
  const auto fault = [](const ConfigFault& one) {
    return Json::object({{"file", one.place.file},
                         {"line", one.place.line == 0 ? Json() : Json(one.place.line)},
                         {"message", one.message}});
  };
  return Json::object({{"schema", 1},
                       {"cause", cause_json(verdict.findings)},
                       {"findings", findings_json(host, verdict.findings)},
                       {"confirmed", is_confirmed(verdict)},
                       {"target", workload.name},
                       {"kind", workload.kind},
                       {"faults", Json::array(workload.faults, fault)},
                       {"services", Json::array(verdict.services, service)},
                       {"layers", json_of(verdict.layers)},
                       {"unknown", json_of(workload.unknowns)}})
      .str();
}

/// A word that is neither a file, a local image nor a name that tells anything is most likely a slip.
void require_known_image(const Knowledge& knowledge, Workload& workload) {
  if (workload.services.front().local) return;
  const ImageInfo info = knowledge.containers.image(workload.name);
  if (!info.for_gpu && !info.plain && !info.cpu)
    throw Error(
        strf("cannot read {0}: there is no such file, and no engine that answers has such an image. gpuready pulls "
             "none; to get it: docker pull {0}",
             workload.name));
  workload.unknowns.push_back(
      {"the inside of " + workload.name, "no engine that answers has it, so it is judged by its name"});
}

}  // namespace

Outcome container_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  if (options.force || !options.os.empty() || !options.with.empty() || !options.requirement_files.empty())
    throw Error("--force, --os, --with and -r are for gpuready container init");
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  Workload workload = read_workload(knowledge, options.file.empty() ? "." : options.file, options.files);
  ProbeOptions wanted = probe_options(options, true);
  wanted.software = false;
  const bool needs_host = workload.faults.empty() && !workload.services.empty();
  const bool here = options.from.empty() && options.root.empty();
  Machine machine = !needs_host            ? Machine()
                    : options.from.empty() ? probe(knowledge, wanted)
                                           : read_machine(*knowledge, options.from).machine;
  assumptions.apply(machine);
  const Situation host(*knowledge, machine);
  if (needs_host && here) {
    const bool ready =
        machine.driver.proven() && options.gpus.empty() && cause_among(diagnose(host, {"docker"}).findings) == nullptr;
    examine_images(*knowledge, machine, wanted, ready, workload);
  }
  if (workload.kind == "image") require_known_image(*knowledge, workload);

  const WorkloadVerdict verdict = judge_workload(host, workload, here && !options.gpus.empty());
  for (const auto& service : verdict.services) append(workload.unknowns, service.unknowns);
  return {options.json ? as_json(host, workload, verdict) : as_text(host, workload, verdict, options.verbose),
          cause_among(verdict.findings) == nullptr ? fine : problem_found};
}

}  // namespace gpuready
