#include "apply/journal.hpp"

#include <random>

#include "base/credentials.hpp"
#include "changes/job.hpp"
#include "host/files/lock.hpp"
#include "host/windows/registry.hpp"
#include "json/stored.hpp"
#include "msg/apply.hpp"

namespace gpuready {
namespace {

constexpr int journal_version = 1;

Journal read_journal(const std::string& path) {
  const Json top = Json::try_parse(read_whole(path).value_or("")).value_or(Json());
  const auto version = top["gpuready_journal"].integer();
  require(version.has_value(), msg::journal_damaged(path));
  require(version <= journal_version,
          msg::journal_too_new({.known = journal_version, .path = path, .version = *version}));
  auto journal = from_json<Journal>(top, path);
  journal.run = before(file_name(path), ".json");
  return journal;
}

/// Names sort by their number. The end tells two users' runs apart in the administrator's records.
std::string new_name(const std::vector<Journal>& earlier) {
  std::string time = utc_now();
  std::erase_if(time, [](char c) { return !is_digit(c); });
  return strf("{:04}-{}-{}-{:04x}", earlier.empty() ? 1 : leading_number(earlier.back().run).value_or(0) + 1,
              time.substr(0, 8), time.substr(8), std::random_device()() & 0xFFFFU);
}

}  // namespace

std::uint64_t Journal::kept() const {
  std::uint64_t bytes = 0;
  for (const auto& step : steps) bytes += step.state == StepState::undone ? 0 : step.kept;
  return bytes;
}

void Journal::save(const Environment& environment) const {
  const std::string journals = join_path(trusted_state(environment, Rights::user), "journals");
  disk::make_directories(journals);
  write_file(join_path(journals, run + ".json"), to_json(*this).with({{"gpuready_journal", journal_version}}).str());
}

std::vector<Journal> read_journals(const Environment& environment) {
  std::vector<Journal> journals;
  if (!FileSystem().is_directory(state_directory(environment))) return journals;
  for (const auto& path : FileSystem().glob(trusted_state(environment, Rights::user), "journals/*.json"))
    journals.push_back(read_journal(path));
  return journals;
}

Journal journal_for(const Environment& environment, const std::string& purpose, const Strings& arguments) {
  const std::string& directory = environment.directory();
  const std::vector<Journal> journals = read_journals(environment);
  const auto found = std::find_if(journals.rbegin(), journals.rend(), [&](const Journal& one) {
    return one.state == RunState::unfinished && one.purpose == purpose && one.directory == directory;
  });
  Journal journal = found != journals.rend()
                        ? *found
                        : Journal{.run = new_name(journals), .purpose = purpose, .directory = directory};
  journal.arguments.clear();
  for (const auto& word : arguments) journal.arguments.push_back(without_credentials(word));
  return journal;
}

std::shared_ptr<void> lock_journals(const Environment& environment) {
  auto lock = try_lock(join_path(trusted_state(environment, Rights::user), "lock"));
  require(lock != nullptr, msg::machine_locked());
  return lock;
}

void resume_at_logon(const std::string& command) {
  const RegistryKey once("HKCU/Software/Microsoft/Windows/CurrentVersion/RunOnce");
  if (!command.empty()) {
    once.write("gpuready", strf(R"(cmd.exe /k ""{}" {} --resume")", to_windows_path(own_program()), command), false);
  } else if (!once.text("gpuready").empty()) {
    once.erase("gpuready");
  }
}

}  // namespace gpuready
