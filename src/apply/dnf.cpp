// Installing with dnf, and reverting that.
//
// A record is "rpm", with rpm's list of packages attached as "before" and "after", and the .rpm of each package that
// was replaced. The first release attached nothing, and wrote the names of the added packages after "rpm".
#include <map>

#include "apply/packages.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

std::string rpm_listing() {
  return tool_output({"rpm", "--query", "--all", "--queryformat", "%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH} %{NAME}\\n"});
}

/// Maps each package's whole name, with version and architecture, to its plain one.
using Rpms = std::map<std::string, std::string>;

Rpms rpms_in(const std::string& listing) {
  Rpms rpms;
  for (const auto& line : lines(listing)) {
    if (after(line, " ") != "gpg-pubkey") rpms.emplace(before(line, " "), after(line, " "));
  }
  return rpms;
}

Strings dnf_install_command(const Strings& options, const Strings& arguments) {
  Strings command{"dnf", "install"};
  append(command, options);
  append(command, arguments);
  return command;
}

/// The plain names of the installed packages that dnf would change.
struct DnfEffect {
  /// Upgraded or downgraded.
  Strings changed;
  /// Removed, or replaced by a package of another name.
  Strings removed;
};

/// Reads the table that dnf prints before it asks.
DnfEffect preview_dnf(const Strings& arguments) {
  DnfEffect effect;
  std::string heading;
  for (const auto& line : lines(ask_tool(dnf_install_command({"--assumeno"}, arguments)).output)) {
    const Strings parts = words(line);
    if (parts.empty()) continue;
    if (!line.starts_with(' ')) heading = line.ends_with(':') ? parts[0] : "";
    const bool row = line.starts_with(" " + parts[0]);
    if (row && matches_any({"Upgrading*", "Downgrading*"}, heading)) add_once(effect.changed, parts[0]);
    if (row && heading.starts_with("Removing")) add_once(effect.removed, parts[0]);
    if (parts[0] != "replacing" || parts.size() < 2) continue;
    // dnf 4 joins the architecture to the name, and dnf 5 also says this of each upgrade.
    const bool joined = matches_any({"*.x86_64", "*.i686", "*.aarch64", "*.noarch"}, parts[1]);
    const std::string name = joined ? parts[1].substr(0, parts[1].rfind('.')) : parts[1];
    if (!has(effect.changed, name)) add_once(effect.removed, name);
  }
  return effect;
}

/// rpm cannot pack an installed package again, so the file has to come from a repository. False if none has it.
bool keep_rpm(const std::string& package, const std::string& file) {
  const std::string work = file + ".work";
  disk::make_directories(work);
  // Another module stream may have been chosen by now, which hides this version.
  static_cast<void>(ask_tool({"dnf", "reinstall", "--assumeyes", "--downloadonly", "--setopt=destdir=" + work,
                              "--setopt=*.module_hotfixes=1", package}));
  const std::string downloaded = join_path(work, package + ".rpm");
  const bool found = FileSystem().is_file(downloaded);
  if (found) disk::rename(downloaded, file);
  disk::remove_tree(work);
  return found;
}

std::string kept_rpm(const Ledger& ledger, std::size_t index, const std::string& package) {
  return join_path(kept_packages(ledger, index), package + ".rpm");
}

/// An ordinary upgrade goes ahead without a copy, since repositories drop old versions. A removal or a change of the
/// driver does not.
void keep_replaced_rpms(const Job& job, const Rpms& present) {
  const DnfEffect effect = preview_dnf(job.from(0));
  const std::size_t index = job.ledger.records().size();
  for (const auto& [package, name] : present) {
    if (!has(effect.changed, name) && !has(effect.removed, name)) continue;
    if (keep_rpm(package, kept_rpm(job.ledger, index, package)) ||
        (has(effect.changed, name) && !job.knowledge.platforms.belongs_to_driver(name)))
      continue;
    disk::remove_tree(kept_packages(job.ledger, index));
    throw Error(
        strf("dnf would replace {}, and no repository still has it, so undo could not put it back. Nothing was "
             "changed. If that is right, run it yourself: sudo {}",
             package, join(job.change.command(), " ")));
  }
}

/// Puts the kept files back, at the price of no other packages than those in `added`.
void restore_rpms(Strings files, const Rpms& added) {
  files.insert(files.begin(), {"--disablerepo=*", "--allowerasing", "--setopt=clean_requirements_on_remove=0"});
  Strings others = preview_dnf(files).removed;
  std::erase_if(others, [&](const std::string& name) {
    return any_of(added, [&](const auto& entry) { return entry.second == name; });
  });
  require(others.empty(), "the earlier packages cannot be put back: dnf would also remove " + join_and(others));
  run_package_tool(dnf_install_command({"--assumeyes"}, files));
}

}  // namespace

