#include "commands/snapshot.hpp"

#include <array>

#include "commands/files/input.hpp"
#include "render/parts.hpp"

namespace gpuready {

void write_text(TextWriter& out, const SnapshotResult& result) {
  const std::string json = write_snapshot(result.snapshot);
  if (!result.diagnosis) return out.append(json);
  out.append(strf("{}{}\n\n| {} | {} | {} |\n|---|---|---|\n", markdown_heading, result.snapshot.program,
                  out.markdown(msg::layer_column()), out.markdown(msg::state_column()),
                  out.markdown(msg::found_column())));
  const std::array states{msg::state_ok(), msg::state_warning(), msg::state_error(), msg::state_absent(),
                          msg::state_unknown()};
  for (const auto& layer : result.diagnosis->layers)
    out.append(strf("| {} | {} | {} |\n", out.markdown(layer.name),
                    out.markdown(states.at(static_cast<int>(layer.state))), out.markdown(layer.summary)));
  const std::array severities{msg::state_error(), msg::state_warning(), msg::state_note()};
  for (const auto& finding : result.diagnosis->findings) {
    const bool is_cause = &finding == result.diagnosis->cause();
    const Message label = is_cause ? msg::state_cause() : severities.at(static_cast<int>(finding.severity));
    out.append(strf("\n**{}** `{}`: {}\n\n", out.markdown(label), finding.id, out.markdown(finding.summary)));
    for (const auto& line : finding.evidence) out.append(strf("- {}\n", out.markdown(line)));
  }
  out.append(strf("\n<details><summary>{}</summary>\n\n```json\n", out.markdown(msg::snapshot_for_doctor())));
  // A bug tracker limits a comment's length. No string in the JSON can span lines, so they can be joined.
  for (const auto& line : lines(json)) out.append(replace_all(trim(line), "`", "\\u0060"));
  out.append("\n```\n\n</details>\n");
}

}  // namespace gpuready
