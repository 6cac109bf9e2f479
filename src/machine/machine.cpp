#include "machine/machine.hpp"

#include <array>
#include <tuple>

#include "base/list.hpp"
#include "msg/machine.hpp"

namespace gpuready {

std::optional<Version> Driver::version() const {
  if (assumed) return assumed;
  if (kernel && kernel->module && kernel->module->version) return kernel->module->version;
  if (reported_version) return reported_version;
  if (cuda && cuda->kind == DriverLibrary::Kind::driver) return cuda->version;
  const auto* copy =
      first_where(copies, [](const auto& library) { return library.kind == DriverLibrary::Kind::driver; });
  return copy == nullptr || (cuda && cuda->kind == DriverLibrary::Kind::wsl) ? std::nullopt : copy->version;
}

bool Kernel::has_emptied_module(const std::string& release) const {
  return any_of(dkms, [&](const DkmsModule& one) { return has(one.emptied_kernels, release); });
}

const DkmsModule* Kernel::failed_build(const std::string& release) const {
  return first_where(dkms, [&](const DkmsModule& one) { return one.failure && one.failure->kernel == release; });
}

std::string Profiler::str() const {
  const std::array products{"Nsight Systems", "Nsight Compute", "nvprof"};
  return products.at(static_cast<std::size_t>(tool)) + (version ? " " + version->str() : "");
}

Message Cudnn::describe() const {
  const std::string number = version.value_or(Version()).str();
  return cuda_major ? msg::cudnn_for_cuda({.cuda = *cuda_major, .version = number}) : verbatim(number);
}

Message SourceLine::describe() const {
  return line == 0 ? verbatim(file) : msg::source_line({.file = file, .line = line});
}

Message ConfigFault::describe() const { return msg::config_fault({.fault = message, .place = place.describe()}); }

const Package* Python::package(std::string_view name) const {
  return first_where(packages, [&](const Package& entry) { return entry.name == name; });
}

const Framework* Python::framework(std::string_view id) const {
  return first_where(frameworks, [&](const Framework& entry) { return entry.id == id; });
}

std::optional<std::string> System::variable(const std::string& key) const {
  if (!variables || !variables->contains(key)) return std::nullopt;
  return variables->at(key);
}

std::string System::toolkit_variable() const {
  const auto is_set = [&](const char* key) { return !variable(key).value_or("").empty(); };
  return pick_toolkit_variable(windows, is_set("CUDA_HOME"), is_set("CUDA_PATH"));
}

std::string pick_toolkit_variable(bool windows, bool home_is_set, bool path_is_set) {
  return (home_is_set == path_is_set ? windows : path_is_set) ? "CUDA_PATH" : "CUDA_HOME";
}

std::string Machine::wheel_platform() const {
  if (python_is_for_windows()) return "windows-" + system.architecture;
  if (system.family == "macos") return "macos-" + system.architecture;
  return (system.musl ? "musllinux-" : "linux-") + system.architecture;
}

const Host* Machine::windows_host() const {
  return first_where(hosts, [](const Host& host) { return host.kind == Host::Kind::windows && host.gpus; });
}

const Toolkit* Machine::selected_toolkit() const {
  if (!toolkits) return nullptr;
  const auto rank = [](const Toolkit& toolkit) {
    return std::tie(toolkit.on_path, toolkit.is_cuda_home, toolkit.is_default, toolkit.version);
  };
  const Toolkit* best = nullptr;
  for (const auto& toolkit : *toolkits) {
    if (!toolkit.nvcc.empty() && (best == nullptr || rank(toolkit) > rank(*best))) best = &toolkit;
  }
  return best;
}

const Framework* Machine::framework(std::string_view id) const { return python ? python->framework(id) : nullptr; }

const Framework* Machine::framework_with_cudnn() const {
  return python ? first_where(python->frameworks, [](const Framework& entry) { return entry.cudnn.has_value(); })
                : nullptr;
}

}  // namespace gpuready
