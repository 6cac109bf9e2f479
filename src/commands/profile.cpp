#include "commands/profile.hpp"

#include "base/path.hpp"
#include "changes/tools.hpp"
#include "commands/env.hpp"
#include "commands/profiling/kept_recording.hpp"
#include "compile/inputs.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/terminal/streams.hpp"
#include "profile/record/record.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

MetricNames list_metrics(const ProfilerTable& known) {
  Table table{"metrics", {}, {{"nvprof", verbatim("nvprof")}, {"ncu", verbatim("Nsight Compute")}}};
  for (const auto& metric : known.metrics)
    table.rows.push_back(
        {metric.nvprof, metric.names.front() + (metric.plus.empty() ? "" : " + ") + join(metric.plus, " + ")});
  return {table};
}

/// Returns the profiler that was named, and those of the machine's that do the job which it does not.
std::vector<Profiler> with_profiler(const Environment& environment, const Machine& machine, const std::string& typed) {
  const auto path = find_tool(environment, typed);
  const auto tool = parse_spelling<Profiler::Tool>(lower(before(file_name(path.value_or("")), ".")));
  if (!path || !tool) throw Error(msg::not_a_profiler(typed));
  std::vector<Profiler> profilers = machine.profilers.value_or(std::vector<Profiler>());
  const auto* known =
      first_where(profilers, [&](const Profiler& one) { return FileSystem().same_file(one.path, *path); });
  const Profiler named = known != nullptr ? *known : Profiler{*tool, *path};
  std::erase_if(profilers, [&](const Profiler& one) {
    return one.tool == tool || one.tool == Profiler::Tool::nvprof || tool == Profiler::Tool::nvprof;
  });
  profilers.push_back(named);
  return profilers;
}

Strings metrics_of(const ProfilerTable& known, const Strings& typed) {
  Strings metrics = words(join(typed, ","), ", ");
  if (std::erase(metrics, "all") == 0) return metrics;
  for (const auto& metric : known.metrics) add_once(metrics, metric.nvprof);
  return metrics;
}

/// Returns the files that may be read: the sources and their headers, each word of the command, and the FILE in
/// --data=FILE.
Strings possible_inputs(const Environment& environment, const ProfileArgs& args) {
  Strings inputs = args.sources;
  for (const auto& word : args.command) append(inputs, {word, std::string(after(word, "="))});
  if (!args.command.empty()) inputs.push_back(find_tool(environment, args.command.front()).value_or(""));
  if (args.sources.empty()) return inputs;
  for (const auto& file : find_inputs(environment, args.sources, args.compile.nvcc_flags).files)
    inputs.push_back(file.path);
  return inputs;
}

/// Runs one command under the profilers, and adds what happens to a report.
class ProfileSession {
 public:
  ProfileSession(const Call& call, const ProfileArgs& args, KeptRecording& kept, ReportResult& report)
      : call_(call),
        args_(args),
        kept_(kept),
        report_(report),
        situation_(*report.situation),
        scratch_(call.environment) {}

  /// The files to read. They last as long as the session.
  [[nodiscard]] const Strings& recordings() const { return recordings_; }

  void take_timeline(const Profiler& profiler) {
    call_.front.activity(msg::recording_timeline(profiler.str()));
    const auto [recorded, symptoms, last_line] = record(profiler, Recorded::timeline);
    report_.command_status = recorded.status;
    keep(recorded);
    Findings& findings = report_.findings;
    // A program that fails is explained as `gpuready run` would. That is also the reason for an empty trace.
    if (recorded.status != 0 || recorded.files.empty())
      append(findings, explain(situation_, symptoms, FactsFrom::this_machine).findings);
    std::erase_if(findings, [](const Finding& finding) {
      return finding.id == "profiler.cpu-sampling-denied" || finding.id == CauseTable::harmless;
    });
    if (recorded.files.empty() && cause_among(findings) == nullptr)
      findings.insert(findings.begin(), nothing_from(profiler, recorded, last_line));
  }

