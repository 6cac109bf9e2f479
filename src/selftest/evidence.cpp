#include "selftest/evidence.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/process/interrupts.hpp"
#include "json/stored.hpp"
#include "machine/snapshot/snapshot.hpp"
#include "probe/system/privacy.hpp"
#include "selftest/checks.hpp"

namespace gpuready {
namespace {

constexpr const char* snapshot_file = "snapshot.json";
constexpr std::size_t most_kept_output = 256U << 10U;
/// In the order of ProcessResult::End.
constexpr std::array<std::string_view, 4> end_names{"exited", "crashed", "timed out", "not started"};

/// Returns a long output without its middle.
std::string shortened(const std::string& text) {
  if (text.size() <= most_kept_output) return text;
  return text.substr(0, text.rfind('\n', most_kept_output / 2) + 1) + "...\n" +
         std::string(after(std::string_view(text).substr(text.size() - most_kept_output / 2), "\n"));
}

/// Applies `clean` to every string, except the id and the pattern of a stored message, which are gpuready's own.
Json with_values_cleaned(const Json& json, const std::function<std::string(const std::string&)>& clean) {
  const auto cleaned = [&](const Json& part) { return with_values_cleaned(part, clean); };
  if (json.kind() == Json::Kind::list) return Json::array(json.items(), cleaned);
  if (json.kind() != Json::Kind::object) return json.with_strings(clean);
  const bool is_message = json.contains("id") && json.contains("text");
  Json::Fields fields = json.fields();
  for (auto& [key, value] : fields) value = is_message && key != "arguments" ? value : cleaned(value);
  return Json::keyed(std::move(fields));
}

}  // namespace

Evidence::Evidence(const Environment& environment, std::shared_ptr<const Knowledge> knowledge,
                   const SelftestOptions& options)
    : knowledge_(std::move(knowledge)), live_(options), scratch_(environment), environment_(environment) {
  // The driver makes its cache as soon as it is started.
  environment_.set("CUDA_CACHE_PATH", native_path(join_path(scratch_.path(), "cache")));
  begin("doctor");
  std::tie(machine_, environment_) = options.probe(environment_, probe_options());
  redactor_.emplace(keep_snapshot(snapshot_file, machine_));
  facts_ = kept_snapshot(snapshot_file);
  isolate_children();
}

Evidence::Evidence(const Environment& environment, std::shared_ptr<const Knowledge> knowledge, PackedFiles files)
    : knowledge_(std::move(knowledge)), scratch_(environment), environment_(environment), files_(std::move(files)) {
  if (!files_.contains(snapshot_file)) throw Error(msg::archive_lacks(snapshot_file));
  facts_ = machine_ = kept_snapshot(snapshot_file);
}

/// Frameworks and profilers leave caches and settings in the home directory, and some in the current one.
void Evidence::isolate_children() {
  const std::string home = join_path(scratch_.path(), "tmp");
  disk::make_directories(home);
  Strings names = on_windows ? Strings{"TMP", "TEMP", "LOCALAPPDATA"}
                             : Strings{"TMPDIR", "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"};
  append(names, {"KERAS_HOME", "TRITON_CACHE_DIR", "MPLCONFIGDIR", "NSYS_TMPDIR"});
  for (const auto& name : names) child_variables_.push_back(name + "=" + native_path(home));
  child_variables_.emplace_back("PYTHONDONTWRITEBYTECODE=1");
  // The packages and toolkits that are installed under the real home directory are still to be found.
  if (const std::string real_home = home_directory(environment_); !on_windows && !real_home.empty())
    append(child_variables_, {"PYTHONUSERBASE=" + environment_.filled("PYTHONUSERBASE").value_or(real_home + "/.local"),
                              "XDG_DATA_HOME=" + parent_path(store_directory(environment_))});
  if (machine_.python) live_->python = machine_.python->interpreter;
  environment_ = environment_.in_directory(scratch_.path());
}

std::chrono::milliseconds Evidence::time_left() const {
  // Some is kept back for writing the archive.
  const auto usable = live_->limit - std::min<std::chrono::milliseconds>(live_->limit / 20, 5s);
  return CatchInterrupts::caught() ? 0ms
                                   : std::chrono::floor<std::chrono::milliseconds>(start_ + usable - Clock::now());
}

void Evidence::begin(const std::string& name) {
  if (redactor_ && time_left() <= 0ms) {
    cut_short_ = true;
    throw SkipCheck{CatchInterrupts::caught() ? msg::interrupted() : msg::time_up()};
  }
  const auto seconds = std::chrono::floor<std::chrono::seconds>(Clock::now() - start_).count();
  live_->progress(msg::step_begins({.seconds = strf("{:3}", seconds), .step = name}));
}

ProcessResult Evidence::start(const Strings& command, std::chrono::seconds limit, const Strings& variables) const {
  Environment environment = environment_.with(child_variables_).with(variables);
  // An archive is the same in every language.
  environment.unset("GPUREADY_MESSAGES");
  return run_process(environment, command,
                     {.time_limit = live_ ? std::min<std::chrono::milliseconds>(limit, time_left()) : limit});
}

ProcessResult Evidence::unless_timed_out(const std::string& name, ProcessResult result) {
  if (result.end != ProcessResult::End::timed_out) return result;
  cut_short_ = true;
  throw SkipCheck{msg::step_stopped(name)};
}

ProbeOptions Evidence::probe_options() const {
  // Asking a container engine can start it.
  return {.python = live_->python,
          .engines = AskEngines::none,
          .time_limit = std::clamp<std::chrono::milliseconds>(time_left() * 3 / 4, 1s, 40s)};
}

Redactor Evidence::keep_snapshot(const std::string& file, Machine machine) {
  drop_unrelated(*knowledge_, machine);
  Redactor redactor(machine, private_names(environment_, *knowledge_, ""));
  files_[file] = write_snapshot({live_->program, utc_now(), machine});
  return redactor;
}

std::string Evidence::redacted(const std::string& text) {
  // The marks and keys in a child's answer stay, whatever the users here are called. A stored message is parsed
  // first: JSON escapes some characters, so a name could hide in its text.
  static const Pattern answer(strf(R"(({}[a-z_]+ )((?:[{{"][^\r\n]*)?))", answer_mark));
  const auto clean = [&](const std::string& part) { return redactor_->text(part); };
  const std::string kept_text = shortened(text);
  std::string result;
  std::size_t at = 0;
  for (const auto& match : answer.all(kept_text, kept_text.size())) {
    result += clean(kept_text.substr(at, match.start - at)) + match.groups[0];
    const auto stored = match.groups[1].empty() ? std::nullopt : Json::try_parse(match.groups[1]);
    if (stored) result += trim(with_values_cleaned(*stored, clean).line());
    at = stored ? match.end : match.start + match.groups[0].size();
  }
  return result + clean(kept_text.substr(at));
}