void dnf_download(const Job& job) {
  require(try_package_tool(dnf_install_command({"--assumeyes", "--downloadonly"}, job.from(0))).succeeded(),
          "dnf cannot download everything, and no package was changed");
}

void dnf_install(const Job& job) {
  dnf_download(job);
  const std::string listing = rpm_listing();
  keep_replaced_rpms(job, rpms_in(listing));
  job.ledger.attach(job.ledger.records().size(), "before", listing);
  const std::size_t index = job.ledger.record({"rpm"});
  const ProcessResult result = try_package_tool(dnf_install_command({"--assumeyes"}, job.from(0)));
  job.ledger.attach(index, "after", rpm_listing());
  require(result.succeeded(), strf("dnf ended with status {}; its own words are above", result.status));
  for (const auto& argument : package_names(job.from(0))) {
    const std::string name = argument.starts_with("https:") ? "epel-release" : argument;
    require(contains(name, "*") || ask_tool({"rpm", "--query", "--whatprovides", name}).succeeded() ||
                ask_tool({"rpm", "--query", name}).succeeded(),
            strf("dnf ended well, and {} is not installed", name));
  }
}

void dnf_module(const Job& job) {
  const std::string choice = "/etc/dnf/modules.d/nvidia-driver.module";
  const auto change = [&] { run_package_tool({"dnf", "module", job[0], "--assumeyes", job[1]}); };
  if (job[0] == "enable" || FileSystem().exists(choice)) return job.ledger.watch(choice, change);
  change();
}

namespace {

bool holds(const Rpms& rpms, const std::string& name) {
  return any_of(rpms, [&](const auto& entry) { return entry.second == name; });
}

/// The driver's parts have to match each other, so one of those goes back all the same.
bool was_updated_since(const std::string& name, const Rpms& later, const Rpms& now) {
  return any_of(now, [&](const auto& entry) { return entry.second == name && !later.contains(entry.first); }) &&
         !Knowledge().platforms.belongs_to_driver(name);
}

}  // namespace

Strings revert_dnf(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  const auto listing = ledger.attached(index, "before");
  const std::string listing_now = rpm_listing();
  const Rpms now = rpms_in(listing_now);
  const Rpms earlier = rpms_in(listing.value_or(""));
  const Rpms later = rpms_in(ledger.attached(index, "after").value_or(listing_now));
  // Without the list from afterwards, what dnf added cannot be told from what the user has installed since.
  const bool cut_short = listing && !ledger.attached(index, "after");
  Strings left;
  Strings files;
  Strings replaced;
  for (const auto& [package, name] : earlier) {
    if (later.contains(package)) continue;
    replaced.push_back(name);
    if (now.contains(package)) continue;
    if (was_updated_since(name, later, now)) {
      left.push_back(strf("{} stays as it is, since it has been changed since", name));
      continue;
    }
    const std::string file = kept_rpm(ledger, index, package);
    if (FileSystem().is_file(file)) {
      files.push_back(file);
      continue;
    }
    if (cut_short) continue;
    require(holds(now, name), strf("{} cannot be put back: its copy {} is gone", package, file));
    left.push_back(strf("{} keeps its new version, since no repository still had the earlier one", name));
  }
  if (cut_short) left.emplace_back("dnf was interrupted, so the packages that it added stay; dnf history lists them");
  Rpms added = cut_short ? Rpms() : now;
  std::erase_if(added, [&](const auto& entry) {
    const auto& [package, name] = entry;
    if (!listing) return !has(ledger.records().back(), name);
    // A package that has been upgraded since is known by its name.
    const bool came =
        later.contains(package) ? !earlier.contains(package) : holds(later, name) && !holds(earlier, name);
    return !came || has(replaced, name);
  });
  if (!files.empty()) restore_rpms(files, added);
  Strings names;
  for (const auto& entry : rpms_in(rpm_listing())) {
    if (added.contains(entry.first)) names.push_back(entry.first);
  }
  if (names.empty()) return left;
  Strings erase{"rpm", "--erase"};
  append(erase, names);
  Strings trial = erase;
  trial.emplace_back("--test");
  if (ask_tool(trial).succeeded()) {
    run_package_tool(erase);
  } else {
    left.push_back(strf("{} stay, since packages that came later need them", join_and(names)));
  }
  return left;
}

}  // namespace gpuready