  /// Whatever goes wrong here, the timeline still comes.
  void take_counters(const Profiler* profiler) {
    Verdict fault = profiler == nullptr ? no_profiler(situation_, Recorded::counters) : counters_denied(situation_);
    if (!fault && profiler != nullptr) {
      if (!input_.rewind()) call_.front.warn(msg::pipe_read_once());
      call_.front.activity(msg::recording_counters(profiler->str()));
      const auto [recorded, symptoms, last_line] = record(*profiler, Recorded::counters);
      if (has_counters(recorded)) return keep(recorded);
      keep({.unread_files = recorded.unread_files});
      fault = profiler_complaint(situation_.knowledge, symptoms);
      if (!fault) fault = nothing_from(*profiler, recorded, last_line);
    }
    // Counters that were asked for by name are the work itself.
    if (fault)
      report_.findings.push_back(with_severity(args_.metrics.empty() ? Severity::warning : Severity::error, *fault));
  }

  /// Running a program again is of no use if it launched nothing.
  [[nodiscard]] bool saw_no_launch() const {
    if (recordings_.empty()) return true;
    const Summary summary = summarise(open(recordings_.front()), {}, {});
    return summary.in_file(Event::Kind::kernel) + summary.in_file(Event::Kind::graph) == 0 &&
           !any_of(summary.others, [](const Group& group) { return contains(group.name, "Launch"); });
  }

 private:
  struct Run {
    RecordResult recorded;
    std::vector<Symptom> symptoms;
    std::string last_line;
  };

  [[nodiscard]] ProfileSource open(const std::string& path) const {
    return {call_.environment, situation_.knowledge, path,
            [&] { return situation_.machine.profilers.value_or(std::vector<Profiler>()); }};
  }

  [[nodiscard]] Run record(const Profiler& profiler, Recorded what) const {
    Scanner scanner(situation_.knowledge);
    std::string tail;
    const auto starting = [&](const Strings& command) {
      if (args_.compile.print_command || args_.view.verbose) call_.show_command(command);
    };
    // Standard output is the report's, if a program is to read that.
    const bool shares_output = what == Recorded::timeline && report_.format == ReportFormat::text;
    const auto take_output = [&](Stream stream, std::string_view bytes) {
      call_.front.child_output(shares_output ? stream : Stream::error, bytes);
      scanner.feed(bytes, stream == Stream::output ? 0 : 1);
      tail.append(bytes).erase(0, tail.size() - std::min<std::size_t>(tail.size(), 2000));
    };
    const RecordResult recorded = (what == Recorded::timeline ? record_timeline : record_counters)(
        call_.environment, situation_, profiler,
        {args_.command, base(), args_.from_profiler_start, args_.metrics, starting, take_output});
    if (!recorded.problem.empty()) call_.front.warn(recorded.problem);
    if (profiler.tool == Profiler::Tool::nvprof && what == Recorded::counters && !recorded.files.empty())
      scanner.feed(FileSystem().read_text(recorded.files.front()).value_or(""));
    const Strings said = lines(tail);
    return {recorded, scanner.finish().symptoms, said.empty() ? "" : said.back()};
  }

  [[nodiscard]] bool has_counters(const RecordResult& recorded) const try {
    return !recorded.files.empty() && !open(recorded.files.front()).read({[](const Event&) {}}).counters.empty();
  } catch (const Error&) {
    return false;  // the profiler's own message is reported instead
  }

  static Finding nothing_from(const Profiler& profiler, const RecordResult& recorded, const std::string& last_line) {
    const Message last = recorded.problem.empty() ? verbatim(last_line) : recorded.problem;
    return {"profiler.no-gpu-data",
            msg::recorded_nothing(profiler.str()),
            {last.empty() ? msg::profiler_ended(recorded.status)
                          : msg::profiler_ended_after({.line = last, .status = recorded.status})},
            {remedy::Advice{msg::read_profiler_messages()}}};
  }

  /// The recording is made apart from the user's directory, where SQLite may be unable to lock, as under /mnt/c.
  [[nodiscard]] std::string base() const { return join_path(scratch_.path(), "profile"); }

