#include "selftest/evidence.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "cuda/query.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"
#include "machine/snapshot/snapshot.hpp"
#include "probe/system/privacy.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

constexpr const char* snapshot_file = "snapshot.json";
constexpr std::size_t most_kept_output = 256U << 10U;
/// In the order of ProcessResult::End.
constexpr std::array<std::string_view, 4> end_names{"exited", "crashed", "timed out", "not started"};

/// A long output loses its middle.
std::string shortened(const std::string& text) {
  if (text.size() <= most_kept_output) return text;
  return text.substr(0, text.rfind('\n', most_kept_output / 2) + 1) + "...\n" +
         std::string(after(std::string_view(text).substr(text.size() - most_kept_output / 2), "\n"));
}

}  // namespace

Evidence::Evidence(std::shared_ptr<const Knowledge> knowledge, const SelftestOptions& options)
    : knowledge_(std::move(knowledge)), live_(options), first_directory_(native::current_directory()) {
  // The driver makes its cache as soon as it is started.
  set_variable("CUDA_CACHE_PATH", native_path(join_path(scratch_.path(), "cache")));
  begin("doctor");
  facts_ = machine_ = options.probe(probe_options());
  redactor_.emplace(keep_snapshot(snapshot_file, facts_));
  facts_ = kept_snapshot(snapshot_file);
  isolate_children();
}

Evidence::Evidence(std::shared_ptr<const Knowledge> knowledge, PackedFiles files)
    : knowledge_(std::move(knowledge)), files_(std::move(files)) {
  if (!files_.contains(snapshot_file)) throw Error(strf("it has no {}", snapshot_file));
  facts_ = machine_ = kept_snapshot(snapshot_file);
}

Evidence::~Evidence() {
  // Windows does not remove the current directory.
  try {
    if (live_) disk::enter(first_directory_);
  } catch (const Error&) {
    return;  // it has been removed meanwhile, and is needed no more
  }
}

/// Frameworks and profilers leave caches and settings in the home directory, and some in the current one.
void Evidence::isolate_children() {
  const Environment environment = Environment::current();
  const std::string home = join_path(scratch_.path(), "tmp");
  disk::make_directories(home);
  for (const auto& name : on_windows ? Strings{"TMP", "TEMP", "LOCALAPPDATA"}
                                     : Strings{"TMPDIR", "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"})
    child_variables_.push_back(name + "=" + native_path(home));
  for (const std::string name : {"KERAS_HOME", "TRITON_CACHE_DIR", "MPLCONFIGDIR", "NSYS_TMPDIR"})
    child_variables_.push_back(name + "=" + native_path(home));
  child_variables_.emplace_back("PYTHONDONTWRITEBYTECODE=1");
  // The packages and toolkits that are installed under the real home directory are still to be found.
  if (!on_windows && !home_directory().empty())
    append(child_variables_,
           {"PYTHONUSERBASE=" + environment.filled("PYTHONUSERBASE").value_or(home_directory() + "/.local"),
            "XDG_DATA_HOME=" + parent_path(store_directory())});
  if (machine_.python) live_->python = machine_.python->interpreter;
  disk::enter(scratch_.path());
}

std::chrono::milliseconds Evidence::time_left() const {
  // Some is kept back for writing the archive.
  const auto usable = live_->limit - std::min<std::chrono::milliseconds>(live_->limit / 20, 5s);
  return interrupt_was_caught() ? 0ms : std::chrono::floor<std::chrono::milliseconds>(start_ + usable - Clock::now());
}

void Evidence::begin(const std::string& name) {
  if (redactor_ && time_left() <= 0ms) {
    cut_short_ = true;
    throw SkipCheck{interrupt_was_caught() ? "the test was interrupted" : "the time was up; --timeout gives more"};
  }
  live_->progress(strf("[{:3} s] {}", std::chrono::floor<std::chrono::seconds>(Clock::now() - start_).count(), name));
}

ProbeOptions Evidence::probe_options() const {
  // Asking a container engine can start it.
  return {.python = live_->python,
          .engines = AskEngines::none,
          .time_limit = std::clamp<std::chrono::milliseconds>(time_left() * 3 / 4, 1s, 40s)};
}

