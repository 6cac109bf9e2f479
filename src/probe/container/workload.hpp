#pragma once

#include "machine/container/workload.hpp"
#include "probe/probe.hpp"
#include "remote/command_runner.hpp"

namespace gpuready {

/// Reads a container file, the one that a directory holds, or else the name of an image. Throws Error if `typed` is
/// none of them. `merged` are further Compose files.
Workload read_workload(const Environment& environment, const std::shared_ptr<const Knowledge>& knowledge,
                       const std::string& typed, const Strings& merged);

/// Returns the first engine that answers and has the image, or null.
const Engine* engine_with(const CommandRunner& runner, const Machine& host, const std::string& image);
/// Returns the options that ask an engine for every GPU.
Strings gpu_options(const Engine& engine);

enum class TryGpu { no, yes };
/// Adds what the engines of `host` know of the images, looks inside those that they have, and may try each with a GPU.
void examine_images(const Environment& environment, const Knowledge& knowledge, const Machine& host,
                    const ProbeOptions& options, TryGpu try_gpu, const Progress& progress, Workload& workload);

}  // namespace gpuready
