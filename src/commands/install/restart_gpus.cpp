#include "base/encoding.hpp"
#include "changes/tools.hpp"
#include "commands/fix.hpp"

namespace gpuready {
namespace {

Strings nvidia_smi_lines(const Environment& environment, const Strings& command) {
  const ProcessResult result =
      find_tool(environment, command.front()) ? ask_tool(environment, command) : ProcessResult();
  return result.succeeded() ? lines(result.output) : Strings();
}

/// Returns the name of each process that nvidia-smi sees on a GPU, by its id. Only `-q` has those that use graphics
/// alone, and only the format of the CSV query is stable.
std::map<std::uint64_t, std::string> gpu_processes(const Environment& environment) {
  std::map<std::uint64_t, std::string> names;
  for (const auto& line : nvidia_smi_lines(
           environment, {"nvidia-smi", "--query-compute-apps=pid,process_name", "--format=csv,noheader"})) {
    if (const auto id = parse_number(trim(before(line, ",")))) names[*id] = trim(after(line, ","));
  }
  std::optional<std::uint64_t> id;
  for (const auto& line : nvidia_smi_lines(environment, {"nvidia-smi", "-q", "-d", "PIDS"})) {
    const auto key = trim(before(line, ":"));
    const auto value = trim(after(line, ":"));
    if (key == "Process ID") id = parse_number(value);
    if (key == "Process ID" && id) names.try_emplace(*id);
    if (key == "Name" && id) names[*id] = value;
  }
  return names;
}

Steps steps_to_restart_gpus(const Environment& environment) {
  Messages programs;
  for (const auto& [id, name] : gpu_processes(environment))
    programs.push_back(name.empty() ? msg::unnamed_process(id)
                                    : msg::named_process({.id = id, .name = printable(name)}));
  // An empty list proves nothing: nvidia-smi gives the same where it cannot see the processes.
  const Message seen = programs.empty() ? msg::smi_lists_none() : msg::smi_lists(list_and(programs));
  return {in_windows(advice(msg::save_work_first(seen))), restart_wsl(),
          in_windows(automatic(msg::cycle_each_gpu(), change::CycleGpus{}))};
}

}  // namespace

ChangeResult restart_gpus(const Call& call, const FixArgs& args) {
  if (!on_windows) throw Error(msg::restart_needs_windows());
  if (!args.what.empty()) throw Error(msg::restart_with_goals());
  ChangeJob job{.purpose = {"fix", "--restart-gpus"},
                .choice = {args.machine, args.python, {.wsl = args.wsl}},
                .args = args.change};
  bool first = true;
  job.make_plan = [&](PreparedEnvironment& prepared, const Strings& /*unfinished*/) {
    Survey result{
        call.situation_of(examine_for_plan(call, prepared, {args.machine, args.python}, AskEngines::docker).machine),
        {.distribution = args.wsl, .checks = {"driver"}}};
    if (!result.situation->has_gpu()) result.plan.conflict = Conflict{msg::no_gpu_to_restart()};
    if (std::exchange(first, false)) result.plan.steps = steps_to_restart_gpus(prepared.environment);
    return result;
  };
  return finish_changes(call, job, make_changes(call, job));
}

}  // namespace gpuready
