#include "cli/build.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "binary/object.hpp"
#include "cli/common.hpp"
#include "cli/findings.hpp"
#include "cli/prepared.hpp"
#include "compile/output.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/explain.hpp"
#include "host/files/file_system.hpp"
#include "host/files/sha256.hpp"
#include "plan/step.hpp"
#include "probe/gpu/assumptions.hpp"
#include "profile/names.hpp"
#include "profile/tables.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

using Kind = Column::Kind;

Table kernel_table(const Knowledge& knowledge, const Build& build, const Options& options) {
  Table table{"kernels",
              "",
              {{"name", "Kernel", Kind::name},
               {"target", "Target"},
               {"registers", "Registers", Kind::count},
               {"shared_bytes", "Shared", Kind::bytes},
               {"stack_bytes", "Stack", Kind::bytes},
               {"spill_store_bytes", "Spill stores", Kind::bytes},
               {"spill_load_bytes", "Spill loads", Kind::bytes},
               {"block", "Block", Kind::count},
               {"occupancy_percent", "Occupancy", Kind::percent},
               {"limited_by", "Limited by"}}};
  const BuildTable limits = knowledge.build();
  for (const auto& kernel : build.output.kernels) {
    const Multiprocessor* room = limits.multiprocessor(kernel.target);
    const int block = std::min(options.block, kernel.most_threads.value_or(options.block));
    const auto fit = room != nullptr ? room->occupancy(kernel.needs, block) : Multiprocessor::Occupancy();
    table.rows.push_back({demangled(kernel.name), kernel.target.sm(), std::int64_t{kernel.needs.registers},
                          std::int64_t{kernel.needs.shared}, std::int64_t{kernel.stack},
                          std::int64_t{kernel.spill_stores}, std::int64_t{kernel.spill_loads}, std::int64_t{block},
                          room != nullptr ? Cell(fit.percent) : Cell(), fit.limit.empty() ? Cell() : Cell(fit.limit)});
  }
  std::sort(table.rows.begin(), table.rows.end());
  return table;
}

/// What keeps every toolkit from compiling, whatever else may be wrong with the machine.
Findings no_toolchain(const Situation& situation) {
  Machine with_gpus = situation.machine;
  with_gpus.gpus = situation.gpus.empty() ? std::nullopt : std::optional(situation.gpus);
  Findings findings = diagnose({situation.knowledge, with_gpus}, {"toolkit"}).findings;
  std::erase_if(findings, [](const Finding& one) {
    return (one.subject != "toolkit" && one.subject != "compiler") || one.severity == Severity::note;
  });
  if (findings.empty())
    findings.push_back({"toolkit.missing",
                        "No toolkit and host compiler here suit the GPUs and the driver",
                        {"gpuready doctor toolkit -v lists those that there are"},
                        {remedy::InstallToolkit{}}});
  findings.front().severity = Severity::error;
  return findings;
}

Findings explain_failure(const Situation& situation, const Build& build) {
  Scanner scanner(situation.knowledge);
  scanner.feed(join(build.output.messages, "\n"));
  return explain(situation, scanner.finish().symptoms, false).findings;
}

bool only_ptx(const DeviceCode& code) { return !code.empty() && code.names(Target::Kind::cubin).empty(); }

struct BuildReport {
  const Situation& situation;
  std::optional<Toolchain> toolchain;
  Build build;
  Findings findings;
  std::string output;
  bool flags_at_fault = false;
};

std::string as_json(const BuildReport& report, const Options& options) {
  const auto& chain = report.toolchain;
  const Json toolchain =
      !chain
          ? Json()
          : Json::object(
                {{"summary", chain->str()},
                 {"cuda", json_of(chain->toolkit->version)},
                 {"nvcc", chain->toolkit->nvcc},
                 {"targets", Json::array(chain->targets, [](ComputeCapability target) { return Json(target.sm()); })}});
  return Json::object({{"schema", 1},
                       {"built", report.build.succeeded},
                       {"compiled", report.build.compiled},
                       {"output", Json::unless_empty(report.build.succeeded ? report.output : "")},
                       {"toolchain", toolchain},
                       {"command", report.build.command},
                       {"messages", report.build.output.messages},
                       {"kernels", table_json(kernel_table(report.situation.knowledge, report.build, options))},
                       {"cause", cause_json(report.findings)},
                       {"findings", findings_json(report.situation, report.findings)}})
      .str();
}

std::string as_text(const BuildReport& report, const Options& options) {
  Page page(terminal_of(Stream::output));
  show_findings(page, report.situation, report.findings, options.verbose);
  page.gap();
  if (!report.toolchain) {
    if (!report.flags_at_fault)
      page.line({{"To install what is missing, type: "}, {own_command_line({"setup", "toolkit"}), Tone::strong}});
  } else if (!report.build.succeeded) {
    if (cause_among(report.findings) == nullptr)
      page.line({{"The build failed.", Tone::bad},
                 {" Nothing in the messages above points to the set-up, so start with the first error."}});
  } else {
    page.line({page.mark(Mark::good),
               {report.output, Tone::strong},
               {report.build.compiled ? " is built." : " is up to date."}});
    if (report.situation.gpus.empty())
      page.line({{"No GPU was found, so it has nvcc's default target. --gpu names another.", Tone::faint}});
  }
  if (report.build.succeeded && options.kernels) {
    page.gap();
    if (report.build.output.kernels.empty()) {
      page.line({{only_ptx(code_in(report.build.program))
                      ? "It holds only PTX, which has no registers yet. Name a target such as -arch=sm_86, or none."
                      : "It has no kernel."}});
    } else {
      const Table table = kernel_table(report.situation.knowledge, report.build, options);
      show_table(page, options.verbose ? table : with_short_names(table));
      page.line(
          {{"  Occupancy is the most that can be reached, with no dynamic shared memory. --block N sets the block.",
            Tone::faint}});
    }
  }
  return page.str();
}

