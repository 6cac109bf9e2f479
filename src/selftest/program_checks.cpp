// Builds and runs the sample, provokes real failures, and compares `inspect` and `explain` with what happened.
#include "base/path.hpp"
#include "compile/build.hpp"
#include "diagnose/explain.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "selftest/checks.hpp"
#include "toolchain/installed.hpp"
#include "transcript/scanner.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

constexpr const char* no_gpu_visible = "CUDA_VISIBLE_DEVICES=-1";

std::string program_file(const SelftestRun& run, const std::string& name) {
  return run.scratch_file(on_windows ? name + ".exe" : name);
}

Toolchain toolchain_for_first_gpu(const SelftestRun& run) {
  Situation situation = run.situation;
  situation.gpus = {run.first_gpu()};
  const auto toolchain = choose_toolchain(situation);
  if (!toolchain) throw SkipCheck{msg::no_toolchain()};
  return *toolchain;
}

/// Returns the JSON of `build`.
Json build_sample(SelftestRun& run, const std::string& name, const Strings& more) {
  static_cast<void>(toolchain_for_first_gpu(run));
  Strings arguments{"build", "--json", run.evidence.scratch().write("main.cu", embedded_sample().at("main.cu")), "-o",
                    program_file(run, name)};
  append(arguments, more);
  Json answer =
      json_answer(run.evidence.run_own("build-" + name, run.with_python(arguments), 120s, run.on_first_gpu()));
  if (answer["built"].boolean() != true) {
    const Json& reason = answer["messages"].items().empty() ? answer["cause"] : answer["messages"].items().front();
    throw Error(msg::build_failed(message_in(reason)));
  }
  return answer;
}

/// Builds the sample for another generation of GPUs alone.
void build_for_another_gpu(SelftestRun& run) {
  const auto targets = toolchain_for_first_gpu(run).toolkit->targets.value_or(std::vector<ComputeCapability>());
  const int own = run.first_gpu().capability.value_or(ComputeCapability()).major_part();
  const auto* other = first_where(targets, [&](ComputeCapability target) { return target.major_part() != own; });
  if (other == nullptr) throw SkipCheck{msg::no_other_generation()};
  build_sample(run, "other", {"--gpu", other->sm()});
}

SelftestCheck compare_inspect(SelftestRun& run, const std::string& name) {
  const Strings variables = run.on_first_gpu();
  const Json verdict = json_answer(run.evidence.run_own(
      "inspect-" + name, {"inspect", "--json", "--gpu", capability_text(run.first_gpu()), program_file(run, name)}, 60s,
      variables));
  const ProcessResult ran = run.evidence.run(name, {program_file(run, name)}, 60s, variables);
  Comparison comparison(msg::witness_run());
  comparison.add(msg::runs(), text_of(verdict["runs"]), ran.succeeded() ? "true" : "false");
  return comparison.result();
}

/// Returns the variable that puts a toolkit's stub before the driver.
std::string stub_first(SelftestRun& run) {
  const std::string directory = run.scratch_file("stubs");
  const auto link_stub = [&] {
    for (const auto& toolkit : run.evidence.machine().toolkits.value_or(std::vector<Toolkit>())) {
      for (const char* pattern :
           {"lib*/stubs/libcuda.so", "lib/*/stubs/libcuda.so", "targets/*/lib/stubs/libcuda.so"}) {
        const Strings found = FileSystem().glob(toolkit.root, pattern);
        if (found.empty()) continue;
        disk::make_directories(directory);
        disk::make_link(found.front(), join_path(directory, "libcuda.so.1"));
        return found.front();
      }
    }
    return std::string();
  };
  if (run.evidence.note("stub", link_stub).empty()) throw SkipCheck{msg::no_stub()};
  const auto rest = run.evidence.environment().filled("LD_LIBRARY_PATH");
  return "LD_LIBRARY_PATH=" + directory + (rest ? ":" + *rest : "");
}

struct Provocation {
  /// The parts of the check's name, and of the names of its files.
  std::string title;
  std::string name;
  std::string cause;
  /// For provoke_failure().
  std::string failure;
  /// The variable, as NAME=value, that brings it about. Null if the work itself does.
  std::function<std::string()> variable;
  /// The build of the sample that shows it through the CUDA runtime; empty if none does.
  std::string program;
};

