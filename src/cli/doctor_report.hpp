#pragma once

#include <string>

#include "diagnose/diagnose.hpp"
#include "diagnose/gpu/gpu_counts.hpp"
#include "host/system.hpp"
#include "json/json.hpp"
#include "render/page.hpp"

// Three views of one Diagnosis. None judges anything.
namespace gpuready {

std::string doctor_text(const Situation& situation, const Diagnosis& diagnosis, Terminal terminal, bool verbose);
std::string doctor_json(const Situation& situation, const Diagnosis& diagnosis);
/// In Prometheus' text format.
std::string doctor_metrics(const Situation& situation, const Diagnosis& diagnosis);

/// The parts that `container check` shares. `name_width` leaves room for lines of its own.
void show_layer(Page& page, const LayerStatus& layer, std::size_t name_width);
Json json_of(const std::vector<LayerStatus>& layers);
Json json_of(const std::vector<GpuCount>& counts);

}  // namespace gpuready
