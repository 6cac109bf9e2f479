// Packages in a conda environment, with conda, mamba or micromamba.
#include <set>

#include "apply/exchange.hpp"
#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {
namespace {

Strings conda_packages(const std::string& prefix) {
  return FileSystem().list(prefix + "/conda-meta", "*.json").value_or(Strings());
}

/// "cuda-nvcc" for cuda-nvcc-12.9.86-hcdd1206_6.json.
std::string conda_name(const std::string& record) { return record.substr(0, record.rfind('-', record.rfind('-') - 1)); }

/// The base environment also holds the package cache and the other environments.
Listing list_conda_environment(const std::string& prefix) {
  return list_environment(prefix, [](const std::string& name) { return name != "pkgs" && name != "envs"; });
}

Strings conda_command(const Job& job, const Strings& options) {
  Strings command = job.change.command();
  append(command, options);
  return command;
}

/// What has changed since the last record's clone was made.
Exchange conda_exchange(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  const std::string& prefix = ledger.records().back().at(1);
  Exchange exchange{.old_packages = parse_installed_packages(ledger.attached(index, "old-packages").value_or("")),
                    .new_packages = installed_packages(prefix)};
  exchange.compare(parse_listing(ledger.attached(index, "listing").value_or("")), list_conda_environment(prefix));
  return exchange;
}

/// After a kill, anything may have happened in the environment. Only the files of conda's packages count then, and
/// none if its history shows a later command.
Exchange interrupted_conda_exchange(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const std::string& prefix = record.at(1);
  const std::string clone = join_path(prefix, clone_directory);
  const std::string history = read_whole(prefix + "/conda-meta/history").value_or("");
  const std::size_t known =
      std::min<std::size_t>(FileSystem().status(clone + "/conda-meta/history").size, history.size());
  for (const auto& line : lines(history.substr(known))) {
    if (line.starts_with("# cmd:") && !contains(line, record.at(3)))
      throw Error(
          strf("conda was interrupted in {} and has been used there since, so its packages cannot be restored. "
               "conda list --revisions shows its history; gpuready undo --clean {} keeps them as they are",
               prefix, leading_number(record.at(2)).value_or(0)));
  }
  Exchange exchange = conda_exchange(ledger);
  const auto owned = [](const InstalledPackages& packages, const std::string& root) {
    std::set<std::string> names{"conda-meta/history"};
    for (const auto& package : packages) {
      // conda writes its own records last, so a Python package's may be all there is.
      const auto installer = FileSystem().read_text(join_path(root, parent_path(package.record) + "/INSTALLER"));
      if (package.manager != InstalledPackage::Manager::conda && trim(installer.value_or("")) != "conda") continue;
      for (auto& name : package.files(root)) names.insert(std::move(name));
      for (const auto& name :
           package.record.ends_with("/RECORD") ? disk::walk(join_path(root, parent_path(package.record))) : Strings())
        names.insert(join_path(parent_path(package.record), name));
    }
    return names;
  };
  std::erase_if(exchange.old_files, [old = owned(exchange.old_packages, clone)](const auto& entry) {
    return !entry.second.empty() && !old.contains(entry.first);
  });
  // conda renames a file to NAME.c~ before it deletes it.
  std::erase_if(exchange.new_files, [&, made = owned(exchange.new_packages, prefix)](const auto& entry) {
    return !entry.second.empty() && !made.contains(entry.first) && !exchange.old_files.contains(entry.first) &&
           !entry.first.ends_with(".c~");
  });
  std::erase_if(exchange.new_packages, [&](const InstalledPackage& package) {
    return !has(exchange.old_packages, package) && !exchange.new_files.contains(package.record);
  });
  ledger.attach(ledger.records().size() - 1, "interrupted", "");
  return exchange;
}

/// Keeps the files that conda has removed or replaced, which only the clone still has, and removes the clone.
void keep_from_clone(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  if (ledger.attached(index, "kept")) return;
  const std::string clone = join_path(ledger.records().back().at(1), clone_directory);
  Exchange{.old_files = parse_listing(ledger.attached(index, "old-files").value_or(""))}.keep_old_files(ledger, clone);
  disk::remove_tree(clone);
  ledger.attach(index, "kept", "");
}

}  // namespace