void Evidence::keep_run(const std::string& file, const Strings& command, const ProcessResult& result) {
  const auto clean = [&](const std::string& text) { return redactor_->error_text(shortened(text)); };
  const Json record = Json::object({{"command", command},
                                    {"end", end_names.at(static_cast<std::size_t>(result.end))},
                                    {"status", result.status},
                                    {"reason", stored_form(result.reason)}});
  files_[file + ".json"] = with_values_cleaned(record, clean).str();
  const std::string output = decode_text(result.output);
  const auto json = has(command, "--json") ? Json::try_parse(output) : std::nullopt;
  if (!output.empty()) files_[file + ".output.txt"] = json ? with_values_cleaned(*json, clean).str() : redacted(output);
  if (!result.errors.empty()) files_[file + ".errors.txt"] = clean(decode_text(result.errors));
}

const std::string& Evidence::kept(const std::string& file) const {
  if (!files_.contains(file)) throw SkipCheck{msg::not_recorded()};
  return files_.at(file);
}

Machine Evidence::kept_snapshot(const std::string& file) const {
  auto snapshot = find_snapshot(kept(file));
  if (!snapshot) throw Error(msg::not_a_snapshot(file));
  return std::move(snapshot->machine);
}

ProcessResult Evidence::run(const std::string& name, const Strings& command, std::chrono::seconds limit,
                            const Strings& variables) {
  const std::string file = "runs/" + name;
  if (live_ && !files_.contains(file + ".json")) {
    begin(name);
    keep_run(file, command, start(command, limit, variables));
  }
  const Json record = Json::try_parse(kept(file + ".json")).value_or(Json());
  const auto* end = first_where(end_names, [&](std::string_view one) { return one == record["end"].text(); });
  if (end == nullptr) throw Error(msg::record_damaged(file + ".json"));
  const auto text = [&](const char* ending) { return files_.contains(file + ending) ? kept(file + ending) : ""; };
  return unless_timed_out(name, {static_cast<ProcessResult::End>(end - end_names.data()),
                                 static_cast<int>(record["status"].integer().value_or(-1)),
                                 message_in(record["reason"]), text(".output.txt"), text(".errors.txt")});
}

ProcessResult Evidence::run_own(const std::string& name, Strings arguments, std::chrono::seconds limit,
                                const Strings& variables) {
  if (has(arguments, "--json")) arguments.insert(arguments.begin() + 1, stored_messages_flag);
  arguments.insert(arguments.begin(), own_program());
  return run(name, arguments, limit, variables);
}

ProcessResult Evidence::run_again(const std::string& name, const Strings& command, std::chrono::seconds limit) {
  if (live_) begin(name);
  return unless_timed_out(name, start(command, limit, {}));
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
    const Machine machine = probe(environment_.with({variable}), knowledge_, probe_options());
    if (time_left() <= 0ms) begin(name);  // facts that were cut short would mislead
    static_cast<void>(keep_snapshot(file, machine));
  }
  return kept_snapshot(file);
}

}  // namespace gpuready
