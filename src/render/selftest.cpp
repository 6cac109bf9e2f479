#include "commands/selftest.hpp"

#include <array>

#include "render/parts.hpp"

namespace gpuready {
namespace {

using Agreement = SelftestCheck::Result;

Json selftest_json(const SelftestResult& result) {
  const SelftestReport& report = result.report;
  const auto one_json = [](const SelftestCheck& check) {
    return Json::object({{"name", check.name},
                         {"result", std::array{"agreed", "disagreed", "skipped"}.at(static_cast<int>(check.result))},
                         {"detail", check.detail},
                         {"figures", Json::keyed(check.figures)},
                         {"replayable", check.replayable}});
  };
  return report_json({{"gpuready_selftest", selftest_archive_version},
                      {"program", GPUREADY_VERSION},
                      {"passed", report.passed()},
                      {"gpu_did_work", report.gpu_did_work},
                      {"complete", report.complete},
                      {"system", system_name(report.machine)},
                      {"driver", version_json(result.situation->driver.version)},
                      {"gpus", offered_gpus_json(report.machine.gpus.value_or(std::vector<Gpu>()))},
                      {"checks", Json::array(report.checks, one_json)}});
}

Message selftest_conclusion(const SelftestReport& report) {
  if (report.count(Agreement::disagreed) > 0) return msg::selftest_disagreed();
  if (!report.gpu_did_work) return msg::selftest_without_gpu();
  return report.complete ? msg::selftest_passed() : msg::selftest_was_cut_short();
}

}  // namespace

void write_text(TextWriter& out, const SelftestResult& result) {
  constexpr std::size_t most_detail = 160;
  const SelftestReport& report = result.report;
  for (const auto& check : report.checks) {
    const bool skipped = check.result == Agreement::skipped;
    std::string detail = out.word(skipped ? msg::skipped_because(check.detail) : check.detail);
    if (!out.verbose() && check.result == Agreement::agreed && detail.size() > most_detail)
      detail = detail.substr(0, detail.rfind(' ', most_detail)) + " ...";
    out.line({out.mark(std::array{Mark::good, Mark::bad, Mark::absent}.at(static_cast<int>(check.result))),
              {check.name, skipped ? Tone::faint : Tone::strong},
              {"- " + detail, skipped ? Tone::faint : Tone::plain}});
  }
  out.paragraph({{selftest_conclusion(report), report.passed() ? Tone::good : Tone::bad},
                 {msg::selftest_counts({.agreed = report.count(Agreement::agreed),
                                        .disagreed = report.count(Agreement::disagreed),
                                        .skipped = report.count(Agreement::skipped)})}});
  if (!result.archive.empty()) out.line({{msg::evidence_is_in(result.archive)}});
}

Json json_of(const SelftestResult& result) {
  return selftest_json(result).with({{"archive", Json::unless_empty(result.archive)}});
}

std::map<std::string, std::string> render_archive(const SelftestResult& result, const DoctorResult& doctor) {
  return {{selftest_results_file, selftest_json(result).str()}, {"doctor.json", json_of(doctor).str()}};
}

}  // namespace gpuready
