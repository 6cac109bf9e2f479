// What gpuready has read from a framework's files, against the framework's own answers and its process.
#include <algorithm>

#include "selftest/checks.hpp"

namespace gpuready {
namespace {

ProcessResult ask_framework(SelftestRun& run, const std::string& id) {
  // One that cannot use the GPU still knows its version and its build.
  const std::optional<int> gpu = run.has_passed(id) ? run.first_gpu().ordinal : std::nullopt;
  const auto call = python_call(run.evidence.machine(), run.evidence.scratch(), "answers.py", id, gpu);
  if (!call) throw SkipCheck{msg::no_adapter()};
  ProcessResult result = run.evidence.run(id + "-answers", call->command, 120s, call->variables);
  if (!result.succeeded() && gpu) throw Error(describe_end(result));
  if (!result.succeeded()) throw SkipCheck{msg::framework_fails(describe_end(result))};
  return result;
}

/// Returns the oldest cubin of each generation, which decides what GPUs of it can run. A framework's own list leaves
/// out the later ones for which only a few kernels are built.
std::string architectures(const Strings& targets) {
  std::map<int, ComputeCapability> oldest;
  for (const auto& name : targets) {
    const auto target = Target::parse(name);
    if (!target || target->kind != Target::Kind::cubin) continue;
    auto& known = oldest.try_emplace(target->capability.major_part(), target->capability).first->second;
    known = std::min(known, target->capability);
  }
  Strings found;
  for (const auto& entry : oldest) found.push_back(entry.second.sm());
  return join(found, " ");
}

SelftestCheck compare_answers(SelftestRun& run, const Framework& framework) {
  DriverAnswer::Facts answers = DriverAnswer::parse(ask_framework(run, framework.id)).facts;
  Comparison comparison(framework.id);
  comparison.add_version(msg::version(), framework.release(), answers["version"]);
  comparison.add_version("CUDA", framework.cuda, answers["cuda"]);
  // A cuDNN that is linked into the framework is no file of its own.
  if (framework.cudnn) comparison.add_version("cuDNN", framework.cudnn->version, answers["cudnn"]);
  const Strings cubins = framework.kernels ? framework.kernels->names(Target::Kind::cubin) : Strings();
  if (!answers["targets"].empty())
    comparison.add(msg::kernel_targets(), architectures(cubins), architectures(words(answers["targets"])));
  if (const auto capability = ComputeCapability::parse(answers["capability"]))
    comparison.add(msg::capability(), capability_text(run.first_gpu()), capability->str());
  return comparison.result();
}

std::vector<LoadedLibrary> libraries_of(const Framework& framework) {
  std::vector<LoadedLibrary> libraries;
  const auto add = [&](const LoadedLibrary& library) {
    if (!any_of(libraries, [&](const LoadedLibrary& known) { return known.name == library.name; }))
      libraries.push_back(library);
  };
  if (framework.driver_library) add({"libcuda.so.1", framework.driver_library->path});
  // What only a call of the program's brings in is not predicted.
  if (!framework.needs_call.empty()) return libraries;
  for (const auto& entry : framework.libraries) add(entry.library);
  if (!framework.cudnn) return libraries;
  add(framework.cudnn->library);
  for (const auto& part : framework.cudnn->parts) add(part.library);
  return libraries;
}

}  // namespace

void check_frameworks(SelftestRun& run) {
  if (run.situation.frameworks().empty()) return run.skip("frameworks", msg::no_framework());
  for (const auto& framework : run.situation.frameworks()) {
    const std::string& id = framework.id;
    run.group_on_gpu("verify " + id, [&] { verify_layer(run, id, id); });
    run.check(id + ": its own answers", Basis::command_verdict, [&] { return compare_answers(run, framework); });
    run.check("libraries: " + id, Basis::command_verdict, [&] {
      return compare_mapped(run, id, libraries_of(*run.evidence.machine().framework(id)), ask_framework(run, id));
    });
  }
}

}  // namespace gpuready
