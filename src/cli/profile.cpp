#include "apply/tools.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/build.hpp"
#include "cli/kept_recording.hpp"
#include "cli/prepared.hpp"
#include "cli/report.hpp"
#include "compile/inputs.hpp"
#include "diagnose/explain.hpp"
#include "diagnose/profiler/profilers.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "profile/record.hpp"
#include "table/table.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

Outcome list_metrics(const ProfilerTable& known, const Options& options) {
  Table table{"metrics", "", {{"nvprof", "nvprof"}, {"ncu", "Nsight Compute"}}};
  for (const auto& metric : known.metrics)
    table.rows.push_back(
        {metric.nvprof, metric.names.front() + (metric.plus.empty() ? "" : " + ") + join(metric.plus, " + ")});
  Page page(terminal_of(Stream::output));
  show_table(page, table);
  return {options.json ? Json::object({{"schema", 1}, {"metrics", table_json(table)}}).str() : page.str()};
}

/// The profiler that was named, and those of the machine's that do the job which it does not.
std::vector<Profiler> with_profiler(const Machine& machine, const std::string& typed) {
  const auto path = find_tool(typed);
  const std::string name = path ? lower(before(file_name(*path), ".")) : "";
  if (!has(Strings{"nsys", "ncu", "nvprof"}, name))
    throw Error(strf("--profiler {}: give the path of an nsys, an ncu or an nvprof", typed));
  std::vector<Profiler> profilers = machine.profilers.value_or(std::vector<Profiler>());
  const auto* known =
      first_where(profilers, [&](const Profiler& one) { return FileSystem().same_file(one.path, *path); });
  const Profiler named = known != nullptr ? *known : Profiler{name, *path};
  std::erase_if(profilers,
                [&](const Profiler& one) { return one.name == name || one.name == "nvprof" || name == "nvprof"; });
  profilers.push_back(named);
  return profilers;
}

Strings metrics_of(const ProfilerTable& known, const Options& options) {
  Strings metrics = words(join(options.metrics, ","), ", ");
  if (std::erase(metrics, "all") == 0) return metrics;
  for (const auto& metric : known.metrics) add_once(metrics, metric.nvprof);
  return metrics;
}

/// The files that may be read: the sources' headers, each word of the command, and the FILE in --data=FILE.
Strings possible_inputs(const Options& options) {
  Strings inputs = options.command;
  for (const auto& word : options.command) inputs.emplace_back(after(word, "="));
  if (!options.command.empty()) inputs.push_back(find_tool(options.command.front()).value_or(""));
  if (!any_of(options.files, is_source_name)) return inputs;
  for (const auto& file : find_inputs(options.files, options.nvcc_flags).files) inputs.push_back(file.path);
  return inputs;
}

/// One command under the profilers.
class Session {
 public:
  Session(const Situation& situation, const Options& options, KeptRecording& kept)
      : situation_(situation), options_(options), kept_(kept) {}

  Circumstances circumstances;
  Strings files_to_read;

  void take_timeline(const Profiler& profiler) {
    const auto [take, symptoms, last_line] = record(profiler, record_timeline, "Recording the timeline");
    circumstances.command_status = take.status;
    keep(take);
    // A program that fails is explained as `gpuready run` would. That is also the reason for an empty trace.
    if (take.status != 0 || take.files.empty())
      append(circumstances.findings, explain(situation_, symptoms, false).findings);
    std::erase_if(circumstances.findings, [](const Finding& finding) {
      return finding.id == "profiler.cpu-sampling-denied" || finding.id == CauseTable::harmless;
    });
    if (take.files.empty() && cause_among(circumstances.findings) == nullptr)
      circumstances.findings.insert(circumstances.findings.begin(), nothing_from(profiler, take, last_line));
  }