Redactor Evidence::keep_snapshot(const std::string& file, Machine& machine) {
  drop_unrelated(*knowledge_, machine);
  Redactor redactor(machine, private_names(""));
  files_[file] = write_snapshot({live_->program, utc_now(), machine});
  return redactor;
}

std::string Evidence::redacted(const std::string& text) {
  // The marks and keys in a child's answer stay, whatever the users here are called.
  static const Pattern key(strf("{}[a-z_]+ ", answer_mark));
  const std::string kept_text = shortened(text);
  std::string clean;
  std::size_t at = 0;
  for (const auto& match : key.all(kept_text, kept_text.size())) {
    clean += redactor_->text(kept_text.substr(at, match.start - at));
    clean += kept_text.substr(match.start, match.end - match.start);
    at = match.end;
  }
  return clean + redactor_->text(kept_text.substr(at));
}

void Evidence::keep_run(const std::string& file, const Strings& command, const ProcessResult& result) {
  const auto clean = [&](const std::string& text) { return redactor_->error_text(shortened(text)); };
  const Json record = Json::object({{"command", command},
                                    {"end", end_names.at(static_cast<std::size_t>(result.end))},
                                    {"status", result.status},
                                    {"reason", result.reason}});
  files_[file + ".json"] = record.with_strings(clean).str();
  // JSON escapes some characters, so a name could hide in its text.
  const std::string output = decode_text(result.output);
  const bool is_json = has(command, "--json") && json_or_absent(output);
  if (!output.empty())
    files_[file + ".output.txt"] = is_json ? Json::parsed(output).with_strings(clean).str() : redacted(output);
  if (!result.errors.empty()) files_[file + ".errors.txt"] = clean(decode_text(result.errors));
}

const std::string& Evidence::kept(const std::string& file) const {
  if (!files_.contains(file)) throw SkipCheck{"that run did not get so far"};
  return files_.at(file);
}

Machine Evidence::kept_snapshot(const std::string& file) const {
  auto snapshot = find_snapshot(kept(file));
  if (!snapshot) throw Error(strf("its {} is no snapshot", file));
  return std::move(snapshot->machine);
}

ProcessResult Evidence::run(const std::string& name, const Strings& command, std::chrono::seconds limit,
                            const Strings& variables) {
  const std::string file = "runs/" + name;
  if (live_ && !files_.contains(file + ".json")) {
    begin(name);
    Strings all = child_variables_;
    append(all, variables);
    keep_run(file, command, run_process(command, std::min<std::chrono::milliseconds>(limit, time_left()), all));
  }
  const Node record = json_or_absent(kept(file + ".json"));
  const auto* end = first_where(end_names, [&](std::string_view one) { return one == record["end"].value; });
  if (end == nullptr) throw Error(strf("its {}.json is damaged", file));
  const auto text = [&](const char* ending) { return files_.contains(file + ending) ? kept(file + ending) : ""; };
  ProcessResult result{static_cast<ProcessResult::End>(end - end_names.data()),
                       leading_number(record["status"].value).value_or(-1), record["reason"].value, text(".output.txt"),
                       text(".errors.txt")};
  if (result.end != ProcessResult::End::timed_out) return result;
  cut_short_ = true;
  throw SkipCheck{name + " was stopped before it ended"};
}

ProcessResult Evidence::run_own(const std::string& name, Strings arguments, std::chrono::seconds limit,
                                const Strings& variables) {
  arguments.insert(arguments.begin(), own_program());
  return run(name, arguments, limit, variables);
}

std::string Evidence::note(const std::string& name, const std::function<std::string()>& look) {
  const std::string file = strf("notes/{}.txt", name);
  if (live_ && !files_.contains(file)) files_[file] = redacted(look());
  return kept(file);
}

Machine Evidence::facts_with(const std::string& name, const std::string& variable) {
  const std::string file = strf("snapshot-{}.json", name);
  if (live_ && !files_.contains(file)) {
    begin("doctor-" + name);
    const std::string key(before(variable, "="));
    const auto earlier = Environment::current().get(key);
    set_variable(key, std::string(after(variable, "=")));
    Machine machine = probe(knowledge_, probe_options());
    earlier ? set_variable(key, *earlier) : unset_variable(key);
    if (time_left() <= 0ms) begin(name);  // facts that were cut short would mislead
    static_cast<void>(keep_snapshot(file, machine));
  }
  return kept_snapshot(file);
}

}  // namespace gpuready
