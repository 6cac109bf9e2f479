// Variables that last: in a store of their own, and from there in the shell's profile or in the registry.
#include <algorithm>

#include "apply/activation.hpp"
#include "apply/perform.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/registry.hpp"

namespace gpuready {
namespace {

constexpr std::string_view heading = "# gpuready variables, version ";
constexpr int variables_version = 1;

const RegistryKey& user_variables() {
  static const RegistryKey key("HKCU/Environment");
  return key;
}

std::string store_of(const std::string& scope) {
  // Never in the environment itself, which may have come with someone else's project.
  const std::string real = scope.empty() ? "" : FileSystem().real_path(scope).value_or(scope);
  return join_path(state_directory(), scope.empty() ? "variables"
                                                    : strf("environments/{}-{}", file_name(real),
                                                           short_hash(on_windows ? lower(real) : real)));
}

void add_lines(Ledger& ledger, const std::string& path, const std::string& first, const std::string& more) {
  ledger.edit(path, [&](const std::string& bytes) {
    return (bytes.empty() ? first : bytes.ends_with('\n') ? bytes : bytes + "\n") + more;
  });
}

/// The files that this user's shell reads at its start. A login shell reads others than the rest do.
Strings profiles() {
  const FileSystem files;
  const Environment environment = Environment::current();
  const std::string home = home_directory();
  const std::string shell = file_name(environment.get("SHELL").value_or(""));
  if (shell == "fish") return {environment.filled("XDG_CONFIG_HOME").value_or(home + "/.config") + "/fish/config.fish"};
  if (shell == "zsh") return {environment.filled("ZDOTDIR").value_or(home) + "/.zshrc"};
  const Strings login{home + "/.bash_profile", home + "/.bash_login", home + "/.profile"};
  const auto* first = first_where(login, [&](const std::string& path) { return files.exists(path); });
  return {home + "/.bashrc", first == nullptr ? login.back() : *first};
}

std::string profile_notes() { return join_path(state_directory(), "profiles"); }

/// How it was before its line came. All runs share that line, and whichever is undone last takes it out.
void note_profile(const std::string& path, const char* how) {
  Strings notes = lines(read_whole(profile_notes()).value_or(""));
  std::erase_if(notes, [&](const std::string& note) { return after(note, "\t") == path; });
  notes.push_back(strf("{}\t{}", how, path));
  write_file(profile_notes(), join(notes, "\n") + "\n");
}

std::string hook_for(const std::string& profile) {
  const bool fish = profile.ends_with(".fish");
  return line_that_reads(fish ? Shell::fish : Shell::posix, store_of("") + (fish ? ".fish" : ".sh"));
}

/// Where `line` stands as a whole line. One that is commented out is the user's.
std::vector<std::size_t> places_of(const std::string& line, const std::string& bytes) {
  std::vector<std::size_t> places;
  for (std::size_t at = bytes.find(line); at != std::string::npos; at = bytes.find(line, at + 1)) {
    const std::string_view rest = std::string_view(bytes).substr(at + line.size());
    if ((at == 0 || bytes[at - 1] == '\n') && (rest.empty() || rest.starts_with('\n'))) places.push_back(at);
  }
  return places;
}

/// One line at its end, after whatever the user sets there.
void hook_into(Ledger& ledger, const std::string& path) {
  const std::string line = hook_for(path);
  remove_drafts(path);
  const auto present = read_whole(path);
  const std::string bytes = present.value_or("");
  const auto places = places_of(line, bytes);
  const bool last = !places.empty() && places.back() + line.size() + 1 == bytes.size();
  const bool unended = !bytes.empty() && !bytes.ends_with('\n');
  ledger.make_directories(parent_path(path));
  ledger.record({"hook", path, line, last || places.empty() ? "shared" : unended ? "again, unended" : "again"});
  if (last) return;
  if (places.empty()) note_profile(path, !present ? "made" : unended ? "unended" : "plain");
  write_file(path, bytes + (unended ? "\n" : "") + line + "\n");
}

/// A profile may be read-only, or a link into a store of dotfiles.
void hook_into_profiles(Ledger& ledger) {
  for (const auto& path : profiles()) {
    try {
      hook_into(ledger, path);
    } catch (const Error& error) {
      const std::string by_hand = strf("{}. For new shells to get the change, have that file end with the line: {}",
                                       error.what(), hook_for(path));
      if (!shell_reads_variables()) throw Error(by_hand);
      write_to(Stream::error, printable("gpuready: " + by_hand) + "\n");
    }
  }
  if (const std::string shell = Environment::current().get("SHELL").value_or(""); !shell.empty() && !shell_named(shell))
    write_to(
        Stream::error,
        printable(strf("gpuready: {} does not read these files. In it, start your work with: gpuready run -- COMMAND",
                       shell)) +
            "\n");
}

/// The store comes last: that it has a change shows that the scripts have it too.
void store(Ledger& ledger, const std::string& scope, const VariableChanges& changes) {
  VariableChanges stored = stored_variables(scope);
  std::erase_if(stored,
                [&](const VariableChange& one) { return !changes.empty() && one.name != changes.front().name; });
  if (stored.size() >= changes.size() && std::equal(changes.rbegin(), changes.rend(), stored.rbegin())) return;
  const auto written = [&](const auto& line_of) {
    std::string text;
    for (const auto& change : changes) text += line_of(change);
    return text;
  };
  if (scope.empty() && !on_windows) {
    const std::string first = "# Written by gpuready. gpuready undo takes its lines out again.\n";
    add_lines(ledger, store_of("") + ".sh", first,
              written([](const auto& change) { return line_for(Shell::posix, change); }));
    add_lines(ledger, store_of("") + ".fish", first,
              written([](const auto& change) { return line_for(Shell::fish, change); }));
  }
  add_lines(ledger, store_of(scope), strf("{}{}\n", heading, variables_version),
            written([](const auto& change) { return strf("{}\t{}\t{}\n", change.how, change.name, change.value); }));
}

/// Entry by entry and unexpanded, so that %NAMES% and the rest of a long PATH survive.
void change_in_registry(Ledger& ledger, const VariableChange& change) {
  const auto expands = user_variables().expands(change.name);
  const std::string old = user_variables().text(change.name);
  Strings entries = old.empty() ? Strings() : split(old, ";");
  std::erase_if(entries, [&](const std::string& entry) { return lower(entry) == lower(change.value); });
  if (change.how == "prepend") entries.insert(entries.begin(), change.value);
  const std::string made = change.how == "set"     ? change.value
                           : change.how != "unset" ? join(entries, ";")
                           : old == change.value   ? ""
                                                   : old;
  if (made == old) return;
  ledger.record({"registry", change.name,
                 !expands   ? "absent"
                 : *expands ? "expanding"
                            : "plain",
                 old, made, change.how == "prepend" ? change.value : ""});
  made.empty() ? user_variables().erase(change.name)
               : user_variables().write(change.name, made, expands.value_or(change.how == "prepend"));
  if (user_variables().text(change.name) != made) throw Error(change.name + " does not hold what was written to it");
}

}  // namespace

VariableChanges stored_variables(const std::string& scope) {
  VariableChanges changes;
  if (state_directory().empty()) return changes;
  const std::string path = store_of(scope);
  for (const auto& line : lines(FileSystem().read_text(path).value_or(""))) {
    if (line.starts_with(heading) && leading_number(after(line, heading)) > variables_version)
      throw Error(path + " is from a newer gpuready: update gpuready");
    if (line.starts_with('#')) continue;
    const Strings parts = split(line, "\t");
    if (parts.size() != 3 || !Change{Verb::change_variable, {parts[0], parts[1], "", parts[2]}}.fault().empty())
      throw Error(strf("{} has a line that is not a change of a variable: {}", path, line));
    changes.push_back({parts[0], parts[1], parts[2]});
  }
  return changes;
}

Strings account_library_directories() {
  Strings directories;
  for (const auto& change : stored_variables()) {
    if (change.name != "LD_LIBRARY_PATH") continue;
    std::erase(directories, change.value);
    if (change.how == "prepend") directories.push_back(change.value);
  }
  return directories;
}

void change_variable(const Job& job) {
  const FileSystem files;
  const std::string scope = job[2].empty() ? "" : job.path(2);
  VariableChanges changes;
  for (const auto& value : job.from(3))
    changes.insert(changes.begin(),
                   {job[0], job[1], job[0] == "prepend" && !on_windows ? normal_path(files.absolute(value)) : value});
  static_cast<void>(own_state(false));
  for (const auto& change : scope.empty() && on_windows ? changes : VariableChanges())
    change_in_registry(job.ledger, change);
  // The hooks are recorded first, so that undo comes to them once the store is as it was. `gpuready env` needs no hook.
  std::string failure;
  try {
    if (scope.empty() && !on_windows) hook_into_profiles(job.ledger);
  } catch (const Error& error) {
    failure = error.what();
  }
  if (!scope.empty()) add_to_activation(job.ledger, scope, changes);
  store(job.ledger, scope, changes);
  require(failure.empty(), failure);
}

bool shell_reads_variables() {
  if (on_windows) return true;
  const std::string profile = profiles().front();
  return !places_of(hook_for(profile), FileSystem().read_text(profile, ByteSource::largest_read).value_or("")).empty();
}

Strings revert_hook(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const std::string& path = record.at(1);
  const std::string& line = record.at(2);
  remove_drafts(path);
  const std::string now = FileSystem().is_file(path) ? read_whole(path).value_or("") : "";
  auto places = places_of(line, now);
  const bool needed = !stored_variables().empty();
  const std::string how = record.size() > 3 ? record[3] : "";
  if (places.empty() || (needed && (!how.starts_with("again") || places.size() == 1))) return {};
  if (needed) places.erase(places.begin(), places.end() - 1);
  const Strings notes = lines(read_whole(profile_notes()).value_or(""));
  std::string without = now;
  for (const auto at : reversed(places)) without.erase(at, line.size() + 1);
  const bool unended = needed ? how.ends_with("unended") : has(notes, "unended\t" + path);
  if (unended && now == without + line + "\n" && without.ends_with('\n')) without.pop_back();
  if (without.empty() && has(notes, "made\t" + path)) {
    disk::remove(FileSystem().real_path(path).value_or(path));
  } else {
    write_file(path, without);
  }
  return {};
}

Strings revert_registry(const Ledger& ledger) {
  const Ledger::Record& record = ledger.records().back();
  const std::string& name = record.at(1);
  const std::string& old = record.at(3);
  const std::string now = user_variables().text(name);
  if (now == old) return {};
  if (now == record.at(4)) {
    record[2] == "absent" ? user_variables().erase(name) : user_variables().write(name, old, record[2] == "expanding");
    return {};
  }
  if (record.at(5).empty()) return {name + " keeps the value that you gave it later"};
  Strings entries = split(now, ";");
  if (!has(split(old, ";"), record[5]) && std::erase(entries, record[5]) > 0)
    user_variables().write(name, join(entries, ";"), user_variables().expands(name).value_or(true));
  return {};
}

}  // namespace gpuready