  /// Whatever goes wrong here, the timeline still comes.
  void take_counters() {
    const Profiler* profiler = choose_profiler(situation_, Recorded::counters);
    Verdict fault = profiler == nullptr ? no_profiler(situation_, Recorded::counters) : counters_denied(situation_);
    if (!fault && profiler != nullptr) {
      if (!input_.rewind())
        write_to(Stream::error,
                 "gpuready: a pipe cannot be read twice. If the program needs its input, give that as: < FILE\n");
      const auto [take, symptoms, last_line] = record(*profiler, record_counters, "Running it again for the counters");
      if (has_counters(take)) return keep(take);
      keep({.unread_files = take.unread_files});
      fault = profiler_complaint(situation_.knowledge, symptoms);
      if (!fault) fault = nothing_from(*profiler, take, last_line);
    }
    // Counters that were asked for by name are the work itself.
    if (fault)
      circumstances.findings.push_back(as(options_.metrics.empty() ? Severity::warning : Severity::error, *fault));
  }

  /// Running a program again is of no use if it launched nothing.
  [[nodiscard]] bool saw_no_launch() const {
    if (files_to_read.empty()) return true;
    const Summary summary = summarise(open(files_to_read.front()), {}, {});
    return summary.in_file(Event::Kind::kernel) + summary.in_file(Event::Kind::graph) == 0 &&
           !any_of(summary.others, [](const Group& group) { return contains(group.name, "Launch"); });
  }

 private:
  struct Run {
    Take take;
    std::vector<Symptom> symptoms;
    std::string last_line;
  };

  [[nodiscard]] ProfileSource open(const std::string& path) const {
    return {situation_.knowledge, path, [&] { return situation_.machine.profilers.value_or(std::vector<Profiler>()); }};
  }

  Run record(const Profiler& profiler, Take (*how)(const Situation&, const Profiler&, const RecordRequest&),
             const char* title) const {
    write_to(Stream::error, printable(strf("{} with {}...", title, profiler.str())) + "\n");
    Scanner scanner(situation_.knowledge);
    std::string tail;
    const auto starting = [&](const Strings& command) {
      if (options_.print_command || options_.verbose) print_command(command);
    };
    // Standard output is the report's, if a program is to read that.
    const bool shares_output =
        how == record_timeline && !options_.json && (options_.format.empty() || options_.format == "text");
    const auto take_output = [&](Stream stream, std::string_view bytes) {
      pass_through(shares_output ? stream : Stream::error, bytes);
      scanner.feed(bytes, stream == Stream::output ? 0 : 1);
      tail.append(bytes).erase(0, tail.size() - std::min<std::size_t>(tail.size(), 2000));
    };
    // Recorded apart from the user's directory, which may be one where SQLite cannot lock, as under /mnt/c.
    const Take take =
        how(situation_, profiler,
            {options_.command, base(), options_.from_profiler_start, options_.metrics, starting, take_output});
    if (profiler.name == "nvprof" && how == record_counters && !take.files.empty())
      scanner.feed(FileSystem().read_text(take.files.front()).value_or(""));
    const Strings said = lines(tail);
    return {take, scanner.finish().symptoms, said.empty() ? "" : said.back()};
  }

  [[nodiscard]] bool has_counters(const Take& take) const try {
    return !take.files.empty() && !open(take.files.front()).read({[](const Event&) {}}).counters.empty();
  } catch (const Error&) {
    return false;  // the tool's own words say more
  }

  static Finding nothing_from(const Profiler& profiler, const Take& take, const std::string& last_line) {
    return {"profiler.no-gpu-data",
            profiler.str() + " recorded nothing",
            {strf("it ended with status {}{}", take.status, last_line.empty() ? "" : ", after: " + last_line)},
            {remedy::Advice{"Read its messages above, and check the set-up: gpuready doctor profiler"}}};
  }

  [[nodiscard]] std::string base() const { return join_path(scratch_.path(), "profile"); }

