// A command is one function, `Result run_x(const Call&, const Args&)`. It prints nothing and words nothing, and it
// throws Error for bad usage or unreadable input. A result that can show a problem has a status().
#pragma once

#include <memory>

#include "commands/option.hpp"
#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"
#include "host/environment.hpp"
#include "host/files/file_identity.hpp"
#include "host/system.hpp"
#include "json/json.hpp"
#include "messages/progress.hpp"
#include "plan/step.hpp"

namespace gpuready {

enum ExitStatus { fine = 0, problem_found = 1, bad_input = 2 };

struct ChangeResult;
struct DoctorResult;
struct Journal;
struct ReportResult;
struct SelftestResult;
struct Survey;

inline constexpr auto ignore_event = [](const auto&... /*arguments*/) {};

/// What a command needs from its front end while it runs.
struct FrontEnd {
  /// Names slow work that is starting.
  Progress activity = ignore_event;
  /// A line about the work, or a line of a compiler's.
  Progress log = ignore_event;
  Progress warn = ignore_event;
  /// A sentence of the report that cannot wait for the result.
  Progress say = ignore_event;
  /// What the user's own program prints.
  std::function<void(Stream, std::string_view)> child_output = ignore_event;

  /// These show what the user is then asked to agree to.
  std::function<void(const Survey&)> show_plan = ignore_event;
  std::function<void(const Survey&, const Steps&)> show_further_steps = ignore_event;
  std::function<void(const Journal&)> show_run_to_undo = ignore_event;
  std::function<void(const std::vector<Journal>&)> show_runs_to_clean = ignore_event;
  /// Asks a question that takes yes or no. Empty if there is no one to ask.
  std::function<bool(const Message&)> ask;
  std::function<void(std::size_t number, std::size_t count, const Message& summary)> announce_step = ignore_event;
  /// Called once the steps have ended, before they are verified.
  std::function<void(const ChangeResult&)> show_steps_taken = ignore_event;

  /// For --resume: reads a stored command line into an arguments struct.
  std::function<void(const Strings& line, const Parameters&)> parse;
  /// These return the content of files that a command writes: the web page, and the reports in selftest's archive.
  std::function<std::string(const ReportResult&, const Json& timeline)> render_page;
  std::function<std::map<std::string, std::string>(const SelftestResult&, const DoctorResult&)> render_archive;
};

/// A Situation that owns its machine and its tables, so that a result can hold it.
using SharedSituation = std::shared_ptr<Situation>;

/// All that a command knows of its surroundings. Two calls share nothing.
struct Call {
  /// Loads the tables. Throws Error if those of GPUREADY_DATA are bad.
  Call(Environment variables, Strings line, FrontEnd callbacks);

  [[nodiscard]] SharedSituation situation_of(Machine machine) const;
  /// Returns the line that the user would type to run gpuready with these arguments. It names gpuready by its path if
  /// its name would not find it.
  [[nodiscard]] std::string line_to_type(const Strings& arguments) const;
  /// Logs the command line of another program.
  void show_command(const Strings& command) const;

  Environment environment;
  /// The arguments as typed, with the command's name first. Journals store them.
  Strings command_line;
  FrontEnd front;
  /// No output may replace a file that is in here.
  ReadLog files_read;
  std::shared_ptr<const Knowledge> knowledge;
};

/// The options of every command that reports.
struct ViewArgs {
  FIELDS;
  bool FIELD(json, Option{"--json", msg::option_json()});
  bool FIELD(verbose, Option{"-v,--verbose", msg::option_verbose()});
  /// For a gpuready that has started this one: the JSON holds messages in their stored form.
  bool FIELD(stored_messages, Option{"--stored-messages"});
};

inline int status_of(const Findings& findings) { return cause_among(findings) == nullptr ? fine : problem_found; }

}  // namespace gpuready
