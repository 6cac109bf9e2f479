// The same checks inside an image or a distribution, whose own gpuready runs and judges them.
#include <cstdlib>

#include "base/format.hpp"
#include "base/list.hpp"
#include "config/node.hpp"
#include "probe/container/workload.hpp"
#include "probe/guest.hpp"
#include "remote/site.hpp"
#include "verify/verify.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Status = Check::Status;

}  // namespace

Verification read_verification(const Knowledge& knowledge, const Node& report, const std::string& image) {
  Verification result;
  for (const auto& entry : report["checks"].items) {
    const std::string& status = entry["status"].value;
    Check check{entry["rung"].value,
                entry["name"].value,
                leading_number(entry["gpu"].value),
                entry["device"].value == "cpu",
                status == "passed"   ? Status::passed
                : status == "failed" ? Status::failed
                                     : Status::skipped,
                entry["detail"].value};
    for (const auto& figure : entry["figures"].items)
      check.figures[figure.key] = std::strtod(figure.value.c_str(), nullptr);
    check.image = image.empty() ? entry["image"].value : image;
    check.output = entry["output"].value;
    result.checks.push_back(std::move(check));
  }
  for (const auto& entry : report["findings"].items) {
    Finding finding{knowledge.causes().at(entry["id"].value).id, entry["summary"].value, entry["evidence"].texts()};
    finding.subject = entry["layer"].value;
    if (!image.empty()) finding.evidence.push_back("that was inside " + image);
    for (const auto& line : entry["fix"].texts()) finding.remedies.emplace_back(remedy::Advice{line});
    result.findings.push_back(std::move(finding));
  }
  return result;
}

Verification verify_in_guest(const Situation& host, const std::string& image, const Strings& arguments,
                             const VerifyOptions& options) {
  const Machine& machine = host.machine;
  const bool in_wsl = image.empty();
  const Site site(in_wsl && machine.wsl ? machine.wsl->distribution : "",
                  options.probe.time_limit ? 16 * *options.probe.time_limit : 2h);
  Check start{.rung = in_wsl ? "wsl" : "container", .name = "start", .status = Status::failed, .image = image};
  const std::string goal = in_wsl ? "wsl" : "docker";
  const auto failed = [&](std::string detail) {
    start.detail = std::move(detail);
    return Verification{{start}, {cause_of(host, start, goal, "")}};
  };
  const Engine* engine = in_wsl ? nullptr : engine_with(site, machine, image);
  if (in_wsl ? !machine.wsl : engine == nullptr) {
    const bool answers = machine.containers && any_of(machine.containers->engines, [](const Engine& one) {
                           return one.state == Engine::State::answers;
                         });
    if (!in_wsl && answers)
      throw Error(strf(
          "--image {0}: no engine here has that image, and gpuready pulls none. To get it: docker pull {0}", image));
    return failed(in_wsl ? "the distribution could not be started" : "no container engine answers");
  }
  options.probe.progress("Checking inside " + (in_wsl ? options.probe.wsl : image));
  Strings command = in_wsl ? Strings{std::string(shell_argument)} : Strings();
  append(command, arguments);
  const ProcessResult answer =
      in_wsl ? site.ask(command)
             : site.ask_in_container(engine->client, image, options.on_cpu ? Strings() : gpu_options(*engine), command);
  const Node report =
      json_or_absent(std::string_view(answer.output).substr(std::min(answer.output.find("{\n"), answer.output.size())));
  if (report["error"]) throw Error(report["error"].value);
  if (!report["checks"].items.empty()) return read_verification(host.knowledge, report, image);
  start.output = answer.errors;
  return failed(complaint_of(answer));
}

}  // namespace gpuready
