#include "verify/verify.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/findings.hpp"
#include "cli/prepared.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

using Status = Check::Status;

void refuse_misplaced(const Options& options, const VerifyOptions& wanted) {
  if ((options.devices || options.bodies || options.iterations) && !has(wanted.rungs, "nbody"))
    throw Error("--devices, --bodies and --iterations are for gpuready verify nbody");
  if ((!options.data.empty() || !options.framework.empty() || options.epochs || options.samples) &&
      !has(wanted.rungs, "train"))
    throw Error("--data, --framework, --epochs and --samples are for gpuready verify train");
  if (options.devices && (wanted.on_cpu || wanted.gpu)) throw Error("give --device or --devices, not both");
  if (!options.data.empty() && options.samples) throw Error("give --data or --samples, not both");
}

VerifyOptions verify_options(const Knowledge& knowledge, const Options& options) {
  const std::string device = lower(options.device);
  VerifyOptions wanted{.rungs = parse_rungs(knowledge, options.goals),
                       .on_cpu = device == "cpu",
                       .data = options.data,
                       .probe = probe_options(options, !options.image.empty())};
  if (const auto number = parse_number(device); number && *number < 4096) wanted.gpu = static_cast<int>(*number);
  if (!wanted.gpu && !has(Strings{"", "cpu", "gpu", "cuda"}, device))
    throw Error(strf("--device {}: give a GPU's number, or cpu", options.device));
  refuse_misplaced(options, wanted);
  if (!options.framework.empty()) {
    const FrameworkInfo* info = knowledge.frameworks.find(lower(options.framework));
    if (info == nullptr || !can_train(info->id))
      throw Error(strf("--framework {}: those that can train are torch, tensorflow, jax, mindspore and chainer",
                       options.framework));
    wanted.framework = info->id;
  }
  wanted.devices = options.devices.value_or(wanted.devices);
  wanted.bodies = options.bodies.value_or(wanted.bodies);
  wanted.iterations = options.iterations.value_or(wanted.iterations);
  wanted.epochs = options.epochs.value_or(wanted.epochs);
  wanted.samples = options.samples.value_or(wanted.samples);
  wanted.probe.live = !wanted.on_cpu;
  if (options.image.empty()) wanted.probe.engines.reset();
  // The environment is then the guest's, and its own gpuready looks for it.
  wanted.probe.software = options.image.empty() && options.wsl.empty();
  return wanted;
}

/// The same command line for a guest.
Strings arguments_of(const Options& options, bool with_image) {
  Strings arguments{"verify", "--json"};
  append(arguments, options.goals);
  if (options.prepared && with_image) arguments.emplace_back("--prepared");
  const auto pass = [&](const char* name, const std::string& value) {
    if (!value.empty()) arguments.push_back(strf("--{}={}", name, value));
  };
  const auto spelled = [](const auto& number) { return number ? strf("{}", *number) : ""; };
  for (const auto& [name, value] :
       std::initializer_list<std::pair<const char*, std::string>>{{"device", options.device},
                                                                  {"data", options.data},
                                                                  {"framework", options.framework},
                                                                  {"python", options.python},
                                                                  {"image", with_image ? options.image : ""},
                                                                  {"timeout", spelled(options.timeout)},
                                                                  {"devices", spelled(options.devices)},
                                                                  {"bodies", spelled(options.bodies)},
                                                                  {"iterations", spelled(options.iterations)},
                                                                  {"epochs", spelled(options.epochs)},
                                                                  {"samples", spelled(options.samples)}}) {
    pass(name, value);
  }
  return arguments;
}

std::size_t count_of(const Checks& checks, Status status) {
  return std::count_if(checks.begin(), checks.end(), [&](const Check& check) { return check.status == status; });
}

std::string place_of(const Check& check) { return check.gpu ? strf("GPU {}", *check.gpu) : check.on_cpu ? "CPU" : ""; }

std::string conclusion(const Checks& checks, bool on_cpu) {
  const std::size_t passed = count_of(checks, Status::passed);
  const std::size_t skipped = count_of(checks, Status::skipped);
  return strf("{} check{} passed{}{}.{}", passed, passed == 1 ? "" : "s", on_cpu ? " on the CPU" : "",
              skipped == 0 ? "" : strf(", and {} {} skipped", skipped, skipped == 1 ? "was" : "were"),
              on_cpu ? " That proves nothing about a GPU." : "");
}

