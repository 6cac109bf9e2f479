#include "diagnose/layers.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "diagnose/platform_lines.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"

namespace gpuready {
namespace {

using State = LayerStatus::State;

std::string with(const char* label, const std::optional<Version>& version) {
  return version ? label + version->str() : "";
}

LayerStatus system_line(const System& system, bool from_text) {
  if (from_text && system.name.empty() && system.kernel.empty() && !system.windows_build)
    return {"system", "System", State::unknown, system.windows ? "Windows" : "unknown: the text does not say"};
  return {
      "system", "System", State::ok,
      listed({system.name,
              system.windows_build
                  ? strf("{}build {}", system.windows && !system.name.empty() ? "" : "Windows ", *system.windows_build)
                  : "",
              from_text && system.architecture == "x86_64" ? "" : system.architecture, with("glibc ", system.glibc),
              system.kernel.empty() ? "" : "kernel " + system.kernel, system.in_container ? "in a container" : ""})};
}

LayerStatus wsl_line(const Wsl& wsl) {
  return {"wsl", "WSL", State::ok,
          listed({strf("version {}", wsl.version), wsl.distribution,
                  wsl.memory ? format_size(*wsl.memory) + " of memory" : "",
                  wsl.has_dxg == true ? "/dev/dxg present" : ""})};
}

std::vector<LayerStatus> gpu_lines(const Situation& situation) {
  const Machine& machine = situation.machine;
  const Host* windows = machine.windows_host();
  const auto& gpus = !machine.gpus && windows != nullptr ? windows->gpus : machine.gpus;
  if (!gpus)
    return {{"gpu", "GPU", State::unknown,
             machine.from_text ? "unknown: the text names none"
             : machine.wsl     ? "unknown: under WSL only the live driver can list them"
                               : "unknown: there is no PCI bus to look at"}};
  if (gpus->empty()) return {{"gpu", "GPU", State::absent, "none"}};
  std::vector<LayerStatus> lines;
  for (const auto& gpu : *gpus) {
    lines.push_back({"gpu", "GPU", State::ok,
                     listed({situation.describe(gpu), gpu.memory ? format_size(*gpu.memory) : "", gpu.address,
                             gpu.tcc ? (*gpu.tcc ? "TCC" : "WDDM") : "",
                             gpu.problem != 0 ? strf("problem code {}", gpu.problem) : "",
                             gpu.assumed    ? "from --gpu"
                             : machine.gpus ? ""
                                            : "as Windows lists it",
                             situation.is_visible(gpu) ? "" : "not visible to CUDA"})});
  }
  return lines;
}

LayerStatus driver_line(const Situation& situation) {
  const Driver& driver = situation.machine.driver;
  const auto module = driver.kernel ? driver.kernel->module : std::nullopt;
  const bool has_library = driver.cuda && driver.cuda->kind != DriverLibrary::Kind::stub;
  if (!situation.driver.version && !module && !has_library && !driver.proven()) {
    if ((driver.kernel && !situation.machine.from_text) ||
        (situation.machine.system.windows && situation.machine.gpus && !situation.machine.from_text) ||
        driver.assumed_absent || driver.cuda_call)
      return {"driver", "Driver", State::absent, "not installed"};
    return {"driver", "Driver", State::unknown,
            situation.machine.from_text ? "unknown: the text does not say" : "unknown: none of its files are here"};
  }
  const bool compat = driver.cuda && driver.cuda->kind == DriverLibrary::Kind::compat;
  return {"driver", "Driver", State::ok,
          listed({situation.driver.version ? situation.driver.version->str() : "version unknown",
                  with("for CUDA up to ", situation.driver.cuda),
                  module && !module->flavour.empty() ? module->flavour + " module" : "",
                  driver.kernel && !module ? "module not loaded" : "", compat ? "with a compat library" : "",
                  situation.machine.wsl && !driver.assumed ? "from Windows" : "",
                  driver.assumed                ? "from --driver"
                  : driver.proven()             ? "CUDA starts"
                  : driver.cuda_call            ? "CUDA does not start"
                  : situation.machine.from_text ? ""
                                                : "not started"})};
}

LayerStatus toolkit_line(const Machine& machine) {
  if (!machine.toolkits) return {"toolkit", "Toolkit", State::unknown, "not examined"};
  const Toolkit* selected = machine.selected_toolkit();
  Strings others;
  for (const auto& toolkit : *machine.toolkits) {
    if (&toolkit == selected) continue;
    const std::string version = toolkit.version ? toolkit.version->str() + " " : "";
    others.push_back(version + (toolkit.nvcc.empty() ? "libraries " : "") +
                     (toolkit.origin == "wheels" ? "from wheels" : "in " + toolkit.root));
  }
  if (selected == nullptr)
    return {"toolkit", "Toolkit", State::absent, "no nvcc" + (others.empty() ? "" : "; only " + join(others, ", "))};
  Strings chosen_by;
  if (selected->on_path) chosen_by.emplace_back("PATH");
  if (selected->is_cuda_home) chosen_by.push_back(machine.system.toolkit_variable());
  return {
      "toolkit", "Toolkit", State::ok,
      machine.from_text
          ? with("CUDA ", selected->version)
          : listed({strf("{} in {}", selected->version ? "CUDA " + selected->version->str() : "nvcc", selected->root),
                    chosen_by.empty() ? "" : "selected by " + join_and(chosen_by)}) +
                (others.empty() ? "" : "; also " + join(others, ", "))};
}

LayerStatus compiler_line(const Knowledge& knowledge, const Toolkit& toolkit, const HostCompiler& compiler) {
  if (compiler.path.empty()) return {"compiler", "Compiler", State::absent, "no " + compiler.name};
  const auto newest = compiler.clang ? toolkit.newest_clang : newest_gcc(knowledge, toolkit);
  return {"compiler", "Compiler", compiler.version ? State::ok : State::unknown,
          listed({strf("{} {}", compiler.clang ? "Clang" : "GCC",
                       compiler.version ? compiler.version->str() : "of unknown version"),
                  compiler.path, newest ? strf("nvcc accepts up to {}", *newest) : ""})};
}

LayerStatus cudnn_line(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (!machine.cudnns) return {"cudnn", "cuDNN", State::unknown, "not examined"};
  Strings copies;
  for (const auto& framework : machine.python ? machine.python->frameworks : std::vector<Framework>()) {
    if (!framework.cudnn) continue;
    copies.push_back(strf("{} in {}", framework.cudnn->str(), situation.knowledge.frameworks.at(framework.id).name));
  }
  for (const auto& cudnn : *machine.cudnns)
    copies.push_back(strf("{} in {}", cudnn.str(), parent_path(cudnn.library.path.value_or(""))));
  if (!copies.empty()) return {"cudnn", "cuDNN", State::ok, join(copies, "; ")};
  return {"cudnn", "cuDNN", State::absent,
          machine.cudnns_off_path.empty()
              ? "not installed"
              : "only off the loader's path, in " + parent_path(machine.cudnns_off_path.front())};
}

LayerStatus python_line(const Machine& machine) {
  if (!machine.python_known) return {"python", "Python", State::unknown, "not examined"};
  if (!machine.python) return {"python", "Python", State::absent, "none found"};
  const Python& python = *machine.python;
  return {"python", "Python", python.fully_read ? State::ok : State::unknown,
          listed({with("", python.version),
                  machine.from_text ? "as far as the text shows it" : strf("{} in {}", python.kind, python.prefix),
                  machine.from_text           ? ""
                  : !python.fully_read        ? "not all of it could be read"
                  : python.frameworks.empty() ? "no framework installed"
                                              : ""})};
}

LayerStatus framework_line(const Situation& situation, const FrameworkInfo& info, const Framework& framework) {
  LayerStatus line{info.id, info.name, State::ok};
  if (framework.build != Framework::Build::cuda) {
    const bool unknown = framework.build == Framework::Build::unknown;
    line.state = unknown ? State::unknown : State::absent;
    line.summary = listed({framework.version, unknown                                     ? "build unknown"
                                              : framework.build == Framework::Build::rocm ? "built for ROCm"
                                                                                          : "CPU only"});
    return line;
  }
  const auto kernels = main_kernels(situation, framework);
  const bool jit =
      kernels && any_of(situation.gpus, [&](const Gpu& gpu) {
        return gpu.capability &&
               fit(situation.knowledge, *kernels, framework.cuda, *gpu.capability, situation.driver).outcome ==
                   Fit::Outcome::jit;
      });
  line.summary = listed({framework.version, framework.id == "chainer" ? "on CuPy" : with("CUDA ", framework.cuda),
                         kernels ? kernels->str() : "", jit ? "compiled from PTX at first use" : ""});
  return line;
}

void mark(LayerStatus& line, const Findings& findings) {
  for (const auto& finding : findings) {
    if (finding.subject != line.id && (line.id != "cudnn" || !finding.id.starts_with("cudnn."))) continue;
    if (finding.severity == Severity::error) line.state = State::error;
    if (finding.severity == Severity::warning && line.state == State::ok) line.state = State::warning;
  }
}

}  // namespace

std::vector<LayerStatus> describe_layers(const Situation& situation, const Findings& findings, const Strings& goals) {
  const Machine& machine = situation.machine;
  std::vector<LayerStatus> lines{system_line(machine.system, machine.from_text)};
  if (machine.wsl) lines.push_back(wsl_line(*machine.wsl));
  append(lines, gpu_lines(situation));
  if (const auto counts = gpu_counts(situation); counts.size() > 1)
    lines.push_back({"gpu-count", "GPU count", State::ok, describe_counts(counts)});
  lines.push_back(driver_line(situation));
  append(lines, platform_lines(situation, has(goals, "docker")));
  lines.push_back(toolkit_line(machine));
  if (const Toolkit* toolkit = machine.selected_toolkit(); toolkit != nullptr && toolkit->compiler)
    lines.push_back(toolkit->compiler->msvc ? msvc_line(situation, *toolkit)
                                            : compiler_line(situation.knowledge, *toolkit, *toolkit->compiler));
  lines.push_back(cudnn_line(situation));
  if (const auto line = profiler_line(situation, has(goals, "profiler"))) lines.push_back(*line);
  lines.push_back(python_line(machine));
  for (const auto& info : situation.knowledge.frameworks.all()) {
    if (const Framework* framework = machine.framework(info.id)) {
      lines.push_back(framework_line(situation, info, *framework));
    } else if (any_of(findings, [&](const Finding& finding) { return finding.subject == info.id; })) {
      lines.push_back({info.id, info.name, State::absent, "not installed"});
    } else if (has(goals, info.id)) {
      lines.push_back({info.id, info.name, State::unknown, "it could not be examined"});
    }
  }
  for (auto& line : lines) mark(line, findings);
  return lines;
}

std::string explain_versions(const Situation& situation) {
  const Machine& machine = situation.machine;
  Strings sources;
  std::vector<Version> versions;
  const auto tell = [&](const std::optional<Version>& version, const std::string& meaning) {
    if (!version) return;
    sources.push_back(replace_all(meaning, "#", version->str()));
    add_once(versions, *version);
  };
  tell(situation.driver.cuda, "nvidia-smi's # is the driver's limit");
  if (const Toolkit* toolkit = machine.selected_toolkit()) tell(toolkit->version, "nvcc's # is what you compile with");
  for (const auto& framework : machine.python ? machine.python->frameworks : std::vector<Framework>()) {
    tell(framework.cuda, situation.knowledge.frameworks.at(framework.id).name + "'s # is what it was built with");
  }
  return versions.size() < 2 ? "" : strf("CUDA versions need not be equal: {}.", join_and(sources));
}

}  // namespace gpuready