  void keep(const Take& take) {
    if (!take.files.empty()) files_to_read.push_back(take.files.front());
    if (options_.no_keep) return;
    Strings files = take.files.empty() ? take.unread_files : take.files;
    for (const auto& file : take.with_variables) {
      const std::string ending = file.substr(base().size());
      // NVIDIA's own format cannot be cleaned. It is kept if it was asked for by name, or is all that there is.
      const bool left_out = file != files.front() && !options_.output.ends_with(ending);
      if (left_out) std::erase(files, file);
      write_to(Stream::error,
               left_out ? strf("gpuready: the {0} file is not kept, since it holds your environment variables. To keep "
                               "it for NVIDIA's window, give -o NAME{0}\n",
                               ending)
                        : strf("gpuready: the {} file holds your environment variables, so do not share it\n", ending));
    }
    append(circumstances.files, kept_.keep(files, base()));
  }

  const Situation& situation_;
  const Options& options_;
  KeptRecording& kept_;
  ScratchDirectory scratch_;
  InputMark input_;
};

}  // namespace

Outcome profile_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& typed) {
  if (typed.list) return list_metrics(knowledge->profilers, typed);
  Options options = typed;
  options.metrics = metrics_of(knowledge->profilers, typed);
  const bool compiles = any_of(options.files, is_source_name);
  if (!compiles) options.command.insert(options.command.begin(), options.files.begin(), options.files.end());
  if (!compiles && options.command.empty())
    throw Error("give a source, or a command after --, as in: gpuready profile -- python train.py");
  check_report_options(options);
  Outputs outputs = reserve_report_outputs(options, possible_inputs(options));
  Machine machine = machine_to_work_on(knowledge, options);
  if (!options.profiler.empty()) machine.profilers = with_profiler(machine, options.profiler);
  if (machine.profilers) ask_profilers(*machine.profilers);
  const Situation situation(*knowledge, machine);
  const Profiler* counter = choose_profiler(situation, Recorded::counters);
  if (counter == nullptr || counter->name != "nvprof") check_metrics(knowledge->profilers, options.metrics);
  const Profiler* tracer = choose_profiler(situation, Recorded::timeline);
  const bool wants_counters = options.counters.value_or(compiles || !options.metrics.empty());
  KeptRecording kept(outputs, options.output);
  if (!options.no_keep) kept.reserve(tracer, wants_counters ? counter : nullptr);

  const Compiled compiled = compiles ? compile_sources(*knowledge, machine, options) : Compiled();
  if (compiled.outcome.status != fine) return compiled.outcome;
  if (compiles) options.command.insert(options.command.begin(), compiled.build.program);
  take_on(prepared_variables(knowledge, options));
  const auto program = find_tool(options.command.front());
  if (!program) throw Error(strf("{}: there is no such program", options.command.front()));
  options.command.front() = native_path(*program);

  Session session(situation, options, kept);
  Findings& findings = session.circumstances.findings;
  if (tracer != nullptr) {
    session.take_timeline(*tracer);
  } else {
    findings.push_back(no_profiler(situation, Recorded::timeline));
  }
  const int status = session.circumstances.command_status.value_or(0);
  if (wants_counters && !any_of(findings, is_error) && !session.saw_no_launch()) session.take_counters();
  if (code_in(*program).debug) {
    findings.push_back({"speed.debug-build",
                        "This is a build for a debugger (-G), so its times say little",
                        {"its device code is not optimised"},
                        {remedy::Advice{"To time it, build it without -G or --debug. Keep -G only to see branches that "
                                        "the optimiser would remove."}},
                        Severity::warning});
  }
  options.files = session.files_to_read;
  if (options.format.empty() && !options.json && options.log_file.empty()) write_to(Stream::output, "\n");
  Outcome outcome = report_on(situation, knowledge, options, session.circumstances, outputs);
  if (kept.misplaced()) outcome.status = problem_found;
  if (status != 0) outcome.status = status;
  return outcome;
}

}  // namespace gpuready