void fetch_with_conda(const Job& job) { run_tool(conda_command(job, {"--yes", "--download-only"})); }

void install_with_conda(const Job& job) {
  const std::string prefix = FileSystem().real_path(job.path(1)).value_or(job.path(1));
  const Listing listing = list_conda_environment(prefix);
  job.ledger.record({"scratch", join_path(prefix, clone_directory)});
  clone_environment(prefix, listing);
  const std::size_t index = job.ledger.records().size();
  job.ledger.attach(index, "listing", format_listing(listing));
  job.ledger.attach(index, "old-packages", format_packages(installed_packages(prefix)));
  job.ledger.record(exchange_record(job.ledger, "conda-files", prefix, {join(job.from(2), " ")}));
  const ProcessResult result = try_tool(conda_command(job, {"--yes"}));
  conda_exchange(job.ledger).attach(job.ledger, index);
  keep_from_clone(job.ledger);
  require(result.succeeded(), strf("conda ended with status {}; its own words are above", result.status));
  const Strings present = conda_packages(prefix);
  for (const auto& spec : job.from(2)) {
    const std::string name = spec.substr(0, spec.find_first_of("=<>"));
    if (!spec.starts_with('-') &&
        !any_of(present, [&](const std::string& record) { return conda_name(record) == name; }))
      throw Error(strf("conda ended well, and {} is not installed", name));
  }
}

Strings revert_conda_files(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  if (FileSystem().is_directory(ledger.records().back().at(1))) {
    if (!ledger.attached(index, "new-packages")) interrupted_conda_exchange(ledger).attach(ledger, index);
    keep_from_clone(ledger);
  }
  Strings left = revert_exchange(ledger);
  if (ledger.attached(index, "interrupted"))
    left.push_back(strf("conda was interrupted in {}; new files that no package lists may remain there",
                        ledger.records().back().at(1)));
  return left;
}

// These records name the packages before and after, and keep no files.
Strings revert_conda(const Ledger& ledger) {
  const std::size_t index = ledger.records().size() - 1;
  const Ledger::Record& record = ledger.records().back();
  const std::string& prefix = record.at(2);
  const Strings old = lines(ledger.attached(index, "before").value_or(""));
  const Strings made = lines(ledger.attached(index, "after").value_or(""));
  const Strings now = conda_packages(prefix);
  if (now.empty()) return {};
  Strings lost;
  for (const auto& package : old) {
    if (has(made, package) || has(now, package)) continue;
    const std::string name = conda_name(package);
    const std::string rest = package.substr(name.size() + 1, package.rfind('.') - name.size() - 1);
    lost.push_back(name + "=" + replace_all(rest, "-", "="));
  }
  if (!all_of(now, [&](const std::string& package) { return has(old, package) || has(made, package); })) {
    const std::string reason = "since the environment has changed since; conda list --revisions shows its history";
    require(lost.empty(), strf("{} cannot be restored in {}, {}", join_and(lost), prefix, reason));
    return {strf("the conda packages in {} stay, {}", prefix, reason)};
  }
  const auto restore = [&](Strings command) {
    append(command, {"--yes", "--no-deps", "--override-channels", "-c", "conda-forge"});
    append(command, lost);
    require(lost.empty() || try_tool(command).succeeded(),
            strf("conda cannot restore {}; its own words are above", join_and(lost)));
  };
  const ScratchDirectory scratch;
  restore({record.at(1), "create", "--download-only", "-p", join_path(scratch.path(), "unused")});
  Strings command{record.at(1), "remove", "--yes", "--force", "-p", prefix};
  // conda checks its channels' terms of service even for a removal. mamba's remove has no such options.
  if (!contains(file_name(native::portable_path(record.at(1))), "mamba"))
    append(command, {"--override-channels", "-c", "conda-forge"});
  const std::size_t without_names = command.size();
  for (const auto& package : now) {
    if (!any_of(old, [&](const std::string& other) { return conda_name(other) == conda_name(package); }))
      command.push_back(conda_name(package));
  }
  if (command.size() > without_names) run_tool(command);
  restore({record.at(1), "install", "-p", prefix});
  return {};
}

}  // namespace gpuready
