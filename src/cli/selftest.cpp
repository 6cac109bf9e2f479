#include "selftest/selftest.hpp"

#include <array>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "binary/archive.hpp"
#include "cli/common.hpp"
#include "cli/doctor_report.hpp"
#include "cli/outputs.hpp"
#include "cli/prepared.hpp"
#include "config/node.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

using CheckResult = SelftestCheck::Result;

constexpr int archive_version = 1;
constexpr const char* results_file = "results.json";
constexpr double usual_seconds = 480;
constexpr std::size_t largest_archive = 64U << 20U;

Json selftest_json(const Knowledge& knowledge, const SelftestReport& report) {
  const auto check_json = [](const SelftestCheck& check) {
    return Json::object(
        {{"name", check.name},
         {"result", std::array{"agreed", "disagreed", "skipped"}.at(static_cast<std::size_t>(check.result))},
         {"detail", check.detail},
         {"figures", Json::numbers(check.figures)},
         {"replayable", check.replayable}});
  };
  std::vector<Json> gpus;
  for (const auto& gpu : report.machine.gpus.value_or(std::vector<Gpu>())) {
    if (gpu.ordinal)
      gpus.push_back(Json::object({{"number", gpu.ordinal}, {"name", gpu.name}, {"architecture", sm_json(gpu)}}));
  }
  return Json::object({{"schema", 1},
                       {"gpuready_selftest", archive_version},
                       {"program", GPUREADY_VERSION},
                       {"passed", report.passed()},
                       {"gpu_did_work", report.gpu_did_work},
                       {"complete", report.complete},
                       {"system", report.machine.system.name + (report.machine.wsl ? " in WSL" : "")},
                       {"driver", json_of(Situation(knowledge, report.machine).driver.version)},
                       {"gpus", Json::array(gpus)},
                       {"checks", Json::array(report.checks, check_json)}});
}

std::string selftest_conclusion(const SelftestReport& report) {
  if (report.count(CheckResult::disagreed) > 0) return "Failed: gpuready and this machine disagree.";
  if (!report.gpu_did_work) return "Failed: no GPU did any work, so nothing is proven.";
  return report.complete ? "Passed." : "Failed: the test was cut short.";
}

std::string selftest_text(const SelftestReport& report, const std::string& archive, bool verbose) {
  constexpr std::size_t most_detail = 160;
  Page page(terminal_of(Stream::output));
  for (const auto& check : report.checks) {
    const bool skipped = check.result == CheckResult::skipped;
    const bool whole = verbose || check.result != CheckResult::agreed || check.detail.size() <= most_detail;
    page.line({page.mark(std::array{Mark::good, Mark::bad, Mark::absent}.at(static_cast<std::size_t>(check.result))),
               {check.name, skipped ? Tone::faint : Tone::strong},
               {strf(" - {}{}", skipped ? "skipped: " : "",
                     whole ? check.detail : check.detail.substr(0, check.detail.rfind(' ', most_detail)) + " ..."),
                skipped ? Tone::faint : Tone::plain}});
  }
  page.gap();
  page.line({{selftest_conclusion(report), report.passed() ? Tone::good : Tone::bad},
             {strf(" {} agreed, {} disagreed, {} skipped.", report.count(CheckResult::agreed),
                   report.count(CheckResult::disagreed), report.count(CheckResult::skipped))}});
  if (!archive.empty())
    page.line({{"The evidence is in "}, {archive, Tone::strong}, {", with private names removed. Nothing was sent."}});
  return page.str();
}

void write_archive(const Knowledge& knowledge, const SelftestReport& report, const Outputs& outputs,
                   const std::string& path) {
  PackedFiles files = report.evidence;
  files[results_file] = selftest_json(knowledge, report).str();
  const Situation situation(knowledge, report.machine);
  files["doctor.json"] = doctor_json(situation, diagnose(situation, {}));
  const bool tar = lower(path).ends_with(".tar.gz") || lower(path).ends_with(".tgz");
  outputs.write(path, tar ? pack_tar_gz(files) : pack_zip(files));
}

SelftestReport replay_archive(const std::shared_ptr<const Knowledge>& knowledge, const std::string& typed) try {
  PackedFiles files;
  std::size_t size = 0;
  for_each_entry(FileSystem().absolute(typed), [&](const ArchiveEntry& entry) {
    for (std::string piece = entry.read(); !piece.empty(); piece = entry.read()) {
      size += piece.size() + entry.name.size();
      if (size > largest_archive) throw Error("it holds more than the limit of " + format_size(largest_archive));
      files[entry.name] += piece;
    }
    files.try_emplace(entry.name);
  });
  const Node results = json_or_absent(files[results_file]);
  const auto version = leading_number(results["gpuready_selftest"].value);
  if (!version) throw Error("it is not an archive of gpuready selftest");
  if (version > archive_version) throw Error("it is from a later release of gpuready");
  SelftestReport report = replay_selftest(knowledge, std::move(files));
  report.complete = report.complete && results["complete"].is_true();
  return report;
} catch (const Error& error) {
  throw Error(strf("{}: {}", typed, error.what()));
}

SelftestReport test_this_machine(const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                                 const std::string& archive) {
  const std::string path = FileSystem().absolute(archive);
  if (options.output.empty()) Outputs().reserve(path, Replace::nothing);
  // It is written again as the test goes on.
  Outputs outputs;
  outputs.reserve(path, Replace::anything);
  const std::chrono::duration<double> limit(options.timeout.value_or(usual_seconds));
  SelftestReport report = run_selftest(
      knowledge, {.program = GPUREADY_VERSION,
                  .python = options.python,
                  .use_busy_gpus = options.force,
                  .limit = std::chrono::ceil<std::chrono::milliseconds>(limit),
                  .probe = [&](const ProbeOptions& wanted) { return probe_prepared(knowledge, wanted); },
                  .progress = [](const std::string& line) { write_to(Stream::error, printable(line) + "\n"); },
                  .save = [&](const SelftestReport& so_far) { write_archive(*knowledge, so_far, outputs, path); }});
  write_archive(*knowledge, report, outputs, path);
  return report;
}

}  // namespace

Outcome selftest_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  std::string archive = options.output;
  if (!archive.empty() && !writes_file(options)) throw Error(strf("-o {}: the archive needs a file", archive));
  if (archive.empty() && options.from.empty())
    archive = strf("gpuready-selftest-{}.zip", replace_all(replace_all(utc_now(), "-", ""), ":", ""));
  const SelftestReport report =
      options.from.empty() ? test_this_machine(knowledge, options, archive) : replay_archive(knowledge, options.from);
  return {options.json ? selftest_json(*knowledge, report).with({{"archive", Json::unless_empty(archive)}}).str()
                       : selftest_text(report, archive, options.verbose),
          report.passed() ? fine : problem_found};
}

}  // namespace gpuready
