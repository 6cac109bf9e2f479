#include "plan/reasons.hpp"

#include <array>

#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/profiler/profilers.hpp"

namespace gpuready {
namespace {

std::string the_gpus(const Situation& situation) {
  return situation.gpus.size() == 1 ? situation.describe(situation.gpus.front())
         : situation.gpus.empty()   ? "a current GPU"
                                    : "every GPU here";
}

Reason driver_reason(const Situation& situation, const Request& request, const Stack& stack) {
  const Knowledge& knowledge = situation.knowledge;
  const std::string version = stack.driver.version ? stack.driver.version->str() : "";
  if (!stack.new_driver && version.empty())
    return {"Driver", "unknown", "a current one is assumed; --driver names one"};
  if (!stack.new_driver) return {"Driver", version, "kept: it drives " + the_gpus(situation)};
  const DriverChoice& choice = *stack.new_driver;
  const bool linux_kernel = stack.driver.platform == DriverPlatform::linux_kernel;
  const Architecture* oldest = situation.oldest_gpu() ? knowledge.gpus.architecture(*situation.oldest_gpu()) : nullptr;
  const std::string why = !request.specifiers("driver").empty() ? "as asked"
                          : oldest != nullptr && choice.branch && oldest->last_driver == choice.branch
                              ? "the last branch for " + oldest->name
                          : choice.branch == knowledge.platforms.preferred_driver ? "the branch with long-term support"
                          : choice.branch ? "the branch that this system has for " + the_gpus(situation)
                                          : "the newest";
  return {"Driver",
          version + (!linux_kernel ? ", in Windows"
                     : choice.open ? ", open modules"
                                   : ", proprietary modules"),
          why};
}

Reason toolkit_reason(const Situation& situation, const Stack& stack) {
  const ToolkitChoice& toolkit = *stack.toolkit;
  if (toolkit.kept != nullptr)
    return {"Toolkit", "CUDA " + toolkit.cuda.str(), "kept: it suits the GPU and the driver"};
  const char* source =
      std::array{"to be installed by hand", "from NVIDIA's archives, with no administrator", "from NVIDIA's packages",
                 "from NVIDIA's installer", "from conda-forge, in the active environment",   "in NVIDIA's image"}
          .at(static_cast<std::size_t>(toolkit.source));
  const bool keeps_studio =
      situation.machine.system.windows && toolkit.compiler.state == CompilerChoice::State::at_hand;
  return {"Toolkit", "CUDA " + toolkit.cuda.str(),
          strf("it suits {}; {}{}",
               join_and(words(
                   strf("{}|the driver|{}|{}", the_gpus(situation), keeps_studio ? "the installed Visual Studio" : "",
                        stack.frameworks.empty() ? "" : stack.frameworks.front().info->name),
                   "|")),
               source,
               reads_ptx_of(situation, toolkit.cuda)
                   ? ""
                   : ". The driver cannot read its PTX, so compile for the GPU itself, as gpuready build does")};
}

/// A build that takes the newest of NVIDIA's wheels runs on those, not on the CUDA that it was built with.
Version running_cuda(const Situation& situation, const FrameworkChoice& framework) {
  if (framework.info->id == "torch" || (framework.choice.build != nullptr && framework.build().pins_its_cuda()))
    return framework.cuda;
  for (const auto& release : situation.knowledge.cuda.releases()) {
    const auto knows = [&](const Gpu& gpu) {
      return !gpu.capability || situation.knowledge.cuda.compiles_for(release.version, *gpu.capability);
    };
    if (release.version >= framework.cuda && release.version.major_part() == framework.cuda.major_part() &&
        (release.version == framework.cuda || framework.choice.build == nullptr ||
         !framework.build().install.empty()) &&
        all_of(situation.gpus, knows))
      return release.version;
  }
  return framework.cuda;
}

void describe_framework(const Situation& situation, const Request& request, const FrameworkChoice& framework,
                        Plan& plan) {
  const std::string& id = framework.info->id;
  const std::string version = framework.choice.version.str();
  plan.packages[id] = version;
  for (const auto& text : framework.companions)
    plan.packages[std::string(before(text, "="))] = trim(after(text, "=="), ".*");
  for (const auto& goal : request.goals) {
    const Package* installed = framework.kept != nullptr && framework.info->accompanied_by(goal.id)
                                   ? situation.machine.python->package(goal.id)
                                   : nullptr;
    if (installed != nullptr) plan.packages.emplace(goal.id, installed->release().str());
  }
  for (const auto& text : framework.kept == nullptr && id == "chainer" ? framework.build().install : Strings()) {
    if (text.starts_with("cupy")) plan.packages["cupy"] = after(text, "==");
  }
  const bool newest = all_of(framework.info->builds,
                             [&](const FrameworkBuild& build) { return build.newest <= framework.choice.version; });
  const std::string why = framework.kept != nullptr ? "kept: it suits the GPU and the driver"
                                                    : strf("{} has code for {}",
                                                           !request.specifiers(id).empty() ? "as asked; it"
                                                           : newest                        ? "the newest; it"
                                                                    : "the newest that fits the rest and",
                                                           the_gpus(situation));
  const Version cuda = running_cuda(situation, framework);
  plan.reasons.push_back(
      {framework.info->name, cuda == Version() ? version : strf("{} for CUDA {}", version, cuda.str()), why});
  if (cuda != Version()) plan.stack.emplace("cuda", cuda.first(2).str());
  const auto cudnn = framework.own_cudnn();
  const bool floats = framework.kept == nullptr && framework.build().cudnn_floats;
  const CudnnSeries* series = cudnn && floats ? situation.knowledge.cudnn.newest_series(
                                                    cuda.major_part(), situation.oldest_gpu(), cudnn->major_part())
                                              : nullptr;
  if (cudnn) plan.stack.emplace("cudnn", (series != nullptr ? series->last.value_or(cudnn->first(1)) : *cudnn).str());
}

std::string why_this_python(const PythonChoice& python, const Plan& plan) {
  if (plan.image) return "in the image";
  if (python.directory.empty()) return "kept: " + plan.environment;
  return python.base ? "the installed one, in a new environment"
                     : "no installed one fits, so it is obtained for a new environment";
}

Reason profiler_reason(const Situation& situation) {
  const bool old = needs_nvprof(situation);
  return {"Profiler", old ? "nvprof" : "Nsight Systems and Compute",
          old && situation.machine.wsl ? "none supports this GPU under WSL: profile in Windows itself"
                                       : strf("for {}; the driver keeps counters for administrators "
                                              "unless you allow them, and gpuready profile says how",
                                              the_gpus(situation))};
}

}  // namespace

void describe_stack(const Situation& situation, const Request& request, const Stack& stack, Plan& plan) {
  plan.reasons.push_back(driver_reason(situation, request, stack));
  if (stack.driver.version) plan.stack["driver"] = stack.driver.version->str();
  if (stack.toolkit) {
    const CompilerChoice& compiler = stack.toolkit->compiler;
    plan.stack["cuda"] = stack.toolkit->cuda.str();
    plan.reasons.push_back(toolkit_reason(situation, stack));
    if (!compiler.name.empty()) {
      plan.stack["compiler"] = compiler.name;
      plan.reasons.push_back({"Compiler", compiler.name,
                              compiler.state == CompilerChoice::State::at_hand
                                  ? "that toolkit accepts it"
                                  : "the newest on offer that the toolkit accepts"});
    }
  }
  if (const auto& cudnn = stack.cudnn) {
    plan.stack["cudnn"] =
        cudnn->version
            .first(cudnn->pinned || (cudnn->source != Source::packages && cudnn->source != Source::conda) ? 3 : 1)
            .str();
    plan.reasons.push_back(
        {"cuDNN", plan.stack["cudnn"],
         strf("{}it is built for CUDA {} and supports {}", cudnn->source == Source::kept ? "kept: " : "",
              stack.toolkit->cuda.major_part(), the_gpus(situation))});
  }
  if (request.goal("profiler") != nullptr) plan.reasons.push_back(profiler_reason(situation));
  if (const auto& python = stack.python) {
    plan.stack["python"] = (plan.image ? *plan.image->python : python->version).str();
    plan.reasons.push_back({"Python", plan.stack["python"], why_this_python(*python, plan)});
  }
  for (const auto& framework : stack.frameworks) describe_framework(situation, request, framework, plan);
  const auto* bringer =
      first_where(stack.frameworks, [](const FrameworkChoice& one) { return one.own_cudnn().has_value(); });
  if (!stack.cudnn && request.goal("cudnn") != nullptr && bringer != nullptr)
    plan.reasons.push_back({"cuDNN", plan.stack["cudnn"], "it comes with " + bringer->info->name});
  if (!stack.toolkit && !stack.frameworks.empty())
    plan.reasons.push_back({"Toolkit", "none", "the framework has its CUDA libraries without one"});
}

}  // namespace gpuready
