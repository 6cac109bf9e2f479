// pip downloads, builds, removes and installs in a clone of the environment, while the environment itself is untouched.
// Only when all of that has worked are the differences moved across.
#include "base/pattern.hpp"
#include "changes/python/exchange.hpp"
#include "changes/python/pip.hpp"
#include "host/process/interrupts.hpp"
#include "json/json.hpp"

namespace gpuready {
namespace {

/// In a clone: its listing and the environment's packages, as they were when it was made.
constexpr const char* cloned_files = "gpuready-files";
constexpr const char* cloned_packages = "gpuready-packages";
/// The size up to which a new file may be a script or a .pth file.
constexpr std::uint64_t largest_script = 1U << 20U;

struct PythonLayout {
  std::string prefix;
  std::string packages;
  /// Empty if Python ignores the user's packages.
  std::string user_base;
  bool is_virtual = false;
  bool writable = false;
};

PythonLayout ask_layout(const Job& job, const std::string& interpreter) {
  // The current directory is dropped from the path first, since it may hold a json.py.
  const char* script =
      "import sys; sys.path[:] = filter(None, sys.path); import json, os, site, sysconfig; "
      "p = sysconfig.get_path('purelib'); "
      "print(json.dumps({'prefix': sys.prefix, 'packages': p, 'virtual': sys.prefix != sys.base_prefix, "
      "'writable': os.access(p, os.W_OK), 'user': site.getuserbase() if site.ENABLE_USER_SITE else ''}))";
  const Strings printed = lines(job.output_of({interpreter, "-c", script}));
  const Json answer = Json::try_parse(printed.empty() ? "" : printed.back()).value_or(Json());
  require(answer.contains("prefix"), msg::no_python_layout(interpreter));
  const auto path = [&](const char* key) {
    const std::string value = native::portable_path(answer[key].text());
    return value.empty() ? value : FileSystem().real_path(value).value_or(value);
  };
  return {path("prefix"), path("packages"), path("user"), answer["virtual"].boolean().value_or(false),
          answer["writable"].boolean().value_or(false)};
}

/// What Python needs to start, and where packages put their files. An environment may also be a project's directory.
bool is_part_of_python(const std::string& name) {
  static const Pattern parts(R"((?i)^(bin|scripts|lib|lib64|dlls|library|include|share|etc|man|pyvenv\.cfg|)"
                             R"(pip\.(conf|ini)|python.*|.*\.dll)$)");
  return parts.in(name);
}

/// The user base is ~/.local, whose share directory holds much else.
bool is_part_of_user_base(const std::string& name) {
  return name == "bin" || name == "lib" || name == "lib64" || name.starts_with("Python");
}

/// Takes the clone's name out of the paths in a script, launcher or .pth file. Returns whether there was one.
bool relocate(const std::string& path) {
  const native::Status status = native::link_status(path);
  if (status.kind != native::Kind::file || status.size > largest_script || path.ends_with(".pyc")) return false;
  const std::string original = *read_whole(path);
  std::string bytes = original;
  for (const std::string slash : {"/", "\\\\", "\\"}) {
    const std::string segment = slash + clone_directory;
    // A binary launcher holds offsets, so its paths keep their length, padded with "/.".
    std::string filler;
    while (contains(original, std::string_view("\0", 1)) && filler.size() < segment.size())
      filler += filler.size() + 1 < segment.size() ? slash.substr(0, 1) + "." : slash.substr(0, 1);
    bytes = replace_all(bytes, segment, filler);
  }
  if (bytes != original) write_file(path, bytes);
  return bytes != original;
}

/// A row of RECORD may go without a hash, but must not have a wrong one.
void drop_hashes(const std::string& clone, const InstalledPackage& package, const Strings& rewritten) {
  if (!package.record.ends_with("/RECORD")) return;
  const std::string path = join_path(clone, package.record);
  const Strings original = lines(*read_whole(path));
  const Strings files = package.files(clone);  // the record itself, and then one for each row
  Strings rows = original;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (has(rewritten, files.at(i + 1))) rows[i] = rows[i].substr(0, rows[i].rfind(',', rows[i].rfind(',') - 1)) + ",,";
  }
  if (rows != original) write_file(path, join(rows, "\n") + "\n");
}

/// What pip has changed in the clone of `root`, made ready to be moved there.
Exchange staged_exchange(const std::string& root) {
  const std::string clone = join_path(root, clone_directory);
  const auto listed_before = read_whole(join_path(clone, cloned_files));
  Exchange exchange{.old_packages = installed_packages(root)};
  if (!listed_before || read_whole(join_path(clone, cloned_packages)) != format_packages(exchange.old_packages))
    throw Error(msg::packages_changed_meanwhile(root));
  exchange.compare(parse_listing(*listed_before), list_environment(clone));

  Strings rewritten;
  for (const auto& entry : exchange.new_files) {
    if (relocate(join_path(clone, entry.first))) rewritten.push_back(entry.first);
  }
  for (const auto& package : installed_packages(clone)) {
    if (exchange.new_files.contains(package.record)) drop_hashes(clone, package, rewritten);
  }
  exchange.new_packages = installed_packages(clone);
  // conda's records are not cloned.
  for (const auto& package : exchange.old_packages) {
    if (package.from_conda()) exchange.new_packages.push_back(package);
  }

  const FileSystem files;
  std::erase_if(exchange.new_files, [&](const auto& entry) {
    return entry.second.empty() && files.is_directory(join_path(root, entry.first));
  });
  for (auto& [name, stamp] : exchange.new_files) {
    stamp = disk::stamp(join_path(clone, name));
    exchange.old_files.emplace(name, "");  // it may replace a file outside the cloned directories
  }
  std::erase_if(exchange.old_files, [&](const auto& entry) { return !files.exists(join_path(root, entry.first)); });
  for (auto& [name, stamp] : exchange.old_files) stamp = disk::stamp(join_path(root, name));
  return exchange;
}

/// A pip that was killed leaves files that belong to no package. The new files overwrite those, and none is kept.
void forget_unowned_files(const std::string& root, Exchange& exchange) {
  const auto owned = files_of(exchange.old_packages, root);
  std::erase_if(exchange.old_files, [&](const auto& entry) {
    return !entry.second.empty() && exchange.new_files.contains(entry.first) && !owned.contains(entry.first) &&
           !entry.first.ends_with("easy-install.pth");
  });
}

void move_across(Ledger& ledger, const std::string& root, const Exchange& exchange) {
  exchange.attach(ledger, ledger.size());
  const change::ExchangeRecord record{.root = root, .kept = ledger.next_name()};
  ledger.record(record);
  exchange.keep_old_files(record, root);
  for (const auto& [name, stamp] : innermost_first(exchange.old_files)) {
    if (stamp.empty()) disk::remove(join_path(root, name));
  }
  for (const auto& [name, stamp] : exchange.new_files) {
    if (stamp.empty()) {
      disk::make_directories(join_path(root, name));
    } else {
      disk::move(join_path(join_path(root, clone_directory), name), join_path(root, name));
    }
  }
}

/// A clone would share such a directory with the environment, so its files would be changed for good.
void refuse_linked_packages(const std::string& root, const Listing& listing) {
  const auto owned = files_of(installed_packages(root), root);
  const FileSystem files;
  for (const auto& [name, stamp] : listing) {
    const auto inner = owned.lower_bound(name + "/");
    const bool is_written_to = name == "bin" || (inner != owned.end() && inner->starts_with(name + "/"));
    const std::string path = join_path(root, name);
    if (stamp.empty() || !is_written_to || !files.is_directory(path)) continue;
    if (!is_within(files.real_path(path).value_or(path), files.real_path(root).value_or(root)))
      throw Error(msg::linked_packages(path));
  }
}

/// Where pip works for an interpreter.
struct StagePaths {
  /// The directories that pip may change: the environment if it is writable, and the user base if Python reads that.
  Strings roots;
  /// The interpreter that works on the clones, and the variables that it needs for that.
  std::string interpreter;
  Strings variables;
  bool prefix_is_cloned = false;
};

StagePaths stage_paths(const Job& job, const std::string& interpreter) {
  const PythonLayout layout = ask_layout(job, interpreter);
  require(layout.writable || !layout.is_virtual, msg::cannot_write_to(layout.packages));
  StagePaths paths{.interpreter = interpreter, .prefix_is_cloned = layout.writable};
  if (layout.writable) {
    std::string program = FileSystem().in_real_directory(interpreter);
    if (!is_within(program, layout.prefix)) program = FileSystem().real_path(interpreter).value_or(interpreter);
    require(is_within(program, layout.prefix),
            msg::python_is_launcher({.directory = layout.prefix, .python = interpreter}));
    paths.interpreter = join_path(layout.prefix, clone_directory) + program.substr(layout.prefix.size());
    paths.roots = {layout.prefix};
  }
  // Outside a virtual environment pip removes a package from wherever it finds it.
  if (!layout.is_virtual) paths.variables = {"PYTHONPATH="};
  if (layout.is_virtual || layout.user_base.empty()) return paths;
  add_once(paths.roots, layout.user_base);
  paths.variables.push_back("PYTHONUSERBASE=" + native_path(join_path(layout.user_base, clone_directory)));
  return paths;
}

}  // namespace

