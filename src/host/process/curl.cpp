#include "host/process/curl.hpp"

#include "base/list.hpp"
#include "msg/host.hpp"

namespace gpuready {

Strings curl(const std::string& url, const std::string& path, const Strings& options) {
  Strings command{"curl",          "--fail", "--location",   "--globoff", "--connect-timeout", "30",
                  "--speed-limit", "1",      "--speed-time", "120",       "--output",          path};
  append(command, {"--retry", "2", "--retry-max-time", "60", "--write-out", "%{http_code}"});
  if (url.starts_with("https:")) append(command, {"--proto-redir", "=https"});
  append(command, {"--url", url});
  append(command, options);
  return command;
}

std::optional<int> http_error(const ProcessResult& result) {
  constexpr int server_refused = 22;
  return result.status == server_refused ? leading_number(result.output) : std::nullopt;
}

Message curl_failure(const ProcessResult& result) {
  const auto status = http_error(result);
  if (status == 429 || status >= 500) return msg::http_busy(*status);
  if (status) return msg::http_status(*status);
  if (!trim(result.errors).empty()) return verbatim(std::string(trim(result.errors)));
  return result.reason.empty() ? msg::curl_status(result.status) : result.reason;
}

}  // namespace gpuready
