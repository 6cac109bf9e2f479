// pip run straight in an environment, and its undo. The records name packages and keep no files. They are written for
// new environments only, but those of earlier releases may have replaced packages, which then have to be downloaded.
#include "base/requirement.hpp"
#include "changes/python/pip.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {
namespace {

/// Beside packages, the record of an attempt has lines that start with these.
constexpr const char* named_mark = "named ";
constexpr const char* origin_mark = "origin ";
/// This line says that the environment held no package of the user's, so that there is none to restore.
constexpr const char* new_mark = "new environment";

/// One run of pip, with a mark in the environment that outlasts a kill.
class PipAttempt {
 public:
  explicit PipAttempt(const Pip& pip) : pip_(pip) {}

  /// pip writes a package's metadata before the last of its files, and INSTALLER after them all. So a package that was
  /// cut short would pass for installed. Returns the packages as they were before the first attempt.
  [[nodiscard]] std::string begin(const Strings& arguments) const {
    const auto earlier = read_whole(mark());
    if (earlier) drop_unfinished(*earlier);
    std::string packages = earlier ? *earlier + installed_by_hand(*earlier)
                                   : pip_.list() + join(metadata(), "\n") + "\n" + new_mark + "\n";
    for (const auto& argument : arguments) {
      if (const auto requirement = Requirement::parse(argument))
        packages += strf("{}{}\n", named_mark, requirement->name);
    }
    remove_drafts(mark());
    write_file(mark(), packages);
    return packages;
  }

  [[nodiscard]] bool was_cut_short() const { return FileSystem().exists(mark()); }

  /// Adds the packages as they are now to the last record, and returns them. The mark goes last, so that one of the two
  /// is always there for undo.
  [[nodiscard]] std::string end(const std::string& begun, const Ledger& ledger) const {
    drop_unfinished(begun);
    std::string packages = pip_.list();
    ledger.attach(ledger.last(), "after", packages);
    drop_mark(begun);
    return packages;
  }
  /// That of a later attempt stays.
  void drop_mark(const std::string& begun) const {
    if (read_whole(mark()) == begun) disk::remove(mark());
  }

  void drop_unfinished(const std::string& begun) const {
    const Strings known = lines(begun);
    for (const auto& directory : metadata()) {
      if (!has(known, directory) && !FileSystem().exists(directory + "/INSTALLER")) disk::remove_tree(directory);
    }
  }

 private:
  [[nodiscard]] std::string mark() const { return installing_mark(pip_.prefix()); }
  [[nodiscard]] Strings metadata() const {
    return FileSystem().glob(pip_.prefix(),
                             on_windows ? "Lib/site-packages/*.dist-info" : "lib/python*/site-packages/*.dist-info");
  }
  static std::string name_of(const std::string& directory) {
    return normal_package_name(before(file_name(directory), "-"));
  }

  /// What the user has asked pip for since an attempt was cut short is not that attempt's to take back.
  [[nodiscard]] std::string installed_by_hand(const std::string& begun) const {
    const Strings known = lines(begun);
    Strings names;
    for (const auto& directory : metadata()) {
      if (!has(known, directory) && !has(known, named_mark + name_of(directory)) &&
          FileSystem().exists(directory + "/REQUESTED"))
        names.push_back(name_of(directory));
    }
    names = pip_.with_requirements(names);
    std::string text;
    for (const auto& [name, version] : names.empty() ? PackageVersions() : parse_versions(pip_.list()))
      text += has(names, name) ? strf("{}=={}\n", name, version) : "";
    return text;
  }

  const Pip& pip_;
};

/// The packages that the attempt has removed or replaced and that are not back, with their versions.
PackageVersions lost_packages(const std::string& begun, const PackageVersions& made, const PackageVersions& now) {
  PackageVersions lost = has(lines(begun), new_mark) ? PackageVersions() : parse_versions(begun);
  std::erase_if(lost, [&](const auto& entry) {
    const auto is_in = [&](const PackageVersions& all) {
      return all.contains(entry.first) && all.at(entry.first) == entry.second;
    };
    return is_in(made) || is_in(now);
  });
  return lost;
}

/// The URL that a package came from, since another build of its version is not the same package; else its version.
std::string source_of(const std::string& begun, const std::string& name, const std::string& version) {
  const std::string origin(before(after(begun, strf("\n{}{} ", origin_mark, name)), "\n"));
  return origin.empty() ? name + "==" + version : origin;
}

/// Downloads the lost packages into the record's directory; with uv, into its cache. Returns the arguments that install
/// them.
Strings fetch_lost(const Job& job, const Pip& pip, std::size_t index, const std::string& begun,
                   const PackageVersions& lost) {
  const std::string directory = job.ledger.attached_directory(index, "wheels");
  Strings arguments{"--no-deps"};
  if (!pip.is_uv()) append(arguments, {"--no-index", "--find-links", directory});
  for (const auto& [name, version] : lost) {
    const std::string source = source_of(begun, name, version);
    const std::string mark = join_path(directory, name + ".fetched");
    const ScratchDirectory scratch(job.environment);
    if (!FileSystem().exists(mark)) {
      require(
          !contains(source, "://") || source.ends_with(".whl"),
          msg::built_from_source({.directory = pip.prefix(), .package = name, .source = source, .version = version}));
      const ProcessResult result = pip.is_uv() ? pip.run("install", {"--no-deps", "--target", scratch.path(), source})
                                               : pip.run("wheel", {"--no-deps", "--wheel-dir", directory, source});
      require(result.succeeded(),
              msg::old_package_unavailable(
                  {.directory = pip.prefix(), .package = name, .source = source, .version = version}));
    }
    if (!pip.is_uv()) write_file(mark, "");
    arguments.push_back(pip.is_uv() ? source : name + "==" + version);
  }
  return arguments;
}

}  // namespace

