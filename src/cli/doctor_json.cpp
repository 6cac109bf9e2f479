#include "cli/common.hpp"
#include "cli/doctor_report.hpp"
#include "cli/findings.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "machine/fields.hpp"

namespace gpuready {
namespace {

Json layer_json(const LayerStatus& layer) {
  return Json::object({{"id", layer.id}, {"state", name_of(layer.state)}, {"summary", layer.summary}});
}

Json goal_json(const GoalAnswer& answer) {
  return Json::object({{"goal", answer.goal}, {"ready", answer.ready}, {"reason", answer.reason}});
}

Json gpu_json(const Situation& situation, const Gpu& gpu) {
  return Json::object({{"name", gpu.name},
                       {"architecture", sm_json(gpu)},
                       {"address", Json::unless_empty(gpu.address)},
                       {"memory_bytes", gpu.memory},
                       {"driver_model", gpu.tcc ? Json(*gpu.tcc ? "TCC" : "WDDM") : Json()},
                       {"problem_code", gpu.problem == 0 ? Json() : Json(gpu.problem)},
                       {"visible", situation.is_visible(gpu)}});
}

Json driver_json(const Situation& situation) {
  const Driver& driver = situation.machine.driver;
  return Json::object({{"version", json_of(situation.driver.version)},
                       {"cuda", json_of(situation.driver.cuda)},
                       {"library", driver.cuda ? Json(driver.cuda->path) : Json()},
                       {"started", driver.cuda_call ? Json(driver.proven()) : Json()}});
}

Json toolkit_json(const Situation& situation, const Toolkit& toolkit) {
  const Machine& machine = situation.machine;
  const auto& compiler = toolkit.compiler;
  return Json::object(
      {{"root", toolkit.root},
       {"origin", toolkit.origin},
       {"version", json_of(toolkit.version)},
       {"nvcc", Json::unless_empty(toolkit.nvcc)},
       {"selected", &toolkit == machine.selected_toolkit()},
       {"targets", toolkit.targets
                       ? Json::array(*toolkit.targets, [](ComputeCapability target) { return Json(target.sm()); })
                       : Json()},
       {"accepted_toolsets", Json::array(accepted_toolsets(situation, toolkit),
                                         [](const InstalledToolset& one) { return Json(one.toolset->version.str()); })},
       {"compiler", compiler && !compiler->path.empty()
                        ? Json::object({{"path", compiler->path}, {"version", json_of(compiler->version)}})
                        : Json()}});
}

Json cudnn_json(const Cudnn& cudnn) {
  return Json::object(
      {{"path", cudnn.library.path},
       {"version", json_of(cudnn.version)},
       {"cuda_major", cudnn.cuda_major},
       {"parts", Json::array(cudnn.parts, [](const Cudnn::Part& part) { return json_of(part.library); })}});
}

Json framework_json(const Framework& framework) {
  const auto names = [&](Target::Kind kind) {
    return framework.kernels ? Json(framework.kernels->names(kind)) : Json();
  };
  return Json::object({{"id", framework.id},
                       {"package", framework.package.name},
                       {"version", framework.version},
                       {"build", word_for(framework.build)},
                       {"cuda", json_of(framework.cuda)},
                       {"kernels_file", Json::unless_empty(framework.kernels_file)},
                       {"cubins", names(Target::Kind::cubin)},
                       {"ptx", names(Target::Kind::ptx)},
                       {"libraries", Json::array(framework.libraries,
                                                 [](const FrameworkLibrary& entry) { return json_of(entry.library); })},
                       {"cudnn", framework.cudnn ? cudnn_json(*framework.cudnn) : Json()}});
}

Json python_json(const Python& python) {
  return Json::object({{"prefix", python.prefix},
                       {"kind", python.kind},
                       {"version", json_of(python.version)},
                       {"frameworks", Json::array(python.frameworks, framework_json)}});
}

Json studio_json(const VisualStudio& studio) {
  return Json::object({{"name", studio.name},
                       {"root", studio.root},
                       {"toolsets", Json::array(studio.toolsets, [](const MsvcToolset& toolset) {
                          return Json(toolset.version.str());
                        })}});
}

Json windows_json(const System& system, const Windows& windows) {
  const auto distribution = [](const WslDistribution& one) {
    return Json::object({{"name", one.name}, {"version", one.version}, {"default", one.is_default}});
  };
  return Json::object(
      {{"build", system.windows_build},
       {"edition", Json::unless_empty(windows.edition)},
       {"server", windows.server},
       {"hypervisor", windows.hypervisor_runs},
       {"vm_platform", windows.has_vm_platform},
       {"wsl_feature", windows.has_wsl_feature},
       {"pending_restart", windows.pending_restart},
       {"paging_limit_bytes", windows.paging_limit},
       {"code_page", windows.code_page},
       {"cxx_runtime", json_of(windows.cxx_runtime)},
       {"visual_studios", windows.visual_studios ? Json::array(*windows.visual_studios, studio_json) : Json()},
       {"wsl_version", json_of(windows.wsl.version)},
       {"distributions", windows.wsl.distributions ? Json::array(*windows.wsl.distributions, distribution) : Json()}});
}

Json containers_json(const Containers& containers) {
  const auto engine = [](const Engine& one) {
    return Json::object({{"kind", word_for(one.kind)},
                         {"version", json_of(one.version)},
                         {"state", word_for(one.state)},
                         {"nvidia_runtime", one.has_runtime("nvidia")}});
  };
  return Json::object(
      {{"engines", Json::array(containers.engines, engine)},
       {"toolkit", containers.has_toolkit},
       {"toolkit_version", json_of(containers.toolkit_version)},
       {"cdi_files", Json::array(containers.cdi_specs, [](const CdiSpec& spec) { return Json(spec.file); })}});
}

}  // namespace

Json json_of(const std::vector<LayerStatus>& layers) { return Json::array(layers, layer_json); }

Json json_of(const std::vector<GpuCount>& counts) {
  return Json::array(counts, [](const GpuCount& stop) {
    return Json::object({{"place", stop.place}, {"count", stop.count}});
  });
}

std::string doctor_json(const Situation& situation, const Diagnosis& diagnosis) {
  const Machine& machine = situation.machine;
  return Json::object(
             {{"schema", 1},
              {"cause", cause_json(diagnosis.findings)},
              {"findings", findings_json(situation, diagnosis.findings)},
              {"goals", Json::array(diagnosis.goals, goal_json)},
              {"layers", json_of(diagnosis.layers)},
              {"versions_note", Json::unless_empty(diagnosis.versions_note)},
              {"gpus", machine.gpus
                           ? Json::array(*machine.gpus, [&](const Gpu& gpu) { return gpu_json(situation, gpu); })
                           : Json()},
              {"gpu_counts", json_of(gpu_counts(situation))},
              {"driver", driver_json(situation)},
              {"windows", machine.windows ? windows_json(machine.system, *machine.windows) : Json()},
              {"containers", machine.containers ? containers_json(*machine.containers) : Json()},
              {"toolkits", machine.toolkits
                               ? Json::array(*machine.toolkits,
                                             [&](const Toolkit& toolkit) { return toolkit_json(situation, toolkit); })
                               : Json()},
              {"cudnn", machine.cudnns ? Json::array(*machine.cudnns, cudnn_json) : Json()},
              {"python", machine.python ? python_json(*machine.python) : Json()},
              {"unknown", json_of(machine.unknowns)}})
      .str();
}

}  // namespace gpuready
