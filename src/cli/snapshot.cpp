#include "machine/snapshot/snapshot.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/input.hpp"
#include "diagnose/diagnose.hpp"
#include "machine/snapshot/redact.hpp"
#include "probe/gpu/assumptions.hpp"
#include "probe/system/privacy.hpp"
#include "render/markdown.hpp"

namespace gpuready {
namespace {

std::string as_markdown(const Knowledge& knowledge, const Snapshot& snapshot) {
  const Situation situation(knowledge, snapshot.machine);
  const Diagnosis diagnosis = diagnose(situation, {});
  std::string page = strf("{}{}\n\n| Layer | State | Found |\n|---|---|---|\n", markdown_heading, snapshot.program);
  for (const auto& layer : diagnosis.layers)
    page += strf("| {} | {} | {} |\n", markdown_text(layer.name), name_of(layer.state), markdown_text(layer.summary));
  for (const auto& finding : diagnosis.findings) {
    page += strf("\n**{}** `{}`: {}\n\n", &finding == diagnosis.cause() ? "cause" : name_of(finding.severity),
                 finding.id, markdown_text(finding.summary));
    for (const auto& line : finding.evidence) page += strf("- {}\n", markdown_text(line));
  }
  // A bug tracker limits a comment's length. No string in the JSON can span lines, so they can be joined.
  std::string json;
  for (const auto& line : lines(write_snapshot(snapshot))) json += replace_all(trim(line), "`", "\\u0060");
  return page +
         strf("\n<details><summary>Snapshot, for gpuready doctor --from</summary>\n\n```json\n{}\n```\n\n</details>\n",
              json);
}

Snapshot from_file(const Knowledge& knowledge, const Options& options) {
  Transcript told = read_machine(knowledge, options.from);
  if (!all_of(told.symptoms, [](const Symptom& symptom) { return symptom.harmless(); }))
    throw Error(
        "the text holds error messages, which a snapshot would lose. Pass the text itself to gpuready doctor --from");
  return {GPUREADY_VERSION, told.taken.value_or(utc_now()), std::move(told.machine)};
}

}  // namespace

Outcome snapshot_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  const Outputs outputs = reserve_output(options);
  Snapshot snapshot = options.from.empty()
                          ? Snapshot{GPUREADY_VERSION, utc_now(), probe(knowledge, probe_options(options))}
                          : from_file(*knowledge, options);
  assumptions.apply(snapshot.machine);
  drop_unrelated(*knowledge, snapshot.machine);
  redact(snapshot.machine, private_names(options.root));
  return {deliver(outputs, options, options.markdown ? as_markdown(*knowledge, snapshot) : write_snapshot(snapshot))};
}

}  // namespace gpuready
