#include <algorithm>

#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/common.hpp"
#include "cli/doctor_report.hpp"
#include "cli/findings.hpp"

namespace gpuready {
namespace {

using State = LayerStatus::State;

Mark mark_of(State state) {
  switch (state) {
    case State::ok:
      return Mark::good;
    case State::warning:
      return Mark::warning;
    case State::error:
      return Mark::bad;
    case State::absent:
      return Mark::absent;
    case State::unknown:
      break;
  }
  return Mark::unknown;
}

void show_libraries(Page& page, const Framework& framework, const std::string& indent) {
  std::vector<LoadedLibrary> libraries;
  for (const auto& entry : framework.libraries) libraries.push_back(entry.library);
  if (framework.cudnn) libraries.push_back(framework.cudnn->library);
  for (const auto& library : libraries) {
    page.line({{strf("{}{} => {} [{}]", indent, library.name, library.path.value_or("?"), name_of(library.found_by)),
                Tone::faint}});
  }
}

void show_layers(Page& page, const Situation& situation, const Diagnosis& diagnosis, bool verbose) {
  std::size_t width = 0;
  for (const auto& layer : diagnosis.layers) width = std::max(width, layer.name.size());
  for (const auto& layer : diagnosis.layers) {
    show_layer(page, layer, width);
    if (const Framework* framework = verbose ? situation.machine.framework(layer.id) : nullptr)
      show_libraries(page, *framework, std::string(8, ' '));
  }
}

void show_conclusion(Page& page, const Situation& situation, const Diagnosis& diagnosis) {
  page.gap();
  for (const auto& answer : diagnosis.goals) {
    const Page::Span word = !answer.ready   ? Page::Span{"unknown", Tone::warning}
                            : *answer.ready ? Page::Span{"yes", Tone::good}
                                            : Page::Span{"no", Tone::bad};
    page.line({{answer.goal + ": ", Tone::strong}, word, {" (" + answer.reason + ")", Tone::faint}});
  }
  if (!diagnosis.goals.empty()) return;
  const bool complete = situation.machine.unknowns.empty() && !any_of(diagnosis.layers, [](const LayerStatus& layer) {
                          return layer.state == State::unknown;
                        });
  page.line({{complete ? "No problem found." : "No problem found in what could be checked.", Tone::good}});
}

}  // namespace

void show_layer(Page& page, const LayerStatus& layer, std::size_t name_width) {
  page.line(
      {page.mark(mark_of(layer.state)), {strf("{:{}}  ", layer.name, name_width), Tone::strong}, {layer.summary}});
}

std::string doctor_text(const Situation& situation, const Diagnosis& diagnosis, Terminal terminal, bool verbose) {
  Page page(terminal);
  show_layers(page, situation, diagnosis, verbose);
  if (!diagnosis.versions_note.empty()) {
    page.gap();
    page.line({{diagnosis.versions_note, Tone::faint}});
  }
  show_unknowns(page, situation.machine.unknowns, verbose);
  show_findings(page, situation, diagnosis.findings, verbose);
  if (diagnosis.cause() == nullptr || !diagnosis.goals.empty()) show_conclusion(page, situation, diagnosis);
  return page.str();
}

}  // namespace gpuready