void check_sources(const Options& options) {
  const FileSystem files;
  for (const auto& typed : options.files) {
    if (!files.exists(files.absolute(typed)) || !contains(file_name(typed), ".") || typed.ends_with(".py"))
      throw Error(strf("{}: there is no such source file. A command follows --, as in: gpuready run -- python train.py",
                       typed));
  }
}

/// A textbook's -arch is more often a relic than a wish for an old toolkit.
void blame_flags(BuildReport& report, const Situation& here) {
  const auto own = choose_toolchain(here);
  if (!own || report.findings.empty()) return;
  Strings targets;
  for (const auto& gpu : report.situation.gpus) add_once(targets, gpu.name);
  report.findings.resize(1);
  Finding& cause = report.findings.front();
  cause.evidence.insert(cause.evidence.begin(), cause.summary);
  cause.summary = strf("Your flags ask for {}, which no toolkit here can build for", join_and(targets));
  cause.remedies = {remedy::Advice{strf("Leave out -arch and -gencode. It is then built by {}.", own->str())}};
  report.flags_at_fault = true;
}

/// Such a program starts, and its launches fail in silence.
void warn_of_targets(const Situation& here, const DeviceCode& code) {
  for (const auto& gpu : code.empty() ? std::vector<Gpu>() : here.gpus) {
    if (gpu.capability && !fit(here.knowledge, code, std::nullopt, *gpu.capability, here.driver).entry)
      write_to(Stream::error,
               printable(strf("gpuready: its kernels cannot run on {}. Leave out -arch and -gencode to build for that",
                              here.describe(gpu))) +
                   "\n");
  }
}

}  // namespace

DeviceCode code_in(const std::string& program) try {
  const auto object = read_object(*FileSystem().open(program));
  return object ? object->code : DeviceCode();
} catch (const Error&) {
  return {};  // running it will tell what is wrong with it
}

Machine machine_to_work_on(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  ProbeOptions wanted = probe_options(options);
  wanted.engines.reset();
  Machine machine = probe_prepared(knowledge, wanted);
  assumptions.apply(machine);
  return machine;
}

void print_command(const Strings& command) {
  const Step step = as_user("", command);
  write_to(Stream::error, to_type(on_windows ? in_windows(step) : step, false) + "\n");
}

Compiled compile_sources(const Knowledge& knowledge, const Machine& machine, const Options& options,
                         const std::string& output) {
  check_sources(options);
  const Situation here(knowledge, machine);
  Situation situation = here;
  const std::vector<Gpu> named = gpus_in_flags(options.nvcc_flags);
  if (!named.empty()) situation.gpus = named;
  BuildReport report{situation, choose_toolchain(situation), {}, {}, output};
  if (report.toolchain) {
    const bool shows = options.print_command || options.verbose;
    const auto starting = [&, title = report.toolchain->str()](const Strings& command) {
      write_to(Stream::error, printable("Compiling with " + title) + "...\n");
      if (shows) print_command(command);
    };
    report.build = build(situation, *report.toolchain,
                         {options.files, options.nvcc_flags, options.debug, options.force, starting});
    if (shows && !report.build.compiled) print_command(report.build.command);
    for (const auto& line : report.build.compiled ? report.build.output.messages : Strings())
      write_to(Stream::error, printable(replace_all(line, "\t", "    ")) + "\n");
  }
  if (!report.build.succeeded)
    report.findings = report.toolchain ? explain_failure(situation, report.build) : no_toolchain(situation);
  if (!named.empty() && !report.toolchain) blame_flags(report, here);
  if (!named.empty() && report.build.succeeded) warn_of_targets(here, code_in(report.build.program));
  return {report.build,
          {options.json ? as_json(report, options) : as_text(report, options),
           report.build.succeeded ? fine : problem_found}};
}

Outcome build_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& typed) {
  check_sources(typed);
  Options options = typed;
  const Inputs inputs = find_inputs(options.files, options.nvcc_flags);
  // A file of kernels alone cannot be linked, and need not be.
  static const Pattern entry(R"(\bmain\b)");
  if (options.kernels && options.files.size() == 1 && !stops_early(options.nvcc_flags) && !entry.in(inputs.code))
    options.nvcc_flags.emplace_back("-c");
  const std::string output = output_of(options.files, options.nvcc_flags, options.output);
  Outputs outputs;
  for (const auto& file : inputs.files) outputs.add_inputs({file.path});
  // Windows adds .exe to a name that was typed without it, and that name is then gpuready's choice.
  outputs.reserve(output, output == options.output ? Replace::anything : Replace::own_copy, MissingDirectory::make);
  const auto [built, outcome] = compile_sources(*knowledge, machine_to_work_on(knowledge, options), options, output);
  const std::string path = FileSystem().absolute(output);
  const bool up_to_date =
      built.succeeded && !built.compiled && FileSystem().is_file(path) && sha256_of(path) == sha256_of(built.program);
  if (built.succeeded && !up_to_date) outputs.copy(built.program, output);
  return outcome;
}

}  // namespace gpuready