SelftestCheck compare_explain(SelftestRun& run, const Provocation& provocation, const std::string& name,
                              const Strings& command) {
  Strings variables = run.on_first_gpu();
  if (provocation.variable) variables.push_back(provocation.variable());
  const ProcessResult result = run.evidence.run(name, command, 60s, variables);
  const Machine facts =
      provocation.variable ? run.evidence.facts_with(provocation.name, variables.back()) : run.evidence.facts();
  // gpuready's own child marks the line in which it reports an error.
  const bool marked = !DriverAnswer::parse(result).facts["error"].empty();
  if (!marked && result.succeeded()) return disagreed(msg::did_not_fail());
  const Check failure = read_checks(result, {}).back();
  Scanner scanner(run.knowledge);
  scanner.feed((marked ? log_line(failure) : std::string(trim(result.errors))) + "\n");
  const Findings findings =
      explain(Situation(run.knowledge, facts), scanner.finish().symptoms, FactsFrom::this_machine).findings;
  const Finding* cause = cause_among(findings);
  const Message error = marked ? failure.detail : verbatim(std::string(trim(result.errors).substr(0, 300)));
  if (cause == nullptr) return disagreed(msg::names_no_cause({.error = error, .expected = provocation.cause}));
  if (cause->id == provocation.cause) return agreed(msg::names_cause({.cause = cause->id, .error = error}));
  return disagreed(msg::names_other_cause({.cause = cause->id, .error = error, .expected = provocation.cause}));
}

}  // namespace

void check_sample(SelftestRun& run) {
  run.check("build: the sample", Basis::command_verdict,
            [&] { return agreed(message_in(build_sample(run, "sample", {})["toolchain"]["summary"])); });
  const bool built = run.checks.back().result == SelftestCheck::Result::agreed;
  run.check("run: the sample", Basis::command_verdict, [&] {
    const Strings variables = run.on_first_gpu();
    if (!built) throw SkipCheck{msg::sample_not_built()};
    const ProcessResult ran =
        run.evidence.run_own("run-sample", run.with_python({"run", run.scratch_file("main.cu")}), 120s, variables);
    run.sample_runs = ran.succeeded();
    return run.sample_runs ? agreed(msg::sample_right()) : disagreed(describe_end(ran));
  });
  run.check("inspect: the sample", Basis::command_verdict, [&] {
    run.require_sample();
    return compare_inspect(run, "sample");
  });
  run.check("inspect: a build for another GPU", Basis::command_verdict, [&] {
    run.require_sample();
    build_for_another_gpu(run);
    return compare_inspect(run, "other");
  });
}

void check_failures(SelftestRun& run) {
  const bool has_sm_7x =
      !run.gpus.empty() && run.first_gpu().capability.value_or(ComputeCapability()).major_part() == 7;
  const std::vector<Provocation> provocations{
      {"hidden GPUs", "hidden", "gpu.hidden-by-env", "start", [] { return no_gpu_visible; }, "sample"},
      {"no kernel for this GPU", "no-kernel", "framework.no-kernel-for-gpu", has_sm_7x ? "only_sm_80" : "only_sm_75",
       nullptr, "other"},
      {"out of memory", "out-of-memory", "gpu.out-of-memory", "out-of-memory"},
      {"an illegal address", "illegal-address", "program.bug", "illegal-address"},
      {"a stub first", "stub", "driver.stub-loaded", "start", [&] { return stub_first(run); }, "sample"}};
  for (const auto& provocation : provocations) {
    run.check("explain: " + provocation.title, Basis::raw_answers, [&] {
      const Machine& facts = run.evidence.facts();
      if (provocation.failure == "illegal-address" && !facts.system.windows && !facts.wsl &&
          run.first_gpu().processes > 0)
        throw SkipCheck{msg::unsafe_under_mps()};
      return compare_explain(run, provocation, "fail-" + provocation.name,
                             {own_program(), std::string(work_argument), "fail", "0", provocation.failure});
    });
    if (provocation.program.empty()) continue;
    run.check(strf("explain: {}, in a compiled program", provocation.title), Basis::raw_answers, [&] {
      run.require_sample();
      if (provocation.program == "other") build_for_another_gpu(run);
      return compare_explain(run, provocation, strf("fail-{}-program", provocation.name),
                             {program_file(run, provocation.program)});
    });
  }
}

}  // namespace gpuready
