// What apt's and dnf's changes share.
#include "apply/packages.hpp"

#include <map>

#include "apply/dpkg.hpp"
#include "apply/tools.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

Strings kept_package_files(const Ledger& ledger, std::size_t index) {
  if (!has(Strings{"apt", "rpm", "runfile"}, ledger.records()[index].at(0))) return {};
  return FileSystem().glob(kept_packages(ledger, index), "*");
}

}  // namespace

ProcessResult try_package_tool(const Strings& command) {
  Strings quoted;
  for (const auto& word : command) quoted.push_back(shell_quote(word));
  write_to(Stream::error, strf("+ {}\n", join(quoted, " ")));
  return try_tool(command, {.variables = {"DEBIAN_FRONTEND=noninteractive"}, .outlives = true});
}

void run_package_tool(const Strings& command) {
  const ProcessResult result = try_package_tool(command);
  require(result.succeeded(), strf("{} ended with status {}; its own words are above", command.front(), result.status));
}

Strings package_names(const Strings& arguments) {
  Strings names;
  for (const auto& argument : arguments) {
    if (!argument.starts_with('-')) names.emplace_back(before(argument, "="));
  }
  return names;
}

std::string kept_packages(const Ledger& ledger, std::size_t index) {
  return ledger.attached_directory(index, "packages");
}

std::uint64_t kept_packages_size(const Ledger& ledger) {
  std::uint64_t size = 0;
  for (std::size_t index = 0; index < ledger.records().size(); ++index) {
    for (const auto& path : kept_package_files(ledger, index)) size += FileSystem().status(path).size;
  }
  return size;
}

void delete_kept_packages(Ledger& ledger) {
  for (std::size_t index = 0; index < ledger.records().size(); ++index) {
    if (!has(Strings{"apt", "rpm", "runfile"}, ledger.records()[index].at(0))) continue;
    ledger.replace(index, {"lasting", "the system packages stay, since undo --clean has deleted the earlier ones"});
    disk::remove_tree(kept_packages(ledger, index));
  }
}

bool change_packages(const Job& job) {
  static const std::map<Verb, void (*)(const Job&)> handlers{
      {Verb::refresh_packages, [](const Job&) { apt_refresh(); }},
      {Verb::finish_dpkg, [](const Job&) { finish_interrupted_dpkg(); }},
      {Verb::apt_download, apt_download},
      {Verb::apt_install, apt_install},
      {Verb::apt_purge, apt_purge},
      {Verb::install_keyring, install_keyring},
      {Verb::dnf_download, dnf_download},
      {Verb::dnf_install, dnf_install},
      {Verb::dnf_module, dnf_module},
      {Verb::uninstall_runfile, uninstall_runfile}};
  const auto handler = handlers.find(job.change.verb);
  if (handler == handlers.end()) return change_package_sources(job);
  handler->second(job);
  return true;
}

Strings revert_packages(const Ledger& ledger) {
  const std::string& kind = ledger.records().back().front();
  if (kind == "runfile") return revert_runfile(ledger);
  return kind == "apt" ? revert_apt(ledger) : revert_dnf(ledger);
}

}  // namespace gpuready
