// All downloads go through the system's curl, which knows the user's proxy and certificates.
#pragma once

#include "host/process/process.hpp"

namespace gpuready {

/// Returns the command that saves `url` as `path` and prints the last HTTP status. What starts as https stays so, a
/// stalled connection counts as dropped, and a busy server is tried again.
Strings curl(const std::string& url, const std::string& path, const Strings& options);
/// Returns the HTTP status, if that is why curl has failed.
std::optional<int> http_error(const ProcessResult& result);
Message curl_failure(const ProcessResult& result);

}  // namespace gpuready
