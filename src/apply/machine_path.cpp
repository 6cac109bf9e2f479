#include "apply/machine_path.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/windows/protection.hpp"
#include "host/windows/registry.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {
namespace {

/// Returns how many entries it took out.
std::size_t erase_path_entry(Strings& entries, const std::string& directory) {
  return std::erase_if(entries, [&](const std::string& entry) { return lower(trim(entry, "\\")) == lower(directory); });
}

void write_machine_path(const std::string& value) {
  machine_variables().write("Path", value, machine_variables().expands("Path").value_or(true));
  require(machine_variables().text("Path") == value, "the machine's PATH does not hold what was written to it");
}

}  // namespace

void put_first_on_machine_path(const Job& job) {
  const std::string old = machine_variables().text("Path");
  require(!old.empty(), "the machine's PATH cannot be read");
  Strings entries = split(old, ";");
  for (const auto& directory : reversed(job.from(0))) {
    require(FileSystem().is_directory(from_windows_path(directory)), directory + " is not there");
    // Services and administrators run what they find there.
    const std::string reason = why_unprotected(directory);
    require(reason.empty(), strf("{}, so it must not be on the machine's PATH", reason));
    erase_path_entry(entries, directory);
    entries.insert(entries.begin(), directory);
  }
  const std::string made = join(entries, ";");
  if (made == old) return;
  Ledger::Record record{"machine-path", old, made};
  append(record, job.from(0));
  job.ledger.record(record);
  write_machine_path(made);
}

Strings revert_machine_path(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const std::string& old = record.at(1);
  const std::string now = machine_variables().text("Path");
  if (now == record.at(2)) write_machine_path(old);
  if (now == record.at(2) || now == old) return {};
  Strings entries = split(now, ";");
  Strings earlier = split(old, ";");
  Strings left;
  for (const auto& directory : Strings(record.begin() + 3, record.end())) {
    if (erase_path_entry(earlier, directory) == 0) {
      erase_path_entry(entries, directory);
    } else {
      left.push_back(directory + " keeps its place on the machine's PATH, which was changed since");
    }
  }
  write_machine_path(join(entries, ";"));
  return left;
}

VariableChanges machine_path_overrides(const VariableChanges& stored) {
  VariableChanges overrides;
  if (!on_windows || stored.empty()) return overrides;
  const FileSystem files;
  for (const auto& file : cuda_on_machine_path(live_context())) {
    const auto is_hidden = [&](const VariableChange& change) {
      return change.how == "prepend" && change.name == "PATH" &&
             files.is_file(join_path(from_windows_path(change.value), file_name(file)));
    };
    if (any_of(stored, is_hidden)) overrides.push_back({"prepend", "PATH", to_windows_path(parent_path(file))});
  }
  return overrides;
}

}  // namespace gpuready
