#pragma once

#include <memory>
#include <string>

#include "machine/container/workload.hpp"
#include "probe/probe.hpp"
#include "remote/site.hpp"

namespace gpuready {

/// A container file, the one that a directory holds, or else the name of an image. Throws Error if it is none of them.
/// `merged` are further Compose files.
Workload read_workload(const std::shared_ptr<const Knowledge>& knowledge, const std::string& typed,
                       const Strings& merged);

/// The first engine that answers and has the image, or null.
const Engine* engine_with(const Site& site, const Machine& host, const std::string& image);
/// The options by which it is asked for every GPU.
Strings gpu_options(const Engine& engine);

/// Adds what the engines of `host` know of the images, and looks inside those that they have. `with_gpu` also tries
/// each with the GPU.
void examine_images(const Knowledge& knowledge, const Machine& host, const ProbeOptions& options, bool with_gpu,
                    Workload& workload);

}  // namespace gpuready
