#pragma once

#include <functional>

#include "knowledge/containers.hpp"
#include "machine/container/engines.hpp"

namespace gpuready {

/// `engine_knows` is asked about a key that the tables lack, which an older or a newer dockerd may have.
DaemonConfig read_daemon_json(const FormatTable& formats, const std::string& file, std::string_view text,
                              const std::function<bool(const std::string&)>& engine_knows);

}  // namespace gpuready
