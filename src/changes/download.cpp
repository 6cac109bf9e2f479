// Downloads, through curl.
#include "changes/job.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/process/curl.hpp"

namespace gpuready {
namespace {

/// Whether the server or the directory says that it has no such file. Any other failure leaves that open.
bool is_not_found(const std::string& url, const ProcessResult& result) {
  constexpr int cannot_read_file = 37;
  const int status = http_error(result).value_or(0);
  if (result.status != cannot_read_file) return status == 404 || status == 410;
  const std::string path = percent_decoded(after(url, on_windows ? "file:///" : "file://"));
  return FileSystem().status(path).kind == native::Kind::missing;
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? parse_number(text.substr(at + 1, 2), 16) : std::nullopt;
    plain.push_back(byte ? static_cast<char>(*byte) : text[at]);
    at += byte ? 2 : 0;
  }
  return plain;
}

void download(const Job& job, const std::string& url, const std::string& path) {
  constexpr int tries = 3;
  constexpr int cannot_write = 23;
  const std::vector<int> cannot_resume{33, 36};
  const std::vector<int> dropped{16, 18, 28, 52, 55, 56, 92};
  Strings command = curl(url, path, {"--continue-at", "-"});
  append(command, terminal_of(job.environment, Stream::error).colour ? Strings{"--progress-bar"}
                                                                     : Strings{"--silent", "--show-error"});
  for (int attempt = 1;; ++attempt) {
    const ProcessResult result = try_tool(job.environment, command, {.io = ChildIo::capture_output});
    if (result.succeeded()) return;
    if (has(cannot_resume, result.status)) disk::remove(path);
    if (attempt < tries && (has(cannot_resume, result.status) || has(dropped, result.status))) continue;
    require(result.status != cannot_write, msg::disk_may_be_full(path));
    const Message message = msg::download_failed({.file = file_name(url), .reason = curl_failure(result)});
    if (is_not_found(url, result)) throw NotFound(message);
    throw Error(message);
  }
}

std::optional<std::string> fetch_text(const Job& job, const std::string& url) {
  const ScratchDirectory directory(job.environment);
  const std::string path = join_path(directory.path(), "download");
  const ProcessResult result = job.ask(curl(url, path, {"--silent", "--show-error", "--max-filesize", "16777216"}));
  if (result.succeeded()) return read_whole(path).value_or("");
  if (is_not_found(url, result)) return std::nullopt;
  throw Error(msg::download_failed({.file = file_name(url), .reason = curl_failure(result)}));
}

}  // namespace gpuready
