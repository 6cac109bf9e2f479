#include "apply/exchange.hpp"

#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/attached.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

bool keeps_files(const Ledger::Record& record) { return record.at(0) == "pip-files" || record.at(0) == "conda-files"; }

std::string kept_in(const Ledger::Record& record) {
  return join_path(join_path(record.at(1), kept_directory), record.at(2));
}

/// Kept files are numbered, so that no tool takes them for installed ones and no path grows too long.
std::string kept_file(const Ledger::Record& record, std::size_t number) {
  return strf("{}/{}", kept_in(record), number);
}

void remove_kept(const Ledger::Record& record) {
  disk::remove_tree(kept_in(record));
  disk::remove(parent_path(kept_in(record)));
}

bool is_present(const std::string& path) { return native::status(path, false).kind != native::Kind::missing; }

/// Undoes one exchange. Packages that came later stay, with the new packages that they need.
std::string way_out(const Ledger::Record& record) {
  return strf("Put it back, or give those packages up with gpuready undo --clean {}",
              leading_number(record.at(2)).value_or(0));
}

class Restorer {
 public:
  explicit Restorer(const Ledger& ledger) : record_(ledger.records().back()), root_(record_.at(1)) {
    const auto attached = [&](const char* name) {
      const auto text = ledger.attached(ledger.records().size() - 1, name);
      if (!text) throw Error(strf("the record of what was changed in {} is incomplete", root_));
      return *text;
    };
    exchange_ = {parse_listing(attached("old-files")), parse_listing(attached("new-files")),
                 parse_installed_packages(attached("old-packages")),
                 parse_installed_packages(attached("new-packages"))};
  }

  Strings run() && {
    const InstalledPackages present = installed_packages(root_);
    sort_packages(present);
    keep_needed_packages();
    find_owners(present);
    check_packages();
    check_files();
    const Uninterrupted whole;
    remove_new_files();
    restore_old_files();
    remove_kept(record_);
    return std::move(left_);
  }

 private:
  void sort_packages(const InstalledPackages& present) {
    for (const auto& package : present) {
      if (!has(exchange_.old_packages, package))
        (has(exchange_.new_packages, package) ? going_ : staying_).push_back(package);
    }
    for (const auto& package : exchange_.old_packages) {
      if (!has(exchange_.new_packages, package) && !has(present, package)) returning_.push_back(package);
    }
  }

  void keep_needed_packages() {
    Strings needed;
    for (std::size_t next = 0; next < staying_.size(); ++next) {
      for (const auto& requirement : staying_[next].requirements(root_)) {
        const auto is_it = [&](const InstalledPackage& package) { return package.name == requirement.name; };
        if (any_of(returning_, is_it) || !any_of(going_, is_it)) continue;
        for (const auto& package : going_) {
          if (is_it(package)) staying_.push_back(package);
        }
        std::erase_if(going_, is_it);
        needed.push_back(requirement.name);
      }
    }
    if (!needed.empty())
      left_.push_back(
          strf("{} stay in {}, for the packages that you installed or changed later", join_and(needed), root_));
  }

  void find_owners(const InstalledPackages& present) {
    for (const auto& package : present) {
      // An old package may be back already, and one that was installed again is both old and new.
      const bool stays = has(staying_, package) || !has(exchange_.new_packages, package);
      if (!stays && !exchange_.new_files.contains(package.record)) continue;
      for (auto& name : package.files(root_)) {
        if (stays) owners_[name] = package.title();
        if (!stays) going_files_.insert(std::move(name));
      }
    }
  }

  [[noreturn]] void refuse(const std::string& what, const std::string& reason) const {
    throw Error(
        strf("{} cannot be restored in {}, since {}. Undo the later run or uninstall that package first. To keep the "
             "packages as they are instead, run gpuready undo --clean {}",
             what, root_, reason, leading_number(record_.at(2)).value_or(0)));
  }

  void check_packages() const {
    for (const auto& other : staying_) {
      const auto requirements = other.requirements(root_);
      for (const auto& old : returning_) {
        if (other.name == old.name) refuse(old.title(), other.title() + " was installed there later");
        const auto version = Version::parse_prefix(old.version);
        for (const auto& one : requirements) {
          if (one.name == old.name && one.marker.empty() && version && !satisfies(*version, one.specifiers))
            refuse(old.title(), strf("{} needs {} {}", other.title(), one.name, one.specifiers));
        }
      }
    }
  }

  /// An old file that is not kept has not been moved yet, or is back already, or is lost.
  void check_files() {
    std::size_t number = 0;
    for (const auto& [name, stamp] : exchange_.old_files) {
      const std::string kept = kept_file(record_, number++);
      const std::string path = join_path(root_, name);
      if (stamp.empty() || name.ends_with(".pyc")) continue;
      if (is_present(kept)) {
        // Wheels share a few files, such as an empty __init__.py.
        if (owners_.contains(name) && is_present(path) &&
            native::status(path, false).size != native::status(kept, false).size)
          refuse(name, owners_.at(name) + " has a file of that name");
      } else if (disk::stamp(path) == stamp || owners_.contains(name)) {
        in_place_.insert(name);
      } else if (!returning_.empty()) {
        throw Error(strf("the copy of {} that was kept for undo is missing from {}. {}", name, kept_in(record_),
                         way_out(record_)));
      }
    }
  }

