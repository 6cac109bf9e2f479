#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "host/process/attached.hpp"

// Other people's programs.
namespace gpuready {

/// A program's path. A bare name is sought on PATH and in the system's directories; in Windows, in System32 first.
std::optional<std::string> find_tool(const std::string& name);
/// These throw Error if there is no such program, or if it fails. Its own words go to standard error.
void run_tool(Strings command, const Attachment& attachment = {});
std::string tool_output(Strings command, const Strings& variables = {});
/// These give the result, whatever it is.
ProcessResult try_tool(Strings command, const Attachment& attachment = {});
/// For a quick question: it prints nothing, and answers in English.
ProcessResult ask_tool(Strings command, Strings variables = {});

/// The server has said that it has no such file.
class NotFound : public Error {
 public:
  using Error::Error;
};

/// Through curl, which knows the user's proxy and certificates. What `path` already holds is taken as the start. Throws
/// NotFound or another Error, and leaves what has come so far.
void download(const std::string& url, const std::string& path);
/// A small file. Nothing if the server says that it has none of that name; throws Error for any other failure.
std::optional<std::string> fetch_text(const std::string& url);
/// Turns each %XX into its byte.
std::string percent_decoded(std::string_view text);

}  // namespace gpuready
