// Installing and removing with apt, and reverting that.
//
// A record is "apt" and then an entry for each package. One that was added is "name:architecture". One that was
// replaced is "name:architecture OLD NEW MARK STATE", and its .deb is kept: NEW is "-" if it was removed, MARK is
// "auto" or "manual", and STATE "configured" or "unfinished". The first release wrote added packages only, and without
// their architecture.
#include <map>
#include <utility>

#include "apply/dpkg.hpp"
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

/// Each added option only makes apt do less: wait for another apt, keep the user's configuration files, and leave
/// unneeded packages alone.
Strings apt_get(const std::string& verb, const Strings& arguments) {
  Strings command{"apt-get", verb, "--yes"};
  for (const char* option : {"DPkg::Lock::Timeout=600", "Dpkg::Options::=--force-confdef",
                             "Dpkg::Options::=--force-confold", "APT::Get::AutomaticRemove=false"})
    append(command, {"-o", option});
  append(command, arguments);
  return command;
}

/// Adds the options with which apt reads no source, so that undo needs no network and no working sources.
Strings without_sources(Strings arguments) {
  for (const char* option : {"Dir::Etc::SourceList=/dev/null", "Dir::Etc::SourceParts=/dev/null",
                             "Dir::Cache::pkgcache=", "Dir::Cache::srcpkgcache=", "APT::Sandbox::User=root"})
    append(arguments, {"-o", option});
  return arguments;
}

/// What apt would do. Names are DpkgList's keys.
struct AptEffect {
  /// apt's reason, if it cannot.
  std::string error;
  Strings added;
  Strings removed;
  /// With the new version. One that is only reinstalled is not among them.
  std::map<std::string, std::string> changed;
};

AptEffect simulate_apt(const DpkgList& present, const std::string& verb, Strings arguments) {
  arguments.insert(arguments.begin(), "--simulate");
  const ProcessResult result = ask_tool(apt_get(verb, arguments));
  AptEffect effect;
  Strings reasons;
  for (const auto& line : lines(result.output + result.errors)) {
    if (line.starts_with("E:") || contains(line, " : ")) reasons.emplace_back(trim(line));
    const Strings parts = words(line);
    if (parts.size() < 2) continue;
    const std::string name = present.key(parts[1]);
    if (parts[0] == "Remv" || parts[0] == "Purg") add_once(effect.removed, name);
    if (parts[0] != "Inst") continue;
    const std::string version(before(after(line, "("), " "));
    const DpkgPackage* old = present.find(name);
    if (old == nullptr) add_once(effect.added, name);
    if (old != nullptr && old->version != version) effect.changed[name] = version;
  }
  if (!result.succeeded()) effect.error = reasons.empty() ? "apt-get failed" : join(reasons, "; ");
  return effect;
}

bool is_driver_package(const PlatformTable& platforms, const std::string& name) {
  return matches_any(platforms.driver_packages, before(name, ":"));
}

/// Refuses an effect that goes beyond the plan.
void check_apt_effect(const Job& job, const DpkgList& present, const AptEffect& effect) {
  const PlatformTable& platforms = job.knowledge.platforms;
  const Strings named = package_names(job.from(0));
  const auto refuse = [&](const char* verb, const Strings& names) {
    require(names.empty(),
            strf("apt would also {} {}, which the plan does not. Nothing was changed. If that is right, run it "
                 "yourself: sudo {}",
                 verb, join_and(present.plain(names)), join(job.change.command(), " ")));
  };
  const bool changes_driver =
      any_of(named, [&](const std::string& name) { return is_driver_package(platforms, name); });
  Strings removed = effect.removed;
  std::erase_if(removed, [&](const std::string& name) {
    return any_of(named, [&](const std::string& one) { return present.key(one) == name; }) ||
           (changes_driver && platforms.belongs_to_driver(name));
  });
  refuse("remove", removed);
  if (any_of(named, [&](const std::string& name) { return platforms.belongs_to_driver(name); })) return;
  Strings driver;
  for (const auto& entry : effect.changed) {
    if (is_driver_package(platforms, entry.first)) driver.push_back(entry.first);
  }
  refuse("replace the driver's", driver);
}