StagedPython open_stage(const Job& job, const std::string& interpreter) {
  const StagePaths paths = stage_paths(job, interpreter);
  StagedPython stage{job.with(paths.variables), paths.interpreter};
  for (const auto& root : paths.roots) {
    const bool is_prefix = paths.prefix_is_cloned && root == paths.roots.front();
    const std::string clone = join_path(root, clone_directory);
    const auto is_clone = [&](const auto& record) { return record.second.path == clone; };
    if (any_of(job.ledger.all<change::ScratchRecord>(), is_clone)) continue;
    const Listing listing = list_environment(root, is_prefix ? is_part_of_python : is_part_of_user_base);
    refuse_linked_packages(root, listing);
    if (root == paths.roots.front()) job.progress(msg::working_in_copy(root));
    job.ledger.make_directories(root);
    job.ledger.record(change::ScratchRecord{clone});
    clone_environment(root, listing);
    write_file(join_path(clone, cloned_packages), format_packages(installed_packages(root)));
    write_file(join_path(clone, cloned_files), format_listing(list_environment(clone)));
    require(!is_prefix || is_within(ask_layout(stage.job, stage.interpreter).packages, clone),
            msg::copy_unusable(root));
  }
  return stage;
}

void commit_stage(const Job& job, const std::string& interpreter) {
  const bool was_killed = finish_killed_run(job, interpreter);
  for (const auto& root : stage_paths(job, interpreter).roots) {
    Exchange exchange = staged_exchange(root);
    if (was_killed) forget_unowned_files(root, exchange);
    const IgnoreInterrupts whole;
    if (!exchange.old_files.empty() || !exchange.new_files.empty()) move_across(job.ledger, root, exchange);
  }
}

}  // namespace gpuready
