// Variables that last: in a file of their own, and from there in the shell's profile or in the registry.
#include "changes/job.hpp"
#include "changes/system/activation.hpp"
#include "changes/words.hpp"
#include "host/windows/registry.hpp"

namespace gpuready {
namespace {

constexpr std::string_view heading = "# gpuready variables, version ";
constexpr int variables_version = 1;

RegistryKey user_variables() { return RegistryKey("HKCU/Environment"); }

/// An environment's store is never in the environment itself, which may have come with someone else's project.
std::string store_of(const Environment& environment, const std::string& scope = "") {
  if (scope.empty()) return join_path(state_directory(environment), "variables");
  const std::string real = FileSystem(environment).real_path(scope).value_or(scope);
  return strf("{}/environments/{}-{}", state_directory(environment), file_name(real),
              short_hash(on_windows ? lower(real) : real));
}

void add_lines(Ledger& ledger, const std::string& path, const std::string& first, const std::string& more) {
  ledger.edit(path, [&](const std::string& bytes) {
    return bytes.empty() ? first + more : bytes + (bytes.ends_with('\n') ? "" : "\n") + more;
  });
}

/// The files that this user's shell reads at its start. A login shell reads others than the rest do.
Strings profiles(const Environment& environment) {
  const std::string home = home_directory(environment);
  const auto directory = [&](const char* name, const std::string& usual) {
    return environment.absolute(environment.filled(name).value_or(usual));
  };
  const std::string shell = file_name(environment.get("SHELL").value_or(""));
  if (shell == "fish") return {directory("XDG_CONFIG_HOME", home + "/.config") + "/fish/config.fish"};
  if (shell == "zsh") return {directory("ZDOTDIR", home) + "/.zshrc"};
  const Strings login{home + "/.bash_profile", home + "/.bash_login", home + "/.profile"};
  const auto* first = first_where(login, [&](const std::string& path) { return FileSystem().exists(path); });
  return {home + "/.bashrc", first == nullptr ? login.back() : *first};
}

/// This file says how each profile was before its line came. Whichever run is undone last takes the line out.
std::string profile_notes(const Job& job) { return join_path(state_directory(job.environment), "profiles"); }

void note_profile(const Job& job, const std::string& path, const char* how) {
  Strings notes = lines(read_whole(profile_notes(job)).value_or(""));
  std::erase_if(notes, [&](const std::string& note) { return after(note, "\t") == path; });
  notes.push_back(strf("{}\t{}", how, path));
  write_file(profile_notes(job), join(notes, "\n") + "\n");
}

std::string hook_for(const Environment& environment, const std::string& profile) {
  const bool fish = profile.ends_with(".fish");
  return line_that_reads(fish ? Shell::fish : Shell::posix, store_of(environment) + (fish ? ".fish" : ".sh"));
}

/// Returns where `line` stands as a whole line. One that is commented out is the user's.
std::vector<std::size_t> places_of(const std::string& line, const std::string& bytes) {
  std::vector<std::size_t> places;
  for (std::size_t at = bytes.find(line); at != std::string::npos; at = bytes.find(line, at + 1)) {
    const std::string_view rest = std::string_view(bytes).substr(at + line.size());
    if ((at == 0 || bytes[at - 1] == '\n') && (rest.empty() || rest.starts_with('\n'))) places.push_back(at);
  }
  return places;
}

/// Adds one line at the profile's end, after whatever the user sets there.
void hook_into(const Job& job, const std::string& path) {
  using Use = change::HookRecord::Use;
  const std::string line = hook_for(job.environment, path);
  remove_drafts(path);
  const auto present = read_whole(path);
  const std::string bytes = present.value_or("");
  const auto places = places_of(line, bytes);
  const bool last = !places.empty() && places.back() + line.size() + 1 == bytes.size();
  const bool unended = !bytes.empty() && !bytes.ends_with('\n');
  const Use again = unended ? Use::again_after_unended_line : Use::again;
  job.ledger.make_directories(parent_path(path));
  job.ledger.record(change::HookRecord{path, line, last || places.empty() ? Use::shared : again});
  if (last) return;
  const char* ending = unended ? "unended" : "plain";
  if (places.empty()) note_profile(job, path, present ? ending : "made");
  write_file(path, bytes + (unended ? "\n" : "") + line + "\n");
}

/// A profile may be read-only, or a link into a store of dotfiles. Returns the reason if new shells get no line.
std::optional<Message> hook_into_profiles(const Job& job) {
  for (const auto& path : profiles(job.environment)) {
    try {
      hook_into(job, path);
    } catch (const Error& error) {
      Message by_hand = msg::add_line_by_hand({.line = hook_for(job.environment, path), .reason = error.message()});
      if (!shell_reads_variables(job.environment)) return by_hand;
      job.progress(msg::warning(by_hand));
    }
  }
  if (const auto shell = job.environment.filled("SHELL"); shell && !shell_named(*shell))
    job.progress(msg::shell_not_supported(*shell));
  return std::nullopt;
}

/// The store comes last: that it has a change shows that the scripts have it too.
void store_variables(const Job& job, const std::string& scope, const VariableChanges& changes) {
  VariableChanges stored = stored_variables(job.environment, scope);
  std::erase_if(stored, [&](const auto& one) { return !changes.empty() && one.name != changes.front().name; });
  if (stored.size() >= changes.size() && std::equal(changes.rbegin(), changes.rend(), stored.rbegin())) return;
  std::string posix;
  std::string fish;
  std::string rows;
  for (const auto& one : changes) {
    posix += line_for(Shell::posix, one);
    fish += line_for(Shell::fish, one);
    rows += join(to_words(one), "\t") + "\n";
  }
  const std::string path = store_of(job.environment, scope);
  if (scope.empty() && !on_windows) {
    const std::string first = "# Written by gpuready. gpuready undo takes its lines out again.\n";
    add_lines(job.ledger, path + ".sh", first, posix);
    add_lines(job.ledger, path + ".fish", first, fish);
  }
  add_lines(job.ledger, path, strf("{}{}\n", heading, variables_version), rows);
}

/// Works entry by entry and unexpanded, so that %NAMES% and the rest of a long PATH survive.
void change_in_registry(Ledger& ledger, const VariableChange& one) {
  using Type = change::RegistryRecord::Type;
  const bool prepends = one.how == VariableChange::How::prepend;
  const auto expands = user_variables().expands(one.name);
  const std::string old = user_variables().text(one.name);
  Strings entries = old.empty() ? Strings() : split(old, ";");
  std::erase_if(entries, [&](const std::string& entry) { return lower(entry) == lower(one.value); });
  if (prepends) entries.insert(entries.begin(), one.value);
  std::string made = one.how == VariableChange::How::set ? one.value : join(entries, ";");
  if (one.how == VariableChange::How::unset) made = old == one.value ? "" : old;
  if (made == old) return;
  const Type type = expands.value_or(false) ? Type::expanding : Type::plain;
  ledger.record(change::RegistryRecord{one.name, expands ? type : Type::absent, old, made, prepends ? one.value : ""});
  made.empty() ? user_variables().erase(one.name) : user_variables().write(one.name, made, expands.value_or(prepends));
  require(user_variables().text(one.name) == made, msg::write_had_no_effect(one.name));
}

}  // namespace

VariableChanges stored_variables(const Environment& environment, const std::string& scope) {
  VariableChanges changes;
  if (state_directory(environment).empty()) return changes;
  const std::string path = store_of(environment, scope);
  for (const auto& line : lines(FileSystem().read_text(path).value_or(""))) {
    if (line.starts_with(heading) && leading_number(after(line, heading)) > variables_version)
      throw Error(msg::variables_too_new(path));
    if (line.starts_with('#')) continue;
    const auto one = parse_words<VariableChange>(split(line, "\t"));
    require(one && !Change(change::ChangeVariable{one->how, one->name, "", {one->value}}).fault(),
            msg::bad_variable_line({.line = line, .path = path}));
    changes.push_back(*one);
  }
  return changes;
}

Strings account_library_directories(const Environment& environment) {
  Strings directories;
  for (const auto& one : stored_variables(environment)) {
    if (one.name != "LD_LIBRARY_PATH") continue;
    std::erase(directories, one.value);
    if (one.how == VariableChange::How::prepend) directories.push_back(one.value);
  }
  return directories;
}

bool shell_reads_variables(const Environment& environment) {
  if (on_windows) return true;
  const std::string profile = profiles(environment).front();
  return !places_of(hook_for(environment, profile),
                    FileSystem().read_text(profile, ByteSource::largest_read).value_or(""))
              .empty();
}

void change::ChangeVariable::make(const Job& job) const {
  const std::string prefix = scope.empty() ? "" : job.path(scope);
  VariableChanges changes;
  for (const auto& value : reversed(values))
    changes.push_back({how, name, how == VariableChange::How::prepend && !on_windows ? job.path(value) : value});
  trusted_state(job.environment, Rights::user);
  for (const auto& one : prefix.empty() && on_windows ? changes : VariableChanges())
    change_in_registry(job.ledger, one);
  // The hooks are recorded first, so that undo comes to them once the store is as it was. `gpuready env` needs no hook.
  const auto failure = prefix.empty() && !on_windows ? hook_into_profiles(job) : std::nullopt;
  if (!prefix.empty()) add_to_activation(job.ledger, prefix, changes);
  store_variables(job, prefix, changes);
  if (failure) throw Error(*failure);
}

Messages change::HookRecord::revert(const Job& job) const {
  remove_drafts(path);
  const std::string now = FileSystem().is_file(path) ? read_whole(path).value_or("") : "";
  auto places = places_of(line, now);
  const bool needed = !stored_variables(job.environment).empty();
  const bool repeated = use == Use::again || use == Use::again_after_unended_line;
  if (places.empty() || (needed && (!repeated || places.size() == 1))) return {};
  if (needed) places.erase(places.begin(), places.end() - 1);
  const Strings notes = lines(read_whole(profile_notes(job)).value_or(""));
  std::string without = now;
  for (const auto at : reversed(places)) without.erase(at, line.size() + 1);
  const bool unended = needed ? use == Use::again_after_unended_line : has(notes, "unended\t" + path);
  if (unended && now == without + line + "\n" && without.ends_with('\n')) without.pop_back();
  if (without.empty() && has(notes, "made\t" + path)) {
    disk::remove(FileSystem().real_path(path).value_or(path));
  } else {
    write_file(path, without);
  }
  return {};
}

Messages change::RegistryRecord::revert(const Job& /*job*/) const {
  const RegistryKey key = user_variables();
  const std::string now = key.text(name);
  if (now == old_value) return {};
  if (now == new_value) {
    old_type == Type::absent ? key.erase(name) : key.write(name, old_value, old_type == Type::expanding);
    return {};
  }
  if (prepended.empty()) return {msg::later_value_stays(name)};
  Strings entries = split(now, ";");
  if (!has(split(old_value, ";"), prepended) && std::erase(entries, prepended) > 0)
    key.write(name, join(entries, ";"), key.expands(name).value_or(true));
  return {};
}

}  // namespace gpuready
