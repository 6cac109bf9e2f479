#include "cli/restart_gpus.hpp"

#include <map>
#include <utility>

#include "apply/tools.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "diagnose/situation.hpp"
#include "host/system.hpp"
#include "plan/driver/steps.hpp"

namespace gpuready {
namespace {

Strings nvidia_smi_lines(const Strings& command) {
  const ProcessResult result = find_tool(command.front()) ? ask_tool(command) : ProcessResult();
  return result.succeeded() ? lines(result.output) : Strings();
}

/// The name of each process that nvidia-smi sees on a GPU, by its id. Only `-q` has those that use graphics alone, and
/// only the format of the CSV query is stable.
std::map<std::uint64_t, std::string> gpu_processes() {
  std::map<std::uint64_t, std::string> names;
  for (const auto& line :
       nvidia_smi_lines({"nvidia-smi", "--query-compute-apps=pid,process_name", "--format=csv,noheader"})) {
    if (const auto id = parse_number(trim(before(line, ",")))) names[*id] = trim(after(line, ","));
  }
  std::optional<std::uint64_t> id;
  for (const auto& line : nvidia_smi_lines({"nvidia-smi", "-q", "-d", "PIDS"})) {
    const auto key = trim(before(line, ":"));
    const auto value = trim(after(line, ":"));
    if (key == "Process ID") id = parse_number(value);
    if (key == "Process ID" && id) names.try_emplace(*id);
    if (key == "Name" && id) names[*id] = value;
  }
  return names;
}

Steps steps_to_restart_gpus() {
  Strings programs;
  for (const auto& [id, name] : gpu_processes())
    programs.push_back(strf("{} (process {})", name.empty() ? "a program with no name" : printable(name), id));
  // An empty list proves nothing: nvidia-smi gives the same where it cannot see the processes.
  const std::string listed = programs.empty() ? "nvidia-smi lists none, but it may not see them"
                                              : strf("nvidia-smi lists {}, and may not see all", join_and(programs));
  return {
      in_windows(advice(strf("Save your work first. This ends all work in WSL, and every program of any user that "
                             "uses an NVIDIA GPU, for compute or for graphics: {}. The screen may go dark meanwhile.",
                             listed))),
      restart_wsl(), in_windows(automatic("Disable each NVIDIA GPU, and enable it again", Verb::cycle_gpus))};
}

}  // namespace

Changes restart_gpus(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  if (!on_windows) throw Error("--restart-gpus is for GPUs that WSL has lost. Run it in Windows");
  if (!options.goals.empty()) throw Error("give --restart-gpus alone");
  Options here = options;
  here.wsl.clear();
  bool first = true;
  return make_changes(*knowledge, options, "fix --restart-gpus", false, [&](const Strings& /*unfinished*/) {
    bool ignored = false;
    Survey result{examine(knowledge, here, false, ignored), {.distribution = options.wsl, .rungs = {"driver"}}};
    if (!Situation(*knowledge, result.machine).has_gpu()) result.plan.conflict = "Windows has no NVIDIA GPU to restart";
    if (std::exchange(first, false)) result.plan.steps = steps_to_restart_gpus();
    return result;
  });
}

}  // namespace gpuready
