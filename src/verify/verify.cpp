#include "verify/verify.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "compile/toolchain.hpp"
#include "diagnose/diagnose.hpp"
#include "host/system.hpp"
#include "verify/python_call.hpp"
#include "verify/training.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Status = Check::Status;
/// CUDA's number for a GPU, or nothing for the CPU.
using Processor = std::optional<int>;

class Climb {
 public:
  Climb(const Situation& situation, const std::vector<Gpu>& gpus, const VerifyOptions& options)
      : situation_(situation), machine_(situation.machine), gpus_(gpus), options_(options) {
    for (const auto& gpu : options.on_cpu ? std::vector<Gpu>() : gpus) {
      if (!options.gpu || gpu.ordinal == options.gpu) places_.push_back(gpu.ordinal);
    }
    if (options.gpu && places_.empty() && !gpus.empty())
      throw Error(strf("--device {}: CUDA numbers the GPUs here from 0 to {}", *options.gpu, gpus.size() - 1));
    if (options.on_cpu) places_.emplace_back();
  }

  Verification run() && {
    // Bad data is refused before any work is done.
    const auto data = !named("train")         ? Dataset()
                      : options_.data.empty() ? generate_dataset(options_.samples)
                                              : read_idx_directory(options_.data);
    if (places_.empty()) fail_by_facts({"driver", "start"}, "driver", "CUDA offers no GPU");
    if (wanted("driver") && !places_.empty()) driver();
    if (wanted("toolkit") && can_go_on("toolkit", false)) toolkit();
    if ((wanted("libraries") || named("cublas") || named("cudnn")) && can_go_on("libraries", false)) libraries();
    frameworks();
    if (named("nbody") && can_go_on("nbody", true)) nbody();
    if (named("train") && can_go_on("train", true)) train(data);
    const bool proved = any_of(result_.checks, [](const Check& check) { return check.status == Status::passed; });
    if (!proved && result_.findings.empty()) result_.findings.push_back(cause_of_no_work(result_.checks));
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool named(const std::string& rung) const { return has(options_.rungs, rung); }
  [[nodiscard]] bool wanted(const std::string& rung) const { return options_.rungs.empty() || named(rung); }
  static std::string argument(Processor place) { return place ? std::to_string(*place) : "cpu"; }
  [[nodiscard]] std::chrono::milliseconds limit(std::chrono::seconds usual) const {
    return options_.probe.time_limit.value_or(usual);
  }

  [[nodiscard]] std::string where(const Check& check) const {
    const auto* gpu = first_where(gpus_, [&](const Gpu& one) { return check.gpu && one.ordinal == check.gpu; });
    return gpu != nullptr ? strf("GPU {} ({})", *check.gpu, gpu->name) : check.on_cpu ? "the CPU" : "";
  }

  void skip(const std::string& rung, const std::string& name, const std::string& reason) {
    result_.checks.push_back({.rung = rung, .name = name, .detail = reason});
  }

  /// One cause of several failures is reported once, with them all.
  void keep(Check check, const std::string& goal) {
    if (check.failed()) {
      Finding finding = cause_of(situation_, check, goal, where(check));
      auto* same =
          first_where(result_.findings, [&](const Finding& known) { return known.summary == finding.summary; });
      same == nullptr ? result_.findings.push_back(std::move(finding))
                      : same->evidence.push_back(finding.evidence.front());
    }
    result_.checks.push_back(std::move(check));
  }

  void fail_by_facts(Check check, const std::string& goal, const std::string& detail) {
    check.status = Status::failed;
    check.detail = detail;
    check.on_cpu = options_.on_cpu;
    keep(std::move(check), goal);
  }

  bool can_go_on(const std::string& rung, bool has_cpu_side) {
    if (places_.empty()) skip(rung, "", "no GPU has passed the driver's rung");
    if (options_.on_cpu && !has_cpu_side) skip(rung, "", "it needs a GPU, and --device cpu was given");
    return !places_.empty() && (!options_.on_cpu || has_cpu_side);
  }

  Checks child(const std::string& rung, Processor place, const Strings& command, std::chrono::seconds usual,
               const Strings& variables = {}, bool ends_with_zero = false) const {
    const Check model{.rung = rung, .gpu = place, .on_cpu = !place && (options_.on_cpu || rung == "train")};
    options_.probe.progress(strf("Checking {}{}", rung, where(model).empty() ? "" : " on " + where(model)));
    ProcessResult result = run_process(command, limit(usual), variables);
    // In Windows, abort() looks like a plain exit.
    if (ends_with_zero && result.end == ProcessResult::End::exited && result.status != 0) {
      result.end = ProcessResult::End::crashed;
      result.reason = strf("status {}", result.status);
    }
    return read_checks(result, model);
  }

  Checks own_child(const std::string& rung, Processor place, Strings arguments, std::chrono::seconds usual) const {
    arguments.insert(arguments.begin(), {own_program(), std::string(work_argument)});
    return child(rung, place, arguments, usual, {}, true);  // it tells of every error itself
  }

  /// Returns whether none failed.
  bool keep_all(const Checks& checks, const std::string& goal) {
    for (const auto& check : checks) keep(check, goal);
    return !checks.back().failed();
  }

  /// A GPU that fails here is left out of the rungs above.
  void driver() {
    std::erase_if(places_, [&](Processor place) {
      return !keep_all(own_child("driver", place, {"driver", argument(place)}, 60s), "driver");
    });
  }

  void toolkit() {
    Situation chosen = situation_;
    std::erase_if(chosen.gpus, [&](const Gpu& gpu) { return !has(places_, gpu.ordinal); });
    const auto toolchain = choose_toolchain(chosen);
    if (!toolchain) {
      // A leftover toolkit beside a framework is no failure, as it is none to doctor.
      const bool in_use = machine_.selected_toolkit() != nullptr && !has_frameworks();
      if (named("toolkit") || in_use)
        return fail_by_facts({"toolkit", "compile"}, "toolkit", "no toolkit and host compiler here suit these GPUs");
      return skip("toolkit", "", diagnose(situation_, {"toolkit"}).goals.front().reason);
    }
    options_.probe.progress("Compiling with " + toolchain->str());
    const ScratchDirectory directory;
    const std::string program = join_path(directory.path(), on_windows ? "sample.exe" : "sample");
    ProcessResult built =
        run_nvcc(*toolchain, {directory.write("sample.cu", embedded_programs().at("sample.cu")), "-o", program},
                 directory.path(), limit(300s));
    built.output = strf("{0}begin compile\n{1}\n{2}", answer_mark, built.output,
                        built.succeeded() ? strf("{}pass {}\n", answer_mark, toolchain->str()) : "");
    if (!keep_all(read_checks(built, {"toolkit"}), "toolkit")) return;
    for (const Processor place : places_) {
      const Checks checks = child("toolkit", place, {program, argument(place)}, 60s);
      if (checks.front().fault == Check::Fault::not_started)
        return skip("toolkit", "run",
                    strf("{} may not hold programs; set TMPDIR to a folder that may ({})",
                         parent_path(directory.path()), checks.front().detail));
      keep_all(checks, "toolkit");
    }
  }

  [[nodiscard]] bool has_frameworks() const { return machine_.python && !machine_.python->frameworks.empty(); }

  /// `path` is empty if the loader finds none.
  void library(const std::string& id, const std::string& name, const std::string& path, const std::string& goal) {
    if (!wanted("libraries") && !named(id)) return;
    const bool neither = machine_.cublas.empty() && (!machine_.cudnns || machine_.cudnns->empty());
    const std::string absent = strf("the loader finds no {} outside Python", before(name, " "));
    if (path.empty())
      return named(id) || (named("libraries") && neither) ? fail_by_facts({"libraries", name}, goal, absent)
                                                          : skip("libraries", name, absent);
    for (const Processor place : places_) {
      // For a GPU newer than itself, a library's PTX is compiled first, which takes minutes.
      const Checks checks = own_child("libraries", place, {id, argument(place), path}, 600s);
      // A framework that needs this copy fails in its own rung.
      if (checks.back().fault == Check::Fault::error && options_.rungs.empty() && has_frameworks()) {
        skip("libraries", name,
             strf("{} does not work, which a framework with its own copy need not mind: {}", path,
                  checks.back().detail));
      } else {
        keep_all(checks, goal);
      }
    }
  }

  void libraries() {
    constexpr int oldest_checked = 7;
    library("cublas", "cuBLAS product", machine_.cublas, "toolkit");
    if (!wanted("libraries") && !named("cudnn")) return;
    const Cudnn* cudnn = machine_.cudnns && !machine_.cudnns->empty() ? machine_.cudnns->data() : nullptr;
    if (cudnn != nullptr && cudnn->version < Version{oldest_checked})
      return skip("libraries", "cuDNN convolution", strf("cuDNN {} is checked only through a framework", cudnn->str()));
    library("cudnn", "cuDNN convolution", cudnn == nullptr ? "" : cudnn->library.path.value_or(""), "cudnn");
  }

  Checks in_python(const std::string& rung, const std::string& id, Processor place, const Strings& more,
                   std::chrono::seconds usual) const {
    const ScratchDirectory directory;
    PythonCall call = python_call(machine_, directory, "checks.py", id, place);
    append(call.command, more);
    return child(rung, place, call.command, usual, call.variables);
  }

  void frameworks() {
    const auto installed = machine_.python ? machine_.python->frameworks : std::vector<Framework>();
    const auto has_cuda = [](const Framework& framework) { return framework.build == Framework::Build::cuda; };
    if (installed.empty() && named("frameworks"))
      fail_by_facts({"frameworks", "import"}, "torch", "no framework is installed");
    if (installed.empty() && options_.rungs.empty())
      skip("frameworks", "", "none is installed" + (machine_.python ? " in " + machine_.python->prefix : ""));
    for (const auto& info : situation_.knowledge.frameworks.all()) {
      const Framework* framework = machine_.framework(info.id);
      if ((!named(info.id) && (framework == nullptr || !wanted("frameworks"))) || !can_go_on(info.id, true)) continue;
      if (framework == nullptr) {
        fail_by_facts({info.id, "import"}, info.id, "it is not installed");
      } else if (!options_.on_cpu && !named(info.id) && framework->build == Framework::Build::cpu &&
                 any_of(installed, has_cuda)) {
        skip(info.id, "", "it is a build for the CPU, beside a framework for the GPU");
      } else {
        for (const Processor place : places_) keep_all(in_python(info.id, info.id, place, {}, 600s), info.id);
      }
    }
  }

  void too_few_gpus() {
    const std::string detail = strf("{} GPUs were asked for, and CUDA offers {}", options_.devices, gpus_.size());
    result_.findings.push_back(cause_of_too_few(situation_, options_.devices, gpus_.size(), detail));
    result_.checks.push_back({.rung = "nbody", .name = "all pairs", .status = Status::failed, .detail = detail});
  }

  void nbody() {
    const std::size_t count = options_.devices > 0 ? options_.devices : places_.size();
    if (!options_.on_cpu && count > gpus_.size()) return too_few_gpus();
    if (count > places_.size()) return skip("nbody", "", "too few GPUs have passed the driver's rung");
    Strings arguments{"nbody", std::to_string(options_.bodies), std::to_string(options_.iterations)};
    for (std::size_t i = 0; i < count && !options_.on_cpu; ++i) arguments.push_back(argument(places_[i]));
    keep_all(own_child("nbody", std::nullopt, arguments, 300s), "driver");
  }

  void train(const Dataset& data) {
    const std::string& id = options_.framework;
    if (!id.empty() && machine_.framework(id) == nullptr)
      return fail_by_facts({"train", "training"}, id, id + " is not installed");
    const ScratchDirectory directory;
    Strings arguments = store_dataset(data, directory);
    arguments.push_back(std::to_string(options_.epochs > 0 ? options_.epochs : id.empty() ? 5 : 1));
    std::vector<Processor> places = places_;
    if (!options_.on_cpu) places.insert(places.begin(), Processor());
    std::optional<Check> cpu;
    for (const Processor place : places) {
      Strings own{"train", argument(place)};
      append(own, arguments);
      Checks checks =
          id.empty() ? own_child("train", place, own, 1800s) : in_python("train", id, place, arguments, 1800s);
      if (checks.front().status == Status::passed)
        weigh_training(checks.front(), cpu ? &*cpu : nullptr, data, options_.data.empty());
      if (!place && checks.front().status == Status::passed) cpu = checks.front();
      keep_all(checks, id.empty() ? "driver" : id);
    }
  }

  const Situation& situation_;
  const Machine& machine_;
  const std::vector<Gpu>& gpus_;
  const VerifyOptions& options_;
  std::vector<Processor> places_;
  Verification result_;
};

}  // namespace

Strings rung_names(const Knowledge& knowledge) {
  Strings known{"driver", "toolkit", "libraries", "cublas", "cudnn", "frameworks", "nbody", "train"};
  for (const auto& info : knowledge.frameworks.all()) known.push_back(info.id);
  return known;
}

Strings parse_rungs(const Knowledge& knowledge, const Strings& typed) {
  const Strings known = rung_names(knowledge);
  Strings rungs;
  for (const auto& word : typed) {
    const std::string rung = goal_named(knowledge, lower(word));
    if (!has(known, rung))
      throw Error(strf("\"{}\" is not a rung. The rungs are {}; for a container, give --image", word, join_and(known)));
    add_once(rungs, rung);
  }
  return rungs;
}

bool can_train(const std::string& framework) { return framework != "cupy" && framework != "onnxruntime"; }

Verification verify(const Situation& situation, const std::vector<Gpu>& gpus, const VerifyOptions& options) {
  return Climb(situation, gpus, options).run();
}

}  // namespace gpuready
