#pragma once

#include <optional>

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "json/json.hpp"
#include "machine/machine.hpp"
#include "probe/probe.hpp"
#include "render/page.hpp"

// What the commands share.
namespace gpuready {

/// `wants_engines` has every container engine asked, also where the driver is not.
ProbeOptions probe_options(const Options& options, bool wants_engines = false);

/// Whether -o names a file.
bool writes_file(const Options& options);
/// Reserves the file that -o names, if any, for a command whose input is --from.
Outputs reserve_output(const Options& options);
/// Writes `text` where -o says, and returns what is left to print.
std::string deliver(const Outputs& outputs, const Options& options, std::string text);

Json json_of(const std::optional<Version>& version);
Json json_of(const LoadedLibrary& library);
Json json_of(const std::vector<Unknown>& unknowns);
Json sm_json(const Gpu& gpu);

void show_unknowns(Page& page, const std::vector<Unknown>& unknowns, bool verbose);

}  // namespace gpuready
