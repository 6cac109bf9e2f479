#include "cli/common.hpp"

#include "base/format.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {

ProbeOptions probe_options(const Options& options, bool wants_engines) {
  ProbeOptions result{.root = options.root,
                      .python = options.python,
                      .wsl = options.wsl,
                      .live = !options.no_live && !(options.driver && !options.gpus.empty())};
  result.engines = options.no_live ? AskEngines::none
                   : wants_engines ? AskEngines::all
                   : result.live   ? AskEngines::docker
                                   : AskEngines::none;
  if (options.timeout)
    result.time_limit = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(*options.timeout));
  result.progress = [](const std::string& message) { write_to(Stream::error, message + "...\n"); };
  return result;
}

bool writes_file(const Options& options) {
  return !options.output.empty() && options.output != "-" && options.output != "/dev/stdout";
}

Outputs reserve_output(const Options& options) {
  Outputs outputs({options.from});
  if (writes_file(options)) outputs.reserve(options.output, Replace::text);
  return outputs;
}

std::string deliver(const Outputs& outputs, const Options& options, std::string text) {
  if (!writes_file(options)) return text;
  outputs.write(options.output, text);
  return options.json ? Json::object({{"schema", 1}, {"written", options.output}}).str() : "";
}

Json json_of(const std::optional<Version>& version) { return version ? Json(version->str()) : Json(); }

Json json_of(const LoadedLibrary& library) {
  const auto gap = [](const LoadedLibrary::Gap& missing) {
    return Json::object({{"name", missing.what}, {"needed_by", missing.wanted_by}});
  };
  return Json::object({{"name", library.name},
                       {"path", library.path},
                       {"reason", library.absent() ? Json() : Json(name_of(library.found_by))},
                       {"needed_by", Json::unless_empty(library.needed_by)},
                       {"shadows", library.shadows},
                       {"missing_versions", Json::array(library.missing_versions, gap)},
                       {"missing_symbols", Json::array(library.missing_symbols, gap)},
                       {"damage", Json::unless_empty(library.damage)}});
}

Json json_of(const std::vector<Unknown>& unknowns) {
  return Json::array(unknowns, [](const Unknown& unknown) {
    return Json::object({{"fact", unknown.fact}, {"reason", unknown.reason}});
  });
}

Json sm_json(const Gpu& gpu) { return gpu.capability ? Json(gpu.capability->sm()) : Json(); }

void show_unknowns(Page& page, const std::vector<Unknown>& unknowns, bool verbose) {
  const std::size_t shown = verbose ? unknowns.size() : std::min<std::size_t>(unknowns.size(), 8);
  if (shown > 0) page.gap();
  for (std::size_t i = 0; i < shown; ++i)
    page.line({{"Could not check ", Tone::warning}, {unknowns[i].fact + ": " + unknowns[i].reason}});
  if (shown < unknowns.size())
    page.line({{strf("... and {} more, which -v shows", unknowns.size() - shown), Tone::faint}});
}

}  // namespace gpuready