/// Ubuntu turns the package of a retired branch into a pointer to a later one, which may have dropped this GPU.
void refuse_other_branch(const Strings& named, const Strings& added) {
  const auto branch_of = [](const std::string& name) {
    return name.starts_with("nvidia-driver-") ? leading_number(after(name, "nvidia-driver-")) : std::nullopt;
  };
  const auto* wanted = first_where(named, branch_of);
  const auto* other = first_where(added, [&](const std::string& name) {
    return wanted != nullptr && branch_of(name) && branch_of(name) != branch_of(*wanted);
  });
  if (other != nullptr)
    throw Error(
        strf("on this system {} only leads to {}, which is not the branch that the plan chose. Nothing was changed. If "
             "that suits your GPU, run: gpuready setup driver=={}",
             *wanted, before(*other, ":"), branch_of(*other).value_or(0)));
}

AptEffect download_with_apt(const Job& job, const DpkgList& present) {
  const auto checked = [&] {
    AptEffect effect = simulate_apt(present, "install", job.from(0));
    if (effect.error.empty()) check_apt_effect(job, present, effect);
    if (effect.error.empty()) refuse_other_branch(package_names(job.from(0)), effect.added);
    return effect;
  };
  Strings download = apt_get("install", job.from(0));
  download.emplace_back("--download-only");
  AptEffect effect = checked();
  if (effect.error.empty() && try_package_tool(download).succeeded()) return effect;
  // The lists may be missing, or so old that their files are gone.
  apt_refresh();
  effect = checked();
  require(effect.error.empty(), "apt cannot install this, and no package was changed: " + effect.error);
  require(try_package_tool(download).succeeded(), "apt cannot download everything, and no package was changed");
  return effect;
}

std::string kept_deb(const Ledger& ledger, std::size_t index, const std::string& name) {
  return join_path(kept_packages(ledger, index), replace_all(name, ":", "_") + ".deb");
}

/// Keeps a .deb of each package that is about to go or change, and then records the whole effect.
void record_apt_effect(const Job& job, const DpkgList& present, const AptEffect& effect) {
  auto replaced = effect.changed;
  for (const auto& name : effect.removed) replaced.emplace(name, "-");
  std::erase_if(replaced, [&](const auto& entry) { return present.find(entry.first) == nullptr; });
  Ledger::Record record{"apt"};
  append(record, effect.added);
  Strings automatic = replaced.empty() ? Strings() : lines(tool_output(without_sources({"apt-mark", "showauto"})));
  for (auto& name : automatic) name = present.key(name);
  const std::size_t index = job.ledger.records().size();
  try {
    for (const auto& [name, version] : replaced) {
      const DpkgPackage& old = *present.find(name);
      repack(old, kept_deb(job.ledger, index, name));
      record.push_back(strf("{} {} {} {} {}", name, old.version, version, has(automatic, name) ? "auto" : "manual",
                            old.configured ? "configured" : "unfinished"));
    }
  } catch (const Error&) {
    disk::remove_tree(kept_packages(job.ledger, index));
    throw;
  }
  if (record.size() > 1) job.ledger.record(record);
}

/// What undo has to do about one record, given what is installed now.
struct AptReversal {
  Strings to_remove;
  /// Each package as it was.
  std::map<std::string, DpkgPackage> to_restore;
  Strings automatic;
  /// Something was removed outright, and not only upgraded.
  bool was_removed = false;
  Strings left;
};

/// An old record's "libc6" meant libc6:i386 wherever that is installed beside the native one, which is not the
/// driver's.
Strings added_packages(const PlatformTable& platforms, const DpkgList& present, const std::string& entry) {
  Strings names;
  for (const auto& [name, package] : present.all()) {
    if (name == entry || before(name, ":") == entry) names.push_back(name);
  }
  if (names.size() > 1 && !platforms.belongs_to_driver(entry)) std::erase(names, present.key(entry));
  return names;
}

