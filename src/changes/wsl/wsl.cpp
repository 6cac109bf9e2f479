#include "changes/wsl/wsl.hpp"

#include "changes/job.hpp"
#include "config/merge.hpp"
#include "probe/wsl/wsl.hpp"

namespace gpuready {
namespace {

bool runs_under_wsl(const Job& job, const std::string& name, int version) {
  const auto installed =
      probe_wsl_install(live_context(job.environment)).distributions.value_or(std::vector<WslDistribution>());
  return any_of(installed, [&](const WslDistribution& one) { return one.name == name && one.version == version; });
}

/// wsl.exe exits with 0 also when it has put the work off until after a restart.
void require_wsl_2(const Job& job, const std::string& name) {
  require(runs_under_wsl(job, name, 2), msg::not_under_wsl_2(name));
}

}  // namespace

void change::UpdateWsl::make(const Job& job) const { job.run_without_undo(msg::effect_stays(join(job.command, " "))); }

void change::InstallDistribution::make(const Job& job) const {
  if (runs_under_wsl(job, name, 2)) return;
  job.ledger.record_lasting(msg::distribution_stays(name));
  // The first start asks for an account, and nothing could answer.
  const bool cannot_ask = options.empty() && !input_is_terminal();
  job.run(cannot_ask ? Change(InstallDistribution{name, {"--no-launch"}}).command() : job.command);
  // A new one gets the user's default version, which an old guide may have set to 1.
  if (runs_under_wsl(job, name, 1)) job.run(Change(ConvertDistribution{name}).command());
  require_wsl_2(job, name);
  require(!cannot_ask, msg::distribution_has_no_account(name));
}

void change::ConvertDistribution::make(const Job& job) const {
  if (runs_under_wsl(job, name, 2)) return;
  job.run_without_undo(msg::stays_under_wsl_2(name));
  require_wsl_2(job, name);
}

void change::DropWslSetting::make(const Job& job) const {
  job.ledger.edit(job.path(path), [&](const std::string& bytes) { return with_ini_setting(bytes, key, ""); });
}

void change::SetWslConf::make(const Job& job) const {
  job.ledger.edit("/etc/wsl.conf", [&](const std::string& bytes) { return with_ini_setting(bytes, key, value); });
}

void change::AddUser::make(const Job& job) const {
  const auto exists = [&] { return job.ask({"id", user}).succeeded(); };
  if (exists()) return;
  job.run_without_undo(msg::user_stays(user));
  require(exists(), msg::user_still_missing(user));
}

void change::SetPassword::make(const Job& job) const {
  constexpr int most_tries = 3;
  const auto has_password = [&] { return job.ask({"passwd", "--status", user}).output.starts_with(user + " P "); };
  for (int asked = 0; asked < most_tries && input_is_terminal() && !has_password(); ++asked)
    try_tool(job.environment, job.command);
  if (has_password()) return;
  const std::string name = job.environment.filled("WSL_DISTRO_NAME").value_or(job.knowledge.windows.distribution);
  throw Error(input_is_terminal() ? msg::no_password({.distribution = name, .user = user})
                                  : msg::no_password_no_terminal({.distribution = name, .user = user}));
}

}  // namespace gpuready
