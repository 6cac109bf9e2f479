// The PATH of the whole machine.
#include "changes/job.hpp"
#include "changes/system/activation.hpp"
#include "host/protection.hpp"
#include "host/windows/registry.hpp"
#include "probe/windows/windows.hpp"

namespace gpuready {
namespace {

/// Returns how many entries it took out.
std::size_t erase_path_entry(Strings& entries, const std::string& directory) {
  return std::erase_if(entries, [&](const std::string& entry) { return lower(trim(entry, "\\")) == lower(directory); });
}

void write_machine_path(const std::string& value) {
  machine_variables().write("Path", value, machine_variables().expands("Path").value_or(true));
  require(machine_variables().text("Path") == value, msg::machine_path_not_written());
}

}  // namespace

void change::PutFirstOnMachinePath::make(const Job& job) const {
  const std::string old = machine_variables().text("Path");
  require(!old.empty(), msg::machine_path_unreadable());
  Strings entries = split(old, ";");
  for (const auto& directory : reversed(directories)) {
    require(FileSystem().is_directory(from_windows_path(directory)), msg::directory_missing(directory));
    // Services and administrators run what they find there.
    if (const auto reason = why_unprotected(directory)) throw Error(msg::not_for_machine_path(*reason));
    erase_path_entry(entries, directory);
    entries.insert(entries.begin(), directory);
  }
  const std::string made = join(entries, ";");
  if (made == old) return;
  job.ledger.record(MachinePathRecord{old, made, directories});
  write_machine_path(made);
}

Messages change::MachinePathRecord::revert(const Job& /*job*/) const {
  const std::string now = machine_variables().text("Path");
  if (now == new_value) write_machine_path(old_value);
  if (now == new_value || now == old_value) return {};
  Strings entries = split(now, ";");
  Strings earlier = split(old_value, ";");
  Messages left;
  for (const auto& directory : directories) {
    if (erase_path_entry(earlier, directory) == 0) {
      erase_path_entry(entries, directory);
    } else {
      left.push_back(msg::machine_path_place_stays(directory));
    }
  }
  write_machine_path(join(entries, ";"));
  return left;
}

VariableChanges machine_path_overrides(const Environment& environment, const VariableChanges& stored) {
  VariableChanges overrides;
  if (!on_windows || stored.empty()) return overrides;
  const Context context = live_context(environment);
  for (const auto& file : cuda_on_machine_path(context)) {
    const auto is_hidden = [&](const VariableChange& change) {
      return change.how == VariableChange::How::prepend && change.name == "PATH" &&
             context.files.is_file(join_path(from_windows_path(change.value), file_name(file)));
    };
    if (any_of(stored, is_hidden))
      overrides.push_back({VariableChange::How::prepend, "PATH", to_windows_path(parent_path(file))});
  }
  return overrides;
}

}  // namespace gpuready
