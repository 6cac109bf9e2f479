#include <algorithm>
#include <map>

#include "apply/exchange.hpp"
#include "apply/machine_path.hpp"
#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "config/merge.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

Strings revert_file(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  const Ledger::Record& record = ledger.records().back();
  const std::string& path = record.at(1);
  remove_drafts(path);
  const std::string before_it = ledger.attached(index, "before").value_or("");
  const auto after_it = ledger.attached(index, "after");
  const auto now = read_whole(path);
  if (!now || (now == before_it && record.at(2) != "made")) return {};

  if (now == after_it && record.at(2) == "made") {
    disk::remove(FileSystem().real_path(path).value_or(path));
    return {};
  }
  // A file that was written whole, such as a Dockerfile, and then edited, is the user's now.
  const bool adopted = record[0] == "whole" && now != after_it;
  const auto restored = !after_it || adopted
                            ? std::nullopt
                            : (record[0] == "json" ? json_without_change : without_change)(before_it, *after_it, *now);
  if (!restored) {
    const std::string note = path + " stays as it is, since it has been edited since";
    return {record[2] == "made" ? note
                                : strf("{}; the original is saved as {}", note, ledger.save_copy(path, before_it))};
  }
  write_file(path, *restored);
  return {};
}

/// What using an environment leaves in it, and what pip may have exchanged.
bool is_litter(const std::string& name) {
  static const Pattern litter(
      R"((^|/)__pycache__(/|$)|\.pyc$|^gpuready-(installing|unfinished)(\.\d+\.part)?$|site-packages/)"
      R"(((pip|setuptools)(-\d[^/]*\.dist-info)?|pkg_resources|_distutils_hack|distutils-precedence\.pth)(/|$))");
  return litter.in(name);
}

Strings revert_half_made(const std::string& directory) {
  const Strings names = disk::walk(directory);
  const std::string mark = unfinished_mark(directory);
  if (!names.empty() && !FileSystem().exists(mark)) return {};
  if (is_within(mark, directory) && !all_of(names, is_part_of_bare_environment))
    return {directory + " was left half made, and stays, since it holds things that came later"};
  disk::remove_tree(directory);
  disk::remove(mark);
  return {};
}

Strings revert_tree(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const std::string& directory = record.at(1);
  const FileSystem files;
  const auto listing = ledger.attached(ledger.records().size() - 1, "list");
  if (!files.exists(directory)) disk::remove(unfinished_mark(directory));
  if (!files.exists(directory)) return {};
  if (files.link_target(directory)) return {directory + " stays, since it is a link to another place now"};
  if (!listing) return revert_half_made(directory);
  std::map<std::string, std::string> made;
  for (const auto& line : lines(*listing)) made.emplace(before(line, "\t"), after(line, "\t"));
  Strings names = disk::walk(directory);
  Strings foreign;
  for (const auto& name : names) {
    const std::string stamp = disk::stamp(join_path(directory, name));
    if (!stamp.empty() && !is_litter(name) && (!made.contains(name) || made[name] != stamp)) foreign.push_back(name);
  }
  // Half an environment is of no use to the packages that are left in it.
  if (!foreign.empty() && record[0] == "environment")
    return {strf("{} stays, since it holds things that came later, such as {}", directory, foreign.front())};
  std::reverse(names.begin(), names.end());
  for (const auto& name : names) {
    if (!has(foreign, name)) disk::remove(join_path(directory, name));
  }
  return disk::remove(directory)
             ? Strings()
             : Strings{strf("{} keeps the files that you added or changed, such as {}", directory, foreign.front())};
}

Strings revert_rename(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const FileSystem files;
  if (!files.exists(record.at(2))) return {};
  if (files.exists(record[1])) return {strf("{} stays where it is, since there is a new {}", record[2], record[1])};
  disk::rename(record[2], record[1]);
  return {};
}

Strings revert_simple(const Ledger::Record& record) {
  const std::string& kind = record.front();
  if (kind == "lasting") return {record.at(1)};
  if (kind == "folder") {
    disk::remove(record.at(1));
  } else if (kind == "scratch") {
    disk::remove_tree(record.at(1));
  } else if (kind == "ldconfig") {
    run_tool({"ldconfig"});
  } else if (kind == "initramfs") {
    run_tool(find_tool("update-initramfs") ? Strings{"update-initramfs", "-u"} : Strings{"dracut", "--force"},
             {.outlives = true});
  } else if (kind == "group") {
    if (has(words(ask_tool({"id", "-nG", record.at(2)}).output), record[1]))
      run_tool({"gpasswd", "--delete", record[2], record[1]});
  } else if (kind == "service") {
    static_cast<void>(try_tool({"systemctl", "disable", record.at(1)}));  // it may be gone
  } else {
    throw Error(strf("a change of the kind \"{}\" is not known to this gpuready: update it", kind));
  }
  return {};
}

}  // namespace

bool is_part_of_bare_environment(const std::string& name) {
  static const Pattern skeleton(
      R"((?i)^(pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG|lib64|include(/python[^/]*)?|lib(/python[^/]*)?(/site-packages(/_virtualenv\.\w+)?)?|)"
      R"((bin|Scripts)(/((de)?activate[^/]*|pip[\d.]*(\.exe)?|python[\d.w]*(\.exe)?|pydoc\.bat|[^/]*thon))?)$)");
  return is_litter(name) || skeleton.in(name);
}

Strings revert(Ledger& ledger) {
  static const std::map<std::string, Strings (*)(const Ledger&)> reverters{{"file", revert_file},
                                                                           {"whole", revert_file},
                                                                           {"json", revert_file},
                                                                           {"hook", revert_hook},
                                                                           {"tree", revert_tree},
                                                                           {"environment", revert_tree},
                                                                           {"rename", revert_rename},
                                                                           {"apt", revert_packages},
                                                                           {"rpm", revert_packages},
                                                                           {"runfile", revert_packages},
                                                                           {"pip", revert_pip},
                                                                           {"conda", revert_conda},
                                                                           {"registry", revert_registry},
                                                                           {"pip-files", revert_exchange},
                                                                           {"conda-files", revert_conda_files},
                                                                           {"machine-path", revert_machine_path}};
  Strings left;
  for (; !ledger.records().empty(); ledger.pop()) {
    const auto known = reverters.find(ledger.records().back().at(0));
    append(left, known == reverters.end() ? revert_simple(ledger.records().back()) : known->second(ledger));
  }
  return left;
}

}  // namespace gpuready