ProcessResult run_pip_in_place(const Job& job, const std::string& interpreter, const Strings& arguments,
                               const std::function<ProcessResult(const Pip&)>& run) {
  const Pip pip(job, interpreter);
  const PipAttempt attempt(pip);
  const std::string begun = attempt.begin(arguments);
  job.ledger.attach(job.ledger.size(), "before", begun);
  job.ledger.record(change::PipRecord{interpreter});
  ProcessResult result = run(pip);
  static_cast<void>(attempt.end(begun, job.ledger));
  return result;
}

void drop_half_installed(const Pip& pip) {
  if (const auto begun = read_whole(installing_mark(pip.prefix()))) PipAttempt(pip).drop_unfinished(*begun);
}

bool finish_killed_run(const Job& job, const std::string& interpreter) {
  const Pip pip(job, interpreter);
  if (!PipAttempt(pip).was_cut_short()) return false;
  run_pip_in_place(job, interpreter, {}, [](const Pip&) { return ProcessResult(); });
  return true;
}

void fetch_for_revert(const Job& job) {
  for (const auto& [index, record] : job.ledger.all<change::PipRecord>()) {
    const std::string begun = job.ledger.attached(index, "before").value_or("");
    if (!FileSystem().is_file(record.python) || has(lines(begun), new_mark)) continue;
    const Pip pip(job, record.python);
    const auto ended = job.ledger.attached(index, "after");
    if (!ended && !PipAttempt(pip).was_cut_short()) continue;
    const PackageVersions now = parse_versions(pip.list());
    fetch_lost(job, pip, index, begun, lost_packages(begun, ended ? parse_versions(*ended) : now, now));
  }
}

Messages change::PipRecord::revert(const Job& job) const {
  const Ledger& ledger = job.ledger;
  auto ended = ledger.attached("after");
  if (!FileSystem().is_file(python)) return {};
  const Pip pip(job, python);
  const PipAttempt attempt(pip);
  // A later attempt has taken over the record of one that was cut short.
  if (!ended && !attempt.was_cut_short()) return {};
  const std::string begun = ended ? ledger.attached("before").value_or("") : attempt.begin({});
  if (ended) {
    attempt.drop_mark(begun);
  } else {
    ledger.attach(ledger.last(), "before", begun);
    ended = attempt.end(begun, ledger);
  }
  const PackageVersions old = parse_versions(begun);
  const PackageVersions made = parse_versions(*ended);
  const PackageVersions now = parse_versions(pip.list());
  const PackageVersions lost = lost_packages(begun, made, now);
  Strings later;
  for (const auto& [name, version] : now) {
    if (made.contains(name) && made.at(name) == version) continue;
    if (lost.contains(name))
      throw Error(msg::other_version_installed(
          {.directory = pip.prefix(), .later = version, .package = name, .version = lost.at(name)}));
    later.push_back(name);
  }
  const Strings in_use = pip.with_requirements(later);
  Strings added;
  Strings kept;
  for (const auto& entry : made) {
    if (!old.contains(entry.first) && now.contains(entry.first))
      (has(in_use, entry.first) ? kept : added).push_back(entry.first);
  }
  const Strings restoring = lost.empty() ? Strings() : fetch_lost(job, pip, ledger.last(), begun, lost);
  require(added.empty() || pip.run("uninstall", added).succeeded(), msg::pip_cannot_remove(list_and(verbatim(added))));
  require(lost.empty() || pip.run("install", restoring).succeeded(), msg::pip_cannot_restore());
  if (kept.empty()) return {};
  return {msg::dependencies_stay({.directory = pip.prefix(), .packages = list_and(verbatim(kept))})};
}

}  // namespace gpuready
