#include "apply/tools.hpp"

#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

constexpr int tries = 3;

Strings located(Strings command) {
  const auto path = find_tool(command.at(0));
  if (!path) throw Error(strf("{} is not installed, or not on PATH", command.front()));
  command.front() = native_path(*path);
  return command;
}

void require_success(const std::string& program, const ProcessResult& result) {
  if (result.succeeded()) return;
  throw Error(result.reason.empty() ? strf("{} ended with status {}; its own words are above", program, result.status)
                                    : strf("{} failed: {}", program, result.reason));
}

std::string title_of(const Strings& command) {
  return command.size() > 2 && command[1] == "-m" ? command[2] : file_name(native::portable_path(command.at(0)));
}

/// What starts as https stays so. A stalled connection counts as dropped. curl tries again when a server is busy, and
/// prints the last HTTP status.
Strings curl(const std::string& url, const std::string& path) {
  Strings command{"curl",          "--fail", "--location",   "--globoff", "--connect-timeout", "30",
                  "--speed-limit", "1",      "--speed-time", "120",       "--output",          path};
  append(command, {"--retry", "2", "--retry-max-time", "60", "--write-out", "%{http_code}"});
  if (url.starts_with("https:")) append(command, {"--proto-redir", "=https"});
  append(command, {"--url", url});
  return command;
}

/// Nothing if curl has failed for another reason than the server's answer.
std::optional<int> http_error(const ProcessResult& result) {
  constexpr int server_refused = 22;
  return result.status == server_refused ? leading_number(result.output) : std::nullopt;
}

/// Only where the server or the directory says that it has no such file. Any other failure leaves that open.
bool is_not_found(const std::string& url, const ProcessResult& result) {
  constexpr int cannot_read_file = 37;
  const int status = http_error(result).value_or(0);
  if (result.status != cannot_read_file) return status == 404 || status == 410;
  const std::string path = percent_decoded(after(url, on_windows ? "file:///" : "file://"));
  return FileSystem().status(path).kind == native::Kind::missing;
}

std::string curl_failure(const ProcessResult& result) {
  if (const auto status = http_error(result))
    return strf("the server answered with HTTP status {}{}", *status,
                *status == 429 || *status >= 500 ? ", so try again later" : "");
  const std::string reason(trim(result.errors + result.reason));
  return reason.empty() ? strf("curl ended with status {}", result.status) : reason;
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

std::optional<std::string> find_tool(const std::string& name) {
  const FileSystem files;
  const Environment environment = Environment::current();
  const std::string plain = native::portable_path(name);
  // Not resolved: the link that is a virtual environment's python must stay one.
  if (contains(plain, "/"))
    return files.is_file(files.absolute(plain)) ? std::optional(files.absolute(plain)) : std::nullopt;
  Strings directories = environment.program_directories();
  const std::string system32 = system32_directory();
  on_windows
      ? static_cast<void>(directories.insert(directories.begin(), {system32, system32 + "/WindowsPowerShell/v1.0"}))
      : append(directories, {"/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"});
  for (const auto& directory : directories) {
    const std::string path = join_path(directory, name + (on_windows && !name.ends_with(".exe") ? ".exe" : ""));
    if (files.status(path).executable) return path;
  }
  return std::nullopt;
}

ProcessResult try_tool(Strings command, const Attachment& attachment) {
  return run_attached(located(std::move(command)), attachment);
}

void run_tool(Strings command, const Attachment& attachment) {
  const std::string title = title_of(command);
  require_success(title, try_tool(std::move(command), attachment));
}

std::string tool_output(Strings command, const Strings& variables) {
  const std::string title = title_of(command);
  ProcessResult result = ask_tool(std::move(command), variables);
  if (!result.succeeded()) pass_through(Stream::error, result.output + result.errors);
  require_success(title, result);
  return std::move(result.output);
}

ProcessResult ask_tool(Strings command, Strings variables) {
  append(variables, {"LC_ALL=C", "PIP_DISABLE_PIP_VERSION_CHECK=1"});
  return run_process(located(std::move(command)), std::chrono::minutes(10), variables);
}

void download(const std::string& url, const std::string& path) {
  constexpr int cannot_write = 23;
  const std::vector<int> cannot_resume{33, 36};
  const std::vector<int> dropped{16, 18, 28, 52, 55, 56, 92};
  Strings command = curl(url, path);
  append(command, {"--continue-at", "-"});
  append(command, terminal_of(Stream::error).colour ? Strings{"--progress-bar"} : Strings{"--silent", "--show-error"});
  for (int attempt = 1;; ++attempt) {
    const ProcessResult result = try_tool(command, {.captures = true});
    if (result.succeeded()) return;
    if (has(cannot_resume, result.status)) disk::remove(path);
    if (attempt < tries && (has(cannot_resume, result.status) || has(dropped, result.status))) continue;
    if (result.status == cannot_write) throw Error(strf("cannot write {}: the disk may be full", path));
    const std::string message = strf("the download of {} failed: {}", file_name(url), curl_failure(result));
    if (is_not_found(url, result)) throw NotFound(message);
    throw Error(message);
  }
}

std::optional<std::string> fetch_text(const std::string& url) {
  const ScratchDirectory directory;
  const std::string path = join_path(directory.path(), "download");
  Strings command = curl(url, path);
  append(command, {"--silent", "--show-error", "--max-filesize", "16777216"});
  const ProcessResult result = ask_tool(command);
  if (result.succeeded()) return read_whole(path).value_or("");
  if (is_not_found(url, result)) return std::nullopt;
  throw Error(strf("cannot get {}: {}", file_name(url), curl_failure(result)));
}

}  // namespace gpuready