std::string as_text(const Situation& situation, const std::vector<Gpu>& gpus, const Verification& result,
                    const Options& options, bool on_cpu) {
  Page page(terminal_of(Stream::output));
  if (!options.image.empty()) page.line({{"Inside " + options.image, Tone::faint}});
  for (const auto& gpu : options.image.empty() ? gpus : std::vector<Gpu>())
    page.line({{strf("GPU {} is {}", gpu.ordinal.value_or(0), situation.describe(gpu)), Tone::faint}});
  std::array<std::size_t, 2> widths{};
  for (const auto& check : result.checks)
    widths = {std::max(widths[0], check.rung.size()), std::max(widths[1], place_of(check).size())};
  for (const auto& check : result.checks) {
    const bool skipped = check.status == Status::skipped;
    const std::string label = listed({check.name, skipped ? "skipped" : ""});
    page.line({page.mark(check.failed() ? Mark::bad
                         : skipped      ? Mark::absent
                                        : Mark::good),
               {strf("{:{}}  ", check.rung, widths[0]), Tone::strong},
               {widths[1] == 0 ? "" : strf("{:{}}  ", place_of(check), widths[1])},
               {label + (check.detail.empty() ? "" : ": " + check.detail), skipped ? Tone::faint : Tone::plain}});
    for (const auto& line : options.verbose ? lines(check.output) : Strings()) {
      if (!line.starts_with(answer_mark)) page.line({{"      " + line, Tone::faint}});
    }
  }
  show_findings(page, situation, result.findings, options.verbose);
  if (!result.findings.empty()) return page.str();
  page.gap();
  page.line({{conclusion(result.checks, on_cpu), Tone::good}});
  return page.str();
}

Json check_json(const Check& check) {
  constexpr std::size_t most_output = 16384;
  return Json::object({{"rung", check.rung},
                       {"name", Json::unless_empty(check.name)},
                       {"status", std::array{"passed", "failed", "skipped"}.at(static_cast<std::size_t>(check.status))},
                       {"device", check.on_cpu                                     ? Json("cpu")
                                  : check.gpu || check.figures.contains("devices") ? Json("gpu")
                                                                                   : Json()},
                       {"gpu", check.gpu},
                       {"image", Json::unless_empty(check.image)},
                       {"detail", check.detail},
                       {"figures", Json::numbers(check.figures)},
                       {"output", Json::unless_empty(check.output.substr(0, most_output))}});
}

}  // namespace

Outcome verify_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const VerifyOptions wanted = verify_options(*knowledge, options);
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  Machine machine = (options.prepared ? probe_prepared : probe)(knowledge, wanted.probe);
  std::vector<Gpu> gpus = machine.gpus.value_or(std::vector<Gpu>());
  std::erase_if(gpus, [](const Gpu& gpu) { return !gpu.ordinal; });
  std::sort(gpus.begin(), gpus.end(), [](const Gpu& a, const Gpu& b) { return a.ordinal < b.ordinal; });
  // Where work can run, it is the truth. What was assumed only explains why none can.
  if (gpus.empty()) assumptions.apply(machine);

  const Situation situation(*knowledge, machine);
  const bool in_wsl = !options.wsl.empty();
  const Verification result = in_wsl || !options.image.empty() ? verify_in_guest(situation, in_wsl ? "" : options.image,
                                                                                 arguments_of(options, in_wsl), wanted)
                                                               : verify(situation, gpus, wanted);
  const int status = result.findings.empty() ? fine : problem_found;
  if (!options.json) return {as_text(situation, gpus, result, options, wanted.on_cpu), status};
  const auto gpu_json = [](const Gpu& gpu) {
    return Json::object({{"number", gpu.ordinal}, {"name", gpu.name}, {"architecture", sm_json(gpu)}});
  };
  return {Json::object({{"schema", 1},
                        {"cause", cause_json(result.findings)},
                        {"findings", findings_json(situation, result.findings)},
                        {"passed", status == fine},
                        {"device", wanted.on_cpu ? "cpu" : "gpu"},
                        {"gpus", Json::array(gpus, gpu_json)},
                        {"checks", Json::array(result.checks, check_json)}})
              .str(),
          status};
}

}  // namespace gpuready
