#include "base/list.hpp"
#include "diagnose/wsl/wsl.hpp"
#include "msg/plan.hpp"
#include "plan/subjects.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/prerequisites.hpp"

namespace gpuready {
namespace {

Steps prepare_distribution(const Situation& windows) {
  const std::string& name = windows.knowledge.windows.distribution;
  const std::string user = guest_user(windows.machine);
  Steps steps;
  if (usable_distribution(windows.machine) == nullptr)
    steps.push_back(sized(
        in_windows(automatic(msg::install_distribution(name), change::InstallDistribution{name, {"--no-launch"}})),
        windows.knowledge.install.size_of("distribution")));
  append(steps, {automatic(msg::add_user(user), change::AddUser{user}),
                 automatic(msg::set_default_user(user), change::SetWslConf{"user.default", user}),
                 automatic(msg::enable_systemd(), change::SetWslConf{"boot.systemd", "true"}),
                 automatic(msg::set_password(user), change::SetPassword{user}),
                 in_windows(automatic(msg::stop_distribution(), change::StopDistribution{name}))});
  return as_part(steps, Part::distribution);
}

}  // namespace

Steps steps_for(const Situation& /*situation*/, const remedy::UseWsl& wanted) {
  return {in_windows(as_user(msg::use_wsl(), {"gpuready", "setup", wanted.goal, "--in", "wsl"}))};
}

Steps steps_for(const Situation& /*situation*/, const remedy::ConvertDistribution& wanted) {
  if (wanted.name.empty()) return {manual(msg::convert_unnamed_distribution())};
  return {in_windows(automatic(msg::convert_distribution(), change::ConvertDistribution{wanted.name}))};
}

Steps steps_for(const Situation& situation, const remedy::DropWslSetting& wanted) {
  const std::string key(after(wanted.name, "."));
  if (!wanted.name.starts_with("wsl2."))
    return {automatic(msg::drop_wsl_conf_line(key), change::SetWslConf{lower(wanted.name)})};
  const auto& windows = situation.machine.windows;
  const std::string file = windows ? windows->wsl.settings.file : "";
  const Message summary = key == "swap" ? msg::drop_wsl_swap() : msg::drop_wslconfig_line(key);
  if (file.empty()) return {manual(summary)};
  const Step step = automatic(summary, change::DropWslSetting{file, lower(wanted.name)});
  return {file.starts_with('/') ? step : in_windows(step)};
}

Steps wsl_steps(const Situation& windows, const Request& request, bool needs_distribution) {
  bool makes_one = false;
  bool converts = false;
  std::vector<Remedy> remedies;
  for (const auto& finding : wsl_host_findings(windows, Asked::yes)) {
    makes_one = makes_one || finding.id == "wsl.missing";
    converts = converts || (finding.id == "wsl.version-1" && is_error(finding));
    if (!is_error(finding) || finding.id == "wsl.missing" || is_blocker(windows, finding) ||
        has_remedy<remedy::InstallDriver>(finding))
      continue;
    if (needs_distribution || finding.id != "wsl.version-1") append(remedies, finding.remedies);
  }
  // An old WSL can neither install a distribution this way nor start systemd, and a new one is exempt from Winsock
  // providers.
  if (makes_one && needs_distribution) remedies.emplace_back(remedy::WindowsAction::update_wsl);
  Steps steps = plan_steps(windows, remedies);
  if (needs_distribution && !converts && (makes_one || has(request.unfinished, Part::distribution)))
    append(steps, prepare_distribution(windows));
  return steps;
}

}  // namespace gpuready
