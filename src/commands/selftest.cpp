#include "commands/selftest.hpp"

#include "binary/archive.hpp"
#include "commands/doctor.hpp"
#include "commands/prepared.hpp"
#include "config/node.hpp"

namespace gpuready {
namespace {

constexpr double usual_selftest_seconds = 480;
constexpr std::size_t largest_archive = 64U << 20U;

void write_archive(const Call& call, const SelftestReport& report, const Outputs& outputs, const std::string& path) {
  const SharedSituation situation = call.situation_of(report.machine);
  PackedFiles files = report.evidence;
  for (const auto& [name, text] :
       call.front.render_archive({situation, report}, {{outputs}, situation, diagnose(*situation, {})}))
    files[name] = text;
  const bool tar = lower(path).ends_with(".tar.gz") || lower(path).ends_with(".tgz");
  outputs.write(path, tar ? pack_tar_gz(files) : pack_zip(call.environment, files));
}

SelftestReport replay_archive(const Call& call, const std::string& typed) try {
  PackedFiles files;
  std::size_t size = 0;
  for_each_entry(call.environment, call.environment.absolute(typed), [&](const ArchiveEntry& entry) {
    for (std::string piece = entry.read(); !piece.empty(); piece = entry.read()) {
      size += piece.size() + entry.name.size();
      if (size > largest_archive) throw Error(msg::archive_too_large(format_size(largest_archive)));
      files[entry.name] += piece;
    }
    files.try_emplace(entry.name);
  });
  const Node results = json_or_absent(files[selftest_results_file]);
  const auto version = leading_number(results["gpuready_selftest"].value);
  if (!version) throw Error(msg::archive_not_selftest());
  if (version > selftest_archive_version) throw Error(msg::archive_too_new());
  SelftestReport report = replay_selftest(call.environment, call.knowledge, std::move(files));
  report.complete = report.complete && results["complete"].is_true();
  return report;
} catch (const Error& error) {
  throw Error(msg::fault_in_file({.file = typed, .reason = error.message()}));
}

SelftestReport test_this_machine(const Call& call, const SelftestArgs& args, const std::string& archive) {
  const std::string path = call.environment.absolute(archive);
  if (args.output.empty()) Outputs(call).reserve(path, Replace::nothing);
  // It is written again as the test goes on.
  Outputs outputs(call);
  outputs.reserve(path, Replace::anything);
  const auto probe_prepared = [&](const Environment& environment, const ProbeOptions& wanted) {
    PreparedEnvironment prepared{environment};
    Machine machine = prepared.probe(call, wanted);
    return std::pair(std::move(machine), prepared.environment);
  };
  const auto save = [&](const SelftestReport& so_far) { write_archive(call, so_far, outputs, path); };
  SelftestReport report = run_selftest(call.environment, call.knowledge,
                                       {.program = GPUREADY_VERSION,
                                        .python = args.python,
                                        .use_busy_gpus = args.force,
                                        .limit = from_seconds(args.timeout.value_or(usual_selftest_seconds)),
                                        .probe = probe_prepared,
                                        .progress = call.front.log,
                                        .save = save});
  save(report);
  return report;
}

}  // namespace

SelftestResult run_selftest(const Call& call, const SelftestArgs& args) {
  std::string archive = args.output;
  if (!archive.empty() && !names_file(archive)) throw Error(msg::archive_needs_file(archive));
  if (archive.empty() && args.from.empty())
    archive = "gpuready-selftest-" + replace_all(replace_all(utc_now(), "-", ""), ":", "") + ".zip";
  const SelftestReport report =
      args.from.empty() ? test_this_machine(call, args, archive) : replay_archive(call, args.from);
  return {call.situation_of(report.machine), report, archive};
}

}  // namespace gpuready
