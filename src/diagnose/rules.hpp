#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"

// The rules, a source file for each layer. A rule that lacks its facts says nothing. Each reports a fault as an
// error; diagnose() lowers those that do not stand in the user's way.
namespace gpuready {

using Verdict = std::optional<Finding>;

/// The first rule that fires. The later ones would only report its consequences.
template <typename... Facts>
Verdict first_of(std::initializer_list<Verdict (*)(const Facts&...)> rules, const Facts&... facts) {
  for (const auto rule : rules) {
    if (auto finding = rule(facts...)) return finding;
  }
  return std::nullopt;
}

inline void add(Findings& findings, Verdict verdict) {
  if (verdict) findings.push_back(std::move(*verdict));
}

Verdict no_gpu(const Situation& situation);
/// The one reason why CUDA cannot start, if there is one.
Verdict startup_fault(const Situation& situation);
Verdict wsl_fault(const Situation& situation);
Verdict module_fault(const Situation& situation);
Verdict driver_library_fault(const Situation& situation);
Verdict live_fault(const Situation& situation);
Verdict gpu_lost(const Situation& situation);
/// For one GPU that the driver cannot drive.
Finding obstacle_finding(const Situation& situation, const Gpu& gpu);
/// How to make the loader find the libraries in `directory`, for `framework` or, if that is null, for new programs.
Remedy find_libraries_in(const Situation& situation, const std::string& directory, const Framework* framework);
/// For the libcuda that the system, or one framework, loads.
Verdict judge_libcuda(const Situation& situation, const DriverLibrary& library);
/// How to stop the loader from taking the file at `path`.
std::vector<Remedy> stop_loading(const std::string& path, FoundBy found_by, bool is_stub = false);

/// What hides or occupies the GPUs, and what ails some of them while others work.
Findings gpu_findings(const Situation& situation);
Findings wsl_findings(const Situation& situation);
Finding on_windows_drive(const std::string& what, const std::string& directory);
/// Settings that cost speed, and advice for a small GPU.
Findings tuning_findings(const Situation& situation);

/// For native Windows.
Findings windows_findings(const Situation& situation);
Verdict windows_driver_missing(const Situation& situation);
Finding device_problem(const Situation& situation, const Gpu& gpu);
/// What keeps WSL from starting, or from getting a GPU, as Windows shows it. Unless WSL is `wanted`, only a machine
/// with a distribution is judged.
Findings wsl_host_findings(const Situation& situation, bool wanted);
/// These hold on either side of the boundary.
Verdict windows_too_old(const Situation& situation);
Verdict gpu_switched_off(const Situation& situation);
Verdict not_passed_to_wsl(const Situation& situation, const std::vector<Gpu>& gpus,
                          const std::optional<Version>& driver);
/// Its summary where that holds for them all.
inline constexpr const char* no_gpu_for_wsl = "Windows passes no GPU to WSL";
Findings wsl_settings_findings(const Situation& situation);

/// `asked` also reports a machine with no engine, and one whose engine was never meant for a GPU.
Findings engine_findings(const Situation& situation, bool asked);
/// The engine that would start a GPU container best, or null.
const Engine* chosen_engine(const Situation& situation);
/// What keeps this engine from using the CDI files that there are.
Verdict cdi_fault(const Situation& situation, const Engine& engine);
/// Inside a container.
Verdict container_fault(const Situation& situation);
Findings container_findings(const Situation& situation);
/// For a container whose /dev/shm has this size, if that is too little.
Verdict shared_memory_small(std::uint64_t size, const std::string& evidence, const std::string& cure);

Findings toolkit_findings(const Situation& situation, bool asked);
Findings compiler_findings(const Situation& situation, const Toolkit& toolkit);
Findings msvc_findings(const Situation& situation, const Toolkit& toolkit, const HostCompiler& compiler);
Findings system_cudnn_findings(const Situation& situation, bool asked);
/// `framework` is null for the system's copy.
Verdict judge_cudnn(const Situation& situation, const Cudnn& cudnn, const Framework* framework);

/// For a framework that is installed, or that was asked for.
Findings framework_findings(const Situation& situation, const FrameworkInfo& info, bool asked);
Findings package_findings(const Situation& situation, const Framework& framework);
Findings library_findings(const Situation& situation, const Framework& framework);
/// Without the targets that only a few special kernels have. Nothing if unknown.
std::optional<DeviceCode> main_kernels(const Situation& situation, const Framework& framework);
/// Whether the facts show that a cause is not the one.
bool ruled_out(const Situation& situation, const std::string& id);
/// "PyTorch 2.6.0+cu124"
std::string title_of(const Situation& situation, const Framework& framework);
/// "through LD_LIBRARY_PATH"
std::string through(FoundBy found_by);

}  // namespace gpuready
