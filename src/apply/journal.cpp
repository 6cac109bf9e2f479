#include "apply/journal.hpp"

#include <algorithm>
#include <random>

#include "apply/ledger.hpp"
#include "base/credentials.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/node.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/attached.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/registry.hpp"
#include "json/json.hpp"

namespace gpuready {
namespace {

constexpr int journal_version = 1;

Journal read_journal(const std::string& path) {
  const Node top = json_or_absent(read_whole(path).value_or(""));
  const auto version = leading_number(top["gpuready_journal"].value);
  if (!version) throw Error(strf("{} is damaged: move it away", path));
  if (version > journal_version)
    throw Error(strf("{} has version {}, which is newer than this gpuready reads ({}): update gpuready", path, *version,
                     journal_version));
  Journal journal{std::string(before(file_name(path), ".json")),
                  top["purpose"].value,
                  top["arguments"].texts(),
                  top["folder"].value,
                  top["state"].value,
                  top["unfinished_parts"].texts()};
  for (const auto& step : top["steps"].items)
    journal.steps.push_back({step["summary"].value,
                             {step["administrator"].is_true(), step["distribution"].value},
                             step["state"].value,
                             step["rolls_back"].is_true(),
                             parse_number(step["kept"].value).value_or(0)});
  return journal;
}

/// They sort by their number. The end tells two users' runs apart in the administrator's records.
std::string new_name(const std::vector<Journal>& earlier) {
  std::string time = utc_now();
  std::erase_if(time, [](char c) { return !is_digit(c); });
  return strf("{:04}-{}-{}-{:04x}", earlier.empty() ? 1 : leading_number(earlier.back().run).value_or(0) + 1,
              time.substr(0, 8), time.substr(8), std::random_device()() & 0xFFFFU);
}

}  // namespace

std::uint64_t Journal::kept() const {
  std::uint64_t bytes = 0;
  for (const auto& step : steps) bytes += step.state == "undone" ? 0 : step.kept;
  return bytes;
}

void Journal::save() const {
  const std::string journals = join_path(own_state(false), "journals");
  disk::make_directories(journals);
  const auto entry = [](const Entry& step) {
    return Json::object({{"summary", step.summary},
                         {"administrator", step.hands.administrator},
                         {"distribution", step.hands.distribution},
                         {"state", step.state},
                         {"rolls_back", step.rolls_back},
                         {"kept", step.kept}});
  };
  write_file(join_path(journals, run + ".json"), Json::object({{"gpuready_journal", journal_version},
                                                               {"purpose", purpose},
                                                               {"arguments", arguments},
                                                               {"folder", directory},
                                                               {"state", state},
                                                               {"unfinished_parts", unfinished_parts},
                                                               {"steps", Json::array(steps, entry)}})
                                                     .str());
}

std::vector<Journal> read_journals() {
  std::vector<Journal> journals;
  if (state_directory().empty() || !FileSystem().is_directory(state_directory())) return journals;
  for (const auto& path : FileSystem().glob(own_state(false), "journals/*.json"))
    journals.push_back(read_journal(path));
  return journals;
}

Journal journal_for(const std::string& purpose, const Strings& arguments) {
  const std::string directory = native::current_directory();
  const std::vector<Journal> journals = read_journals();
  const auto found = std::find_if(journals.rbegin(), journals.rend(), [&](const Journal& one) {
    return one.state == "unfinished" && one.purpose == purpose && one.directory == directory;
  });
  Journal journal = found != journals.rend()
                        ? *found
                        : Journal{.run = new_name(journals), .purpose = purpose, .directory = directory};
  journal.arguments.clear();
  for (const auto& word : arguments) journal.arguments.push_back(without_credentials(word));
  return journal;
}

std::shared_ptr<void> lock_journals() {
  auto lock = try_lock(join_path(own_state(false), "lock"));
  if (!lock) throw Error("another gpuready is changing this machine. Wait for it to end, and run this again");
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