  void remove_new_files() const {
    const FileSystem files;
    for (const auto& [name, stamp] : innermost_first(exchange_.new_files)) {
      const std::string path = join_path(root_, name);
      if (owners_.contains(name) || in_place_.contains(name)) continue;
      if (disk::stamp(path) != stamp && !going_files_.contains(name) && !name.ends_with(".pyc")) continue;
      if (name.ends_with(".py")) {
        const std::string cache = parent_path(path) + "/__pycache__";
        for (const auto& compiled : files.glob(cache, file_name(path.substr(0, path.size() - 2)) + "*.pyc"))
          disk::remove(compiled);
        if (files.is_directory(cache)) disk::remove(cache);
      }
      if (is_present(path)) disk::remove(path);
    }
  }

  void restore_old_files() {
    std::size_t number = 0;
    for (const auto& [name, stamp] : exchange_.old_files) {
      const std::string kept = kept_file(record_, number++);
      const std::string path = join_path(root_, name);
      if (stamp.empty()) disk::make_directories(path);
      if (!is_present(kept)) continue;
      if (!is_present(path)) {
        disk::make_directories(parent_path(path));
        disk::move(kept, path);
      } else if (name.ends_with("easy-install.pth")) {
        // Every editable install of the old kind has a line in this one file.
        Strings directories = lines(*read_whole(path));
        for (const auto& directory : lines(*read_whole(kept))) add_once(directories, directory);
        write_file(path, join(directories, "\n") + "\n");
      } else if (!owners_.contains(name) && !name.ends_with(".pyc") && name != "conda-meta/history" &&
                 disk::stamp(path) != stamp) {
        disk::move(kept, path + ".gpuready-old");
        left_.push_back(strf("{0} has been edited since and stays; the earlier one is {0}.gpuready-old", path));
      }
    }
  }

  const Ledger::Record& record_;
  std::string root_;
  Exchange exchange_;
  InstalledPackages going_;
  InstalledPackages staying_;
  InstalledPackages returning_;
  /// The title of the staying package that has each file.
  std::map<std::string, std::string> owners_;
  std::set<std::string> going_files_;
  std::set<std::string> in_place_;
  Strings left_;
};

}  // namespace

void Exchange::compare(const Listing& before, const Listing& after) {
  const auto only_in = [](Listing one, const Listing& other) {
    std::erase_if(one, [&](const auto& entry) {
      const auto found = other.find(entry.first);
      return found != other.end() && found->second == entry.second;
    });
    return one;
  };
  old_files = only_in(before, after);
  new_files = only_in(after, before);
}

void Exchange::attach(const Ledger& ledger, std::size_t index) const {
  ledger.attach(index, "old-files", format_listing(old_files));
  ledger.attach(index, "new-files", format_listing(new_files));
  ledger.attach(index, "old-packages", format_packages(old_packages));
  ledger.attach(index, "new-packages", format_packages(new_packages));
}

void Exchange::keep_old_files(const Ledger& ledger, const std::string& from) const {
  const Ledger::Record& record = ledger.records().back();
  std::size_t number = 0;
  for (const auto& [name, stamp] : old_files) {
    const std::string kept = kept_file(record, number++);
    if (stamp.empty() || !is_present(join_path(from, name))) continue;
    disk::make_directories(kept_in(record));
    disk::move(join_path(from, name), kept);
  }
}

Ledger::Record exchange_record(const Ledger& ledger, const std::string& kind, const std::string& root,
                               const Strings& details) {
  Ledger::Record record{kind, root, strf("{}-{}", ledger.name(), ledger.records().size())};
  append(record, details);
  return record;
}

Strings revert_exchange(const Ledger& ledger) {
  const std::string& root = ledger.records().back().at(1);
  if (FileSystem().is_directory(root)) return Restorer(ledger).run();
  const Listing old_files = parse_listing(ledger.attached(ledger.records().size() - 1, "old-files").value_or(""));
  if (any_of(old_files, [](const auto& entry) { return !entry.second.empty(); }))
    throw Error(
        strf("{} is not there, so its packages cannot be restored. {}", root, way_out(ledger.records().back())));
  return {strf("{} is gone, so no package is removed there", root)};
}

std::uint64_t kept_size(const Ledger& ledger) {
  std::uint64_t size = 0;
  for (const auto& record : ledger.records()) {
    for (const auto& name : keeps_files(record) ? disk::walk(kept_in(record)) : Strings())
      size += native::status(join_path(kept_in(record), name), false).size;
  }
  return size;
}

void delete_kept_files(Ledger& ledger) {
  for (std::size_t index = 0; index < ledger.records().size(); ++index) {
    const Ledger::Record record = ledger.records()[index];
    if (record.at(0) == "scratch") disk::remove_tree(record.at(1));
    if (!keeps_files(record)) continue;
    remove_kept(record);
    ledger.replace(index, {"lasting", strf("the packages in {} stay, since undo --clean has deleted the earlier ones",
                                           record.at(1))});
  }
}

}  // namespace gpuready
