// Facts about a machine, and the lines that sum up its layers, as several commands show them.
#include <array>

#include "render/parts.hpp"

namespace gpuready {

Message system_name(const Machine& machine) {
  const Message name = machine.system.name.empty() ? msg::unnamed_system() : verbatim(machine.system.name);
  return machine.wsl ? msg::system_inside_wsl(name) : name;
}

void write_layer(TextWriter& out, const LayerStatus& layer, std::size_t width) {
  constexpr std::array mark_of_state{Mark::good, Mark::warning, Mark::bad, Mark::absent, Mark::unknown};
  out.line({out.mark(mark_of_state.at(static_cast<int>(layer.state))),
            {out.padded(layer.name, width + 1), Tone::strong},
            {layer.summary}});
}

void write_unknowns(TextWriter& out, const std::vector<Unknown>& unknowns) {
  const std::size_t shown = out.limit(unknowns.size(), 8);
  if (shown > 0) out.gap();
  for (std::size_t i = 0; i < shown; ++i)
    out.line({{msg::could_not_check(unknowns[i].fact), Tone::warning}, {unknowns[i].reason}});
  write_rest(out, "", unknowns.size() - shown);
}

void write_no_problem(TextWriter& out, const std::vector<LayerStatus>& layers, const std::vector<Unknown>& unknowns) {
  const auto is_known = [](const LayerStatus& layer) { return layer.state != LayerStatus::State::unknown; };
  const bool complete = unknowns.empty() && all_of(layers, is_known);
  out.line({{complete ? msg::no_problem_found() : msg::no_problem_where_checked(), Tone::good}});
}

void write_rest(TextWriter& out, std::string_view indent, std::size_t count) {
  if (count > 0) out.line(indent, {{msg::more_items(count), Tone::faint}});
}

Json version_json(const std::optional<Version>& version) { return version ? Json(version->str()) : Json(); }

Json architecture_json(const Gpu& gpu) { return gpu.capability ? Json(gpu.capability->sm()) : Json(); }

Json targets_json(const std::vector<ComputeCapability>& targets) {
  return Json::array(targets, [](ComputeCapability target) { return target.sm(); });
}

Json offered_gpus_json(std::vector<Gpu> gpus) {
  std::erase_if(gpus, [](const Gpu& gpu) { return !gpu.ordinal; });
  return Json::array(gpus, [](const Gpu& gpu) {
    return Json::object({{"number", gpu.ordinal}, {"name", gpu.name}, {"architecture", architecture_json(gpu)}});
  });
}

Json gpu_counts_json(const std::vector<GpuCount>& counts) {
  return Json::array(counts, [](const GpuCount& one) {
    return Json::object({{"place", spelling_of(one.place)}, {"count", one.count}});
  });
}

Json library_json(const LoadedLibrary& library) {
  const auto gap_json = [](const LoadedLibrary::Gap& gap) {
    return Json::object({{"name", gap.what}, {"needed_by", gap.wanted_by}});
  };
  return Json::object({{"name", library.name},
                       {"path", library.path},
                       {"reason", library.absent() ? Json() : Json(name_of(library.found_by))},
                       {"needed_by", Json::unless_empty(library.needed_by)},
                       {"shadows", library.shadows},
                       {"missing_versions", Json::array(library.missing_versions, gap_json)},
                       {"missing_symbols", Json::array(library.missing_symbols, gap_json)},
                       {"damage", Json::unless_empty(library.damage)}});
}

Json layers_json(const std::vector<LayerStatus>& layers) {
  return Json::array(layers, [](const LayerStatus& layer) {
    return Json::object({{"id", layer.subject.str()}, {"state", spelling_of(layer.state)}, {"summary", layer.summary}});
  });
}

Json unknowns_json(const std::vector<Unknown>& unknowns) {
  return Json::array(unknowns, [](const Unknown& one) {
    return Json::object({{"fact", one.fact}, {"reason", one.reason}});
  });
}

}  // namespace gpuready