AptReversal plan_apt_reversal(const PlatformTable& platforms, const DpkgList& present, const Ledger::Record& record) {
  const std::string kernel(trim(FileSystem().read_text("/proc/sys/kernel/osrelease").value_or("")));
  AptReversal reversal;
  for (const auto& entry : Strings(record.begin() + 1, record.end())) {
    const Strings parts = words(entry);
    if (parts.size() == 1) {
      const bool running = matches_any(
          {"linux-image-*" + kernel, "linux-modules-" + kernel, "linux-modules-extra-" + kernel}, before(entry, ":"));
      if (running) add_once(reversal.left, strf("kernel {} stays, since it is running", kernel));
      if (!running) append(reversal.to_remove, added_packages(platforms, present, entry));
      continue;
    }
    const DpkgPackage old{parts.at(0), parts.at(1), parts.at(4) == "configured"};
    const std::string& name = old.exact_name;
    const DpkgPackage* now = present.find(name);
    const std::string version = now == nullptr ? "-" : now->version;
    const bool untouched = now != nullptr && version == old.version && now->configured == old.configured;
    // The driver's parts have to match each other, so one that was upgraded again still goes back.
    const bool follows = now != nullptr && (!now->configured || (parts[2] != "-" && platforms.belongs_to_driver(name)));
    if (version == parts[2] || (follows && !untouched)) {
      reversal.to_restore[name] = old;
      reversal.was_removed = reversal.was_removed || now == nullptr;
    } else if (version != old.version) {
      reversal.left.push_back(strf("{} stays as it is, since it has been changed since", before(name, ":")));
      continue;
    }
    if (parts[3] == "auto") reversal.automatic.push_back(name);
  }
  return reversal;
}

Strings reversal_arguments(const Ledger& ledger, const AptReversal& reversal) {
  Strings arguments = without_sources({"--no-install-recommends"});
  if (!reversal.to_restore.empty()) append(arguments, {"--allow-downgrades", "--reinstall"});
  for (const auto& entry : reversal.to_restore) {
    arguments.push_back(kept_deb(ledger, ledger.records().size() - 1, entry.first));
    require(FileSystem().is_file(arguments.back()),
            strf("{} cannot be put back: its copy {} is gone", entry.first, arguments.back()));
  }
  for (const auto& name : reversal.to_remove) arguments.push_back(name + "-");
  return arguments;
}

struct AptObstacle {
  /// Empty if there is none.
  std::string reason;
  /// Packages that came later need what would go. Otherwise apt itself refuses, as for a held package.
  bool later_packages = false;
};

/// Returns why apt cannot do just this. Parts of the driver that came later go with it.
AptObstacle obstacle_to(const PlatformTable& platforms, const DpkgList& present, const AptReversal& reversal,
                        const Strings& arguments) {
  const AptEffect effect = simulate_apt(present, "install", arguments);
  if (!effect.error.empty()) return {effect.error};
  const bool of_driver =
      any_of(reversal.to_remove, [&](const std::string& name) { return is_driver_package(platforms, name); });
  Strings others = effect.removed;
  std::erase_if(others, [&](const std::string& name) {
    return has(reversal.to_remove, name) || (of_driver && platforms.belongs_to_driver(name));
  });
  return {others.empty() ? "" : "apt would also remove " + join_and(present.plain(others)), true};
}

void carry_out_reversal(const AptReversal& reversal, const Strings& arguments) {
  // A package that was already half configured fails again, so the result decides and not the status.
  static_cast<void>(try_package_tool(apt_get("install", arguments)));
  const DpkgList now;
  for (const auto& [name, old] : reversal.to_restore) {
    const DpkgPackage* package = now.find(name);
    require(package != nullptr && package->version == old.version && (package->configured || !old.configured),
            strf("{} {} could not be put back; apt's own words are above", name, old.version));
  }
  for (const auto& name : reversal.to_remove)
    require(now.find(name) == nullptr, name + " could not be removed; apt's own words are above");
  // Configuration files stay, with the user's edits, but for those that would go on steering apt.
  for (const auto& name : now.plain(reversal.to_remove)) {
    if (matches_any({"cuda-keyring", "nvidia-driver-pinning*"}, name)) run_package_tool({"dpkg", "--purge", name});
  }
}

}  // namespace

void apt_refresh() {
  wait_for_other_apt();
  // One vendor's broken source fails the whole command, though the other lists have come. The next install is the
  // check.
  static_cast<void>(try_package_tool(apt_get("update", {})));
}

void apt_download(const Job& job) {
  wait_for_other_apt();
  download_with_apt(job, DpkgList());
}