  void keep(const RecordResult& recorded) {
    if (!recorded.files.empty()) recordings_.push_back(recorded.files.front());
    if (args_.no_keep) return;
    Strings files = recorded.files.empty() ? recorded.unread_files : recorded.files;
    for (const auto& file : recorded.with_variables) {
      const std::string ending = file.substr(base().size());
      // NVIDIA's own format cannot be cleaned. It is kept if it was asked for by name, or is all that there is.
      const bool left_out = file != files.front() && !args_.output.ends_with(ending);
      if (left_out) std::erase(files, file);
      call_.front.warn(left_out ? msg::file_with_variables_dropped(ending) : msg::file_with_variables_kept(ending));
    }
    append(report_.kept_files, kept_.keep(files, base()));
    report_.misplaced = kept_.misplaced();
  }

  const Call& call_;
  const ProfileArgs& args_;
  KeptRecording& kept_;
  ReportResult& report_;
  const Situation& situation_;
  ScratchDirectory scratch_;
  InputMark input_;
  Strings recordings_;
};

SharedSituation situation_to_profile(const Call& call, PreparedEnvironment& prepared, const ProfileArgs& args) {
  Machine machine =
      prepared.examine(call, args.compile.machine, args.compile.choice().probe_options(std::nullopt))->machine;
  if (!args.profiler.empty()) machine.profilers = with_profiler(prepared.environment, machine, args.profiler);
  if (machine.profilers) ask_profilers(prepared.environment, *machine.profilers);
  return call.situation_of(std::move(machine));
}

Finding debug_build() {
  return {"speed.debug-build",
          msg::debug_build(),
          {msg::debug_build_evidence()},
          {remedy::Advice{msg::debug_build_advice()}},
          Severity::warning};
}

}  // namespace

ProfileResult run_profile(const Call& call, const ProfileArgs& args) {
  refuse_stray_flags("profile", args.sources, args.compile);
  if (args.list_metrics) return list_metrics(call.knowledge->profilers());
  ProfileArgs asked = args;
  asked.metrics = metrics_of(call.knowledge->profilers(), args.metrics);
  const bool compiles = any_of(args.sources, is_source_name);
  if (!compiles) {
    asked.command = std::exchange(asked.sources, {});
    append(asked.command, args.command);
    if (asked.command.empty()) throw Error(msg::nothing_to_run("profile"));
  }
  ReportArgs reading{.metrics = asked.metrics, .reading = args.reading, .view = args.view};
  ReportResult report = begin_report(call, reading, possible_inputs(call.environment, asked));
  PreparedEnvironment prepared{call.environment};
  const Situation& situation = *(report.situation = situation_to_profile(call, prepared, args));
  const Profiler* counter = choose_profiler(situation, Recorded::counters);
  if (counter == nullptr || counter->tool != Profiler::Tool::nvprof)
    check_metrics(call.knowledge->profilers(), asked.metrics);
  const Profiler* tracer = choose_profiler(situation, Recorded::timeline);
  const bool wants_counters = !args.no_counters && (args.counters || compiles || !asked.metrics.empty());
  KeptRecording kept(call, report.destination.outputs, args.output);
  if (!args.no_keep) kept.reserve(tracer, wants_counters ? counter : nullptr);

  BuildResult built;  // it keeps the program in the cache while that runs
  if (compiles) {
    built = compile_sources(call, prepared.environment, situation, args.sources, args.compile, args.view);
    if (!built.build.succeeded) return built;
    asked.command.insert(asked.command.begin(), built.build.program);
  }
  Call activated = call;
  activated.environment = activated_environment(call, prepared, args.compile.choice());
  const auto program = find_tool(activated.environment, asked.command.front());
  if (!program) throw Error(msg::program_not_found(asked.command.front()));
  asked.command.front() = native_path(*program);

  ProfileSession session(activated, asked, kept, report);
  if (tracer != nullptr) {
    session.take_timeline(*tracer);
  } else {
    report.findings.push_back(no_profiler(situation, Recorded::timeline));
  }
  if (wants_counters && !any_of(report.findings, is_error) && !session.saw_no_launch()) session.take_counters(counter);
  if (code_in(*program).debug) report.findings.push_back(debug_build());
  // A blank line separates the program's output from the report.
  if (!args.reading.format && !args.view.json && args.reading.log_file.empty())
    call.front.child_output(Stream::output, "\n");
  reading.files = session.recordings();
  complete_report(activated, reading, report);
  return report;
}

}  // namespace gpuready
