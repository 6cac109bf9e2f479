// Installing with dnf, and reverting that.
#include "changes/system/dpkg.hpp"

namespace gpuready {
namespace {

std::string rpm_listing(const Job& job) {
  return job.output_of(
      {"rpm", "--query", "--all", "--queryformat", "%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH} %{NAME}\\n"});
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
  return concat(concat({"dnf", "install"}, options), arguments);
}

/// The plain names of the installed packages that dnf would change.
struct DnfEffect {
  /// Upgraded or downgraded.
  Strings changed;
  /// Removed, or replaced by a package of another name.
  Strings removed;
};

/// Reads the table that dnf prints before it asks.
DnfEffect preview_dnf(const Job& job, const Strings& arguments) {
  DnfEffect effect;
  std::string heading;
  for (const auto& line : lines(job.ask(dnf_install_command({"--assumeno"}, arguments)).output)) {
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
bool keep_rpm(const Job& job, const std::string& package, const std::string& file) {
  const std::string work = file + ".work";
  disk::make_directories(work);
  // Another module stream may have been chosen by now, which hides this version.
  static_cast<void>(job.ask({"dnf", "reinstall", "--assumeyes", "--downloadonly", "--setopt=destdir=" + work,
                             "--setopt=*.module_hotfixes=1", package}));
  const std::string downloaded = join_path(work, package + ".rpm");
  const bool found = FileSystem().is_file(downloaded);
  if (found) disk::rename(downloaded, file);
  disk::remove_tree(work);
  return found;
}

std::string kept_rpm(const Ledger& ledger, std::size_t index, const std::string& package) {
  return join_path(ledger.kept_packages(index), package + ".rpm");
}

/// An ordinary upgrade goes ahead without a copy, since repositories drop old versions. A removal or a change of the
/// driver does not.
void keep_replaced_rpms(const Job& job, const Strings& arguments, const Rpms& present) {
  const DnfEffect effect = preview_dnf(job, arguments);
  const std::size_t index = job.ledger.size();
  for (const auto& [package, name] : present) {
    if (!has(effect.changed, name) && !has(effect.removed, name)) continue;
    if (keep_rpm(job, package, kept_rpm(job.ledger, index, package)) ||
        (has(effect.changed, name) && !job.knowledge.platforms.belongs_to_driver(name)))
      continue;
    disk::remove_tree(job.ledger.kept_packages(index));
    throw Error(msg::dnf_cannot_keep({.command = join(job.command, " "), .package = package}));
  }
}

bool holds(const Rpms& rpms, const std::string& name) {
  return any_of(rpms, [&](const auto& entry) { return entry.second == name; });
}

/// Puts the kept files back, at the price of no other packages than those in `added`.
void restore_rpms(const Job& job, Strings files, const Rpms& added) {
  files.insert(files.begin(), {"--disablerepo=*", "--allowerasing", "--setopt=clean_requirements_on_remove=0"});
  Strings others = preview_dnf(job, files).removed;
  std::erase_if(others, [&](const std::string& name) { return holds(added, name); });
  require(others.empty(), msg::restore_would_remove({.packages = list_and(verbatim(others)), .tool = "dnf"}));
  job.run_package_tool(dnf_install_command({"--assumeyes"}, files));
}

bool was_updated_since(const std::string& name, const Rpms& later, const Rpms& now) {
  return any_of(now, [&](const auto& entry) { return entry.second == name && !later.contains(entry.first); });
}

}  // namespace

void change::DnfDownload::make(const Job& job) const {
  require(job.try_package_tool(dnf_install_command({"--assumeyes", "--downloadonly"}, arguments)).succeeded(),
          msg::cannot_download_packages("dnf"));
}

void change::DnfInstall::make(const Job& job) const {
  DnfDownload{arguments}.make(job);
  const std::string listing = rpm_listing(job);
  keep_replaced_rpms(job, arguments, rpms_in(listing));
  job.ledger.attach(job.ledger.size(), "before", listing);
  const std::size_t index = job.ledger.record(RpmRecord{});
  const ProcessResult result = job.try_package_tool(dnf_install_command({"--assumeyes"}, arguments));
  job.ledger.attach(index, "after", rpm_listing(job));
  require_success("dnf", result);
  for (const auto& argument : package_names(arguments)) {
    const std::string name = argument.starts_with("https:") ? "epel-release" : argument;
    require(contains(name, "*") || job.ask({"rpm", "--query", "--whatprovides", name}).succeeded() ||
                job.ask({"rpm", "--query", name}).succeeded(),
            msg::not_installed_after({.package = name, .tool = "dnf"}));
  }
}

void change::DnfModule::make(const Job& job) const {
  const std::string choice = "/etc/dnf/modules.d/nvidia-driver.module";
  const auto change = [&] { job.run_package_tool({"dnf", "module", spelling_of(action), "--assumeyes", stream}); };
  if (action == Action::enable || FileSystem().exists(choice)) return job.ledger.watch(choice, change);
  change();
}

Messages change::RpmRecord::revert(const Job& job) const {
  const auto listing = job.ledger.attached("before");
  const std::string listing_now = rpm_listing(job);
  const Rpms now = rpms_in(listing_now);
  const Rpms earlier = rpms_in(listing.value_or(""));
  const Rpms later = rpms_in(job.ledger.attached("after").value_or(listing_now));
  // Without the list from afterwards, what dnf added cannot be told from what the user has installed since.
  const bool cut_short = listing && !job.ledger.attached("after");
  Messages left;
  Strings files;
  Strings replaced;
  for (const auto& [package, name] : earlier) {
    if (later.contains(package)) continue;
    replaced.push_back(name);
    if (now.contains(package)) continue;
    // The driver's parts have to match each other, so one of those goes back all the same.
    if (was_updated_since(name, later, now) && !job.knowledge.platforms.belongs_to_driver(name)) {
      left.push_back(msg::changed_package_stays(name));
      continue;
    }
    const std::string file = kept_rpm(job.ledger, job.ledger.last(), package);
    if (FileSystem().is_file(file)) {
      files.push_back(file);
      continue;
    }
    if (cut_short) continue;
    require(holds(now, name), msg::package_copy_gone({.package = package, .path = file}));
    left.push_back(msg::new_version_stays(name));
  }
  if (cut_short) left.push_back(msg::dnf_interrupted());
  Rpms going = cut_short ? Rpms() : now;
  std::erase_if(going, [&](const auto& entry) {
    const auto& [package, name] = entry;
    if (!listing) return !has(added, name);
    // A package that has been upgraded since is known by its name.
    const bool came =
        later.contains(package) ? !earlier.contains(package) : holds(later, name) && !holds(earlier, name);
    return !came || has(replaced, name);
  });
  if (!files.empty()) restore_rpms(job, files, going);
  Strings names;
  for (const auto& entry : rpms_in(rpm_listing(job))) {
    if (going.contains(entry.first)) names.push_back(entry.first);
  }
  if (names.empty()) return left;
  const Strings erase = concat({"rpm", "--erase"}, names);
  if (job.ask(concat(erase, {"--test"})).succeeded()) {
    job.run_package_tool(erase);
  } else {
    left.push_back(msg::needed_packages_stay(list_and(verbatim(names))));
  }
  return left;
}

}  // namespace gpuready