void apt_install(const Job& job) {
  wait_for_other_apt();
  const DpkgList present;
  const AptEffect effect = download_with_apt(job, present);
  record_apt_effect(job, present, effect);
  Strings arguments = job.from(0);
  if (effect.removed.empty()) arguments.emplace_back("--no-remove");
  if (const ProcessResult result = try_package_tool(apt_get("install", arguments)); !result.succeeded()) {
    // Half of a new driver must not take the place of one that worked.
    const DpkgList after_it;
    const bool rolls_back = !effect.removed.empty() && any_of(effect.added, [&](const std::string& name) {
      return after_it.find(name) == nullptr || !after_it.find(name)->configured;
    });
    if (rolls_back) revert(job.ledger);
    throw Error(strf("apt-get ended with status {}; its own words are above{}", result.status,
                     rolls_back ? ". The packages that it had removed are back" : ""));
  }
  const DpkgList now;
  for (const auto& name : package_names(job.from(0)))
    require(now.find(name) != nullptr, strf("apt ended well, and {} is not installed", name));
}

void apt_purge(const Job& job) {
  wait_for_other_apt();
  const DpkgList present;
  Strings names = job.from(0);
  std::erase_if(names, [&](const std::string& name) { return present.find(name) == nullptr; });
  if (names.empty()) return;
  const AptEffect effect = simulate_apt(present, "purge", names);
  require(effect.error.empty(), "apt cannot remove these packages: " + effect.error);
  check_apt_effect(job, present, effect);
  require(effect.added.empty(),
          strf("apt would install {} in their place, since another package needs a driver. Nothing was changed",
               join_and(present.plain(effect.added))));
  record_apt_effect(job, present, effect);
  run_package_tool(apt_get("purge", names));
  const DpkgList now;
  for (const auto& name : names)
    require(now.find(name) == nullptr, strf("apt ended well, and {} is still installed", name));
}

/// Every repository's keyring has the same name and version, so an installed one is replaced.
void install_keyring(const Job& job) {
  const std::string deb = join_path(own_state(true), job[0]);
  wait_for_other_apt();
  const FileSystem files;
  const DpkgList present;
  const std::string name = present.key("cuda-keyring");
  const bool replaces = present.find(name) != nullptr;
  Strings new_files;
  for (const auto& line : lines(tool_output({"dpkg-deb", "--contents", deb}))) {
    const std::string path = strf("/{}", after(line, " ./"));
    if (!line.starts_with('-')) continue;
    if (!files.exists(path)) {
      new_files.push_back(path);
    } else if (!replaces && !files.exists(path + ".dpkg-bak")) {
      // The package adopts this file of the user's, and purging it would delete that. apt ignores the copy.
      job.ledger.record({"rename", path, path + ".dpkg-bak"});
      disk::copy_file(path, path + ".dpkg-bak");
    }
  }
  AptEffect effect;
  if (replaces) effect.changed[name] = trim(tool_output({"dpkg-deb", "--field", deb, "Version"}));
  if (!replaces) effect.added = {name};
  record_apt_effect(job, present, effect);
  run_package_tool({"dpkg", "--install", "--force-confold", deb});
  // The earlier keyring, put back, would leave this one's list in place.
  for (const auto& path : replaces ? new_files : Strings()) {
    if (const auto bytes = read_whole(path))
      job.ledger.attach(job.ledger.record({"whole", path, "made"}), "after", *bytes);
  }
  disk::remove(deb);
}

Strings revert_apt(const Ledger& ledger) {
  const Knowledge knowledge;
  finish_interrupted_dpkg();
  const DpkgList present;
  AptReversal reversal = plan_apt_reversal(knowledge.platforms, present, ledger.records().back());
  // If a later package needs an upgrade, the added packages may still be able to go.
  while (!reversal.to_remove.empty() || !reversal.to_restore.empty()) {
    const Strings arguments = reversal_arguments(ledger, reversal);
    const AptObstacle obstacle = obstacle_to(knowledge.platforms, present, reversal, arguments);
    if (obstacle.reason.empty()) {
      carry_out_reversal(reversal, arguments);
      break;
    }
    require(!reversal.was_removed && obstacle.later_packages,
            "the earlier packages cannot be put back: " + obstacle.reason);
    Strings names;
    for (const auto& entry : std::exchange(reversal.to_restore, {})) names.push_back(entry.first);
    if (names.empty()) names.swap(reversal.to_remove);
    reversal.left.push_back(
        strf("{} stay as they are, since packages that came later need them", join_and(present.plain(names))));
  }
  if (!reversal.automatic.empty()) {
    reversal.automatic.insert(reversal.automatic.begin(), {"apt-mark", "auto"});
    tool_output(without_sources(reversal.automatic));
  }
  return reversal.left;
}

}  // namespace gpuready
